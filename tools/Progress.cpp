#include "tools/Progress.h"

#include "tools/Descriptor.h"

#include <cstdlib>
#include <unistd.h>

namespace stepwell::tools {

constexpr std::string_view kClearLine = "\r\x1B[K";

/// The Python package reads our standard error, and passes its own for this.
static int findTerminal() {
  const char *given = std::getenv("STEPWELL_PROGRESS_FD");
  return given ? static_cast<int>(std::strtol(given, nullptr, 10)) : STDERR_FILENO;
}

Progress::Progress(std::string activity, double budgetSeconds)
    : activity(std::move(activity)), budgetSeconds(budgetSeconds), terminal(findTerminal()) {
  const char *kind = std::getenv("TERM");
  if (isatty(terminal) != 0 && (!kind || std::string_view(kind) != "dumb"))
    thread = std::thread([this] { show(); });
}

Progress::~Progress() {
  {
    std::scoped_lock lock(mutex);
    hasEnded = true;
  }
  ended.notify_one();
  if (thread.joinable())
    thread.join();
}

void Progress::setStep(std::string_view name) {
  std::scoped_lock lock(mutex);
  step = name;
}

void Progress::show() {
  constexpr int kTicksPerSecond = 4;
  constexpr std::chrono::milliseconds kTick(1000 / kTicksPerSecond);
  std::unique_lock lock(mutex);
  int ticks = 0;
  while (!ended.wait_for(lock, kTick, [&] { return hasEnded; })) {
    ++ticks;
    if (ticks < kTicksPerSecond)
      continue;
    std::string line(kClearLine);
    if (budgetSeconds > 0) {
      constexpr size_t kWidth = 20;
      auto filled =
          static_cast<size_t>(std::min(ticks / budgetSeconds / kTicksPerSecond, 1.0) * kWidth);
      line += "[" + std::string(filled, '#') + std::string(kWidth - filled, '.') + "] ";
    }
    writeAll(terminal,
             line + activity + " for " + std::to_string(ticks / kTicksPerSecond) + " s: " + step);
  }
  if (ticks >= kTicksPerSecond)
    writeAll(terminal, kClearLine);
}

} // namespace stepwell::tools
