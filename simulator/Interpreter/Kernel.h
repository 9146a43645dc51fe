// An elementwise operation on runs of cells. One serves scalars, vectors, tensors, the bodies of
// structured ops, and every reduction.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_KERNEL_H
#define STEPWELL_SIMULATOR_INTERPRETER_KERNEL_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

struct Kernel {
  /// Computes `count` elements of `out` from those of up to three operands; `out` may be one of
  /// them, if their types are equal. Returns why it made poison, or null.
  using Function = std::function<const char *(size_t count, Cell *out, const Cell *a, const Cell *b,
                                              const Cell *c)>;

  const char *operator()(Machine &machine, size_t count, Cell *out, const Cell *a,
                         const Cell *b = nullptr, const Cell *c = nullptr) const {
    if (relativeError != 0 && machine.isNoisy()) [[unlikely]]
      return runWithNoise(machine, count, out, a, b, c);
    return function(count, out, a, b, c);
  }
  const char *runWithNoise(Machine &machine, size_t count, Cell *out, const Cell *a, const Cell *b,
                           const Cell *c) const;

  Function function;
  Element result;
  /// The noise that it adds, in epsilons. Zero for an exact operation.
  float relativeError = 0;
  float absoluteError = 0;
  /// For sums: the value before rounding. Noise is added to that, and so also shows the drift of a
  /// long sum whose steps all round the same way.
  double (*unrounded)(double a, double b, double c) = nullptr;
};

/// The kernel of an `arith`, `math` or `complex` op without flags, such as "arith.addf" or
/// "arith.extsi", whose first operand has elements of type `operand`. A null `result` is the same.
Kernel getKernel(StringRef opName, Type operand, Type result = nullptr);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_KERNEL_H
