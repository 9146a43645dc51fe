#include "tools/Progress.h"

#include "tools/Console.h"

#include <cstdlib>
#include <unistd.h>

namespace stepwell::tools {

constexpr std::string_view kClearLine = "\r\x1B[K";

Progress::Progress() {
  const char *terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) != 0 && (!terminal || std::string_view(terminal) != "dumb"))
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
    if (ticks >= kTicksPerSecond)
      printAside(std::string(kClearLine) + "compiling for " +
                 std::to_string(ticks / kTicksPerSecond) + " s: " + step);
  }
  if (ticks >= kTicksPerSecond)
    printAside(kClearLine);
}

} // namespace stepwell::tools
