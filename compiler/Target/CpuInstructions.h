// The multiply-accumulate instructions of CPUs, as table rows. Microkernels are generated from a
// row, so supporting a new instruction means adding one.

#ifndef STEPWELL_COMPILER_TARGET_CPUINSTRUCTIONS_H
#define STEPWELL_COMPILER_TARGET_CPUINSTRUCTIONS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

enum class Scalar { F32, F64, BF16, I8, I16, I32, I64 };

Type getScalarType(MLIRContext *context, Scalar scalar);

/// Accumulators kept in registers: `rows` of the result by `vectors` instructions across.
struct RegisterTile {
  int64_t rows;
  int64_t vectors;
};

/// The tiles that fit a register file, with room left for operands.
struct RegisterTiles {
  /// The best for large matrices comes first.
  ArrayRef<RegisterTile> outerProduct;
  /// For vectors that run along the reduction: rows by columns.
  RegisterTile dotProduct;
};

/// Computes `lanes` products of an m x k by a k x n matrix; see `sw.mma`.
struct CpuInstruction {
  StringRef name;
  StringRef architecture;
  /// Empty if the architecture's baseline has it.
  StringRef feature;
  Scalar operand;
  Scalar accumulator;
  int64_t lanes;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  /// The rhs is unsigned and the lhs signed, so signed data needs an offset and a correction.
  bool unsignedRhs = false;
  /// Takes (accumulator, lhs, rhs), but an unsigned operand first. Empty if LLVM selects the
  /// instruction from plain arithmetic.
  StringRef intrinsic;
  /// The intrinsic takes no accumulator, and an addition follows it.
  bool addsSeparately = false;
  const RegisterTiles *tiles;

  /// The columns of the result that one instruction covers.
  int64_t getWidth() const { return lanes * n; }
  /// Whether it can work on an rhs that is not packed: each lane is a dot product of its own, with
  /// no offset, and a group of k that runs past the end is harmless (0 * infinity is not).
  bool canReadInPlace() const {
    return m == 1 && n == 1 && !unsignedRhs && operand != Scalar::BF16;
  }
  bool isAvailableOn(sw::TargetAttr target) const;
  /// Whether every value of an element type is exactly one of `operand`.
  bool holds(Type element, bool isUnsigned) const;
};

/// For each architecture, the faster of two rows that can do a job comes first.
ArrayRef<CpuInstruction> getCpuInstructions();

/// No row of the table, since it saturates unless its rhs is below 65.
extern const CpuInstruction kSmallBytesInstruction;

/// Null if there is no such row.
const CpuInstruction *findCpuInstruction(StringRef name);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_CPUINSTRUCTIONS_H
