// Elapsed time.

#ifndef STEPWELL_TOOLS_STOPWATCH_H
#define STEPWELL_TOOLS_STOPWATCH_H

#include <chrono>

namespace stepwell::tools {

/// Starts when it is made.
class Stopwatch {
public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  }

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_STOPWATCH_H
