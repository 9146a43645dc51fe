// The one way that a worker measures time.

#ifndef STEPWELL_BENCH_WORKER_CLOCK_H
#define STEPWELL_BENCH_WORKER_CLOCK_H

#include <chrono>
#include <cstdint>
#include <functional>

namespace stepwell::bench {

inline double secondsPerCall(const std::function<void()> &call, int64_t calls) {
  auto start = std::chrono::steady_clock::now();
  for (int64_t index = 0; index < calls; ++index)
    call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_CLOCK_H
