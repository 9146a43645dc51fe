// One row times a column of 4-bit weights, a span of k at a time. Unpacking weights in their order
// costs more than multiplying them, so the row is put in the order that they come apart in.
//
// For a row of floats, each lane gets 16 bits, so four weights, and all ones above them. A mask
// then keeps one weight, and an exponent under which its lowest bit counts 1:
//   0xFFFF_dcba & 0x4900_00F0  =  2^19 + b
// One subtraction takes off both the power and a known zero point, exactly.
//
// For a row that is bytes times a scale, the low and the high halves of the weights' bytes fill one
// vector, and the products are summed as integers.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H
#define STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

/// A vector as another one times a scalar, or as itself and null.
std::pair<Value, Value> splitScale(Value vector);

class NibbleProduct {
public:
  /// If the rhs is 4-bit integers, of which each span shares any zero point and scale. `given` is
  /// for the floats.
  static std::optional<NibbleProduct> match(const Matmul &matmul, const CpuInstruction &given);

  /// Rewrites the span at `copy`, which holds that of `row` as floats.
  void prepare(const Factor &row, Address copy) const;
  /// `sum` plus the products of a prepared span, and of the one that `column` starts with.
  Value accumulate(Address prepared, const Factor &column, Value sum) const;

  Emitter &b;
  const CpuInstruction &instruction;
  int64_t span;
  bool takesBytes = false;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H
