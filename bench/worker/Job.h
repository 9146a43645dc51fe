// The things that a worker can time.

#ifndef STEPWELL_BENCH_WORKER_JOB_H
#define STEPWELL_BENCH_WORKER_JOB_H

#include "bench/worker/Setup.h"

#include <functional>
#include <string>

namespace stepwell::bench {

/// A worker has one job for its whole life, so a job never releases its library's handles.
struct Job {
  /// How it computes, for the report.
  std::string variant;
  /// Of the library that it calls.
  std::string version;
  /// One whole call, complete when it returns. Throws on failure.
  std::function<void()> call;
  /// If set, it times the calls in place of the wall clock: the seconds that they have taken so
  /// far.
  std::function<double()> ownClock;
};

/// Calls `main` in `--module`, on `--device` with `--threads` threads. `--clock` is "wall", or
/// "device" for a GPU's own, which leaves out moving the operands and the result.
Job makeStepwell(const Setup &setup);

/// These open `--library`, which takes its thread count from the environment.
Job makeOpenBlasGemm(const Setup &setup);
/// For one row.
Job makeOpenBlasGemv(const Setup &setup);
Job makeOneDnnGemm(const Setup &setup);
Job makeOneDnnMatmul(const Setup &setup);
/// Puts the weights into the layout that oneDNN likes, once and outside the calls.
Job makeOneDnnReordered(const Setup &setup);

/// The layers of bench/harness/layers.py. Where a job has two ways, `--way` picks one.
Job makeOneDnnMlp(const Setup &setup);
Job makeOneDnnConvolution(const Setup &setup);
Job makeOneDnnSoftmax(const Setup &setup);
Job makeOneDnnLayerNorm(const Setup &setup);
Job makeOneDnnAttention(const Setup &setup);
Job makeOneDnnQuantized(const Setup &setup);

/// Does `--operations` f32 operations in registers, shared among the CPUs that it may run on.
Job makeFmaPeak(const Setup &setup);
/// Reads the next `--bytes` of a buffer of `--buffer-bytes`, shared in the same way.
Job makeRead(const Setup &setup);
/// Writes the sum of `--sources` buffers of `--bytes` to another, in order.
Job makeCopy(const Setup &setup);

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_JOB_H
