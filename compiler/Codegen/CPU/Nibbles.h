// Makes floats of 4-bit weights in two operations a vector, where lanes in their order take four.
//
// Each lane gets 16 bits, so four weights, and all ones above them. A mask then keeps one weight
// and an exponent under which its lowest bit counts 1:
//   0xFFFF_dcba & 0x4900_00F0  =  2^19 + b
// and one subtraction takes off both the power and a known zero point, exactly. So vector j holds
// weights j, j + 4, j + 8 and so on, and the other factor must be put in that order.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H
#define STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H

#include "compiler/Codegen/Common/Vectors.h"

namespace stepwell {

class Nibbles {
public:
  static constexpr int64_t kVectors = 4;

  /// If the vector `weights` is of f32, and 4-bit integers less a zero point that they share.
  static std::optional<Nibbles> match(Value weights);

  /// Those weights, as `kVectors` vectors.
  Values unpack(Emitter &b) const;

  /// Gives the `count` elements at `address` the order of `unpack`.
  static void reorder(Emitter &b, Address address, int64_t count);

private:
  Value packed;
  bool isSigned = false;
  /// The zero point: a small integer that is known, or else a scalar.
  float knownZero = 0;
  Value zero;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_NIBBLES_H
