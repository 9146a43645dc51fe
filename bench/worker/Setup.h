// A worker's command line, and the operands that it names.

#ifndef STEPWELL_BENCH_WORKER_SETUP_H
#define STEPWELL_BENCH_WORKER_SETUP_H

#include "bench/worker/Buffer.h"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace stepwell::bench {

struct Operand {
  std::vector<int64_t> shape;
  Buffer buffer;
};

class Setup {
public:
  /// Each flag is `--NAME=VALUE`. Each `--input=2x3xf32=@FILE` is read into an operand, and
  /// `--result-bytes` sizes the result.
  explicit Setup(std::span<char *const> flags);

  /// These throw if the flag was not given.
  const std::string &text(const std::string &name) const;
  int64_t number(const std::string &name) const { return std::stoll(text(name)); }

  std::vector<Operand> operands;
  Buffer result{0};

private:
  std::map<std::string, std::string> values;
};

/// Row-major f32 `c = a * b`, as the libraries take it.
struct Gemm {
  explicit Gemm(const Setup &setup);

  bool transposeA, transposeB;
  int64_t m, n, k;
  /// The elements from one stored row to the next.
  int64_t strideA, strideB;
  float *a, *b, *c;
};

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_SETUP_H
