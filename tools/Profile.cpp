#include "tools/Profile.h"

#include "runtime/Profile.h"

#include <algorithm>
#include <utility>

namespace stepwell::tools {

std::vector<Span> profileCall(const Callable &function, const std::vector<Value> &inputs) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  std::vector<Span> spans;
  double simulated = 0;
  auto start = std::chrono::steady_clock::now();
  const CommandObserver observer = [&](const TimedCommand &command) {
    Span &span = spans.emplace_back(Span{std::string(command.name), std::string(command.location),
                                         command.operations, command.bytes,
                                         Milliseconds(command.start - start).count(),
                                         static_cast<double>(command.nanoseconds) / 1e6});
    if (std::optional<double> now = function.program().simulatedMilliseconds()) {
      span.milliseconds = *now - simulated;
      span.startMilliseconds = std::exchange(simulated, *now);
    }
  };
  struct Observing {
    explicit Observing(const CommandObserver &observer) { commandObserver = &observer; }
    ~Observing() { commandObserver = nullptr; }
  } observing(observer);
  function.call(inputs);
  return spans;
}

Profile sumByKernel(const std::vector<Span> &spans) {
  Profile profile;
  for (const Span &span : spans) {
    KernelProfile &kernel =
        profile.try_emplace(span.kernel, KernelProfile{span.location}).first->second;
    ++kernel.dispatches;
    kernel.operations += span.operations;
    kernel.bytes += span.bytes;
    kernel.milliseconds += span.milliseconds;
  }
  return profile;
}

double medianOf(std::vector<double> &numbers) {
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

} // namespace stepwell::tools
