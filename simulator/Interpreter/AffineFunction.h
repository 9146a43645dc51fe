// An affine map, ready to be evaluated.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_AFFINEFUNCTION_H
#define STEPWELL_SIMULATOR_INTERPRETER_AFFINEFUNCTION_H

#include "simulator/Interpreter/Array.h"

#include "mlir/IR/AffineMap.h"

namespace stepwell::sim {

/// Its operands are the map's dimensions and then its symbols. Arithmetic wraps, and a divisor that
/// is not positive is a fault.
class AffineFunction {
public:
  /// `constant` plus a multiple of each operand, if `isLinear`.
  struct Result {
    AffineExpr expression;
    bool isLinear = true;
    int64_t constant = 0;
    Sizes factors;
  };

  explicit AffineFunction(AffineMap map);

  int64_t evaluate(size_t result, ArrayRef<int64_t> operands) const;
  Sizes operator()(ArrayRef<int64_t> operands) const;
  bool isLinear() const;

  SmallVector<Result, 0> results;

private:
  int64_t evaluate(AffineExpr expression, ArrayRef<int64_t> operands) const;

  unsigned dimensionCount;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_AFFINEFUNCTION_H
