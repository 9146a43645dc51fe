// Reads an input that is no strided matrix in memory: the windows of an image, or what fused ops
// compute, such as dequantised weights. A block of it is written out as an ordinary small matrix,
// so the whole is never stored.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_GATHER_H
#define STEPWELL_COMPILER_CODEGEN_CPU_GATHER_H

#include "compiler/Codegen/CPU/Axis.h"
#include "compiler/Codegen/CPU/Layout.h"

namespace stepwell {

struct GatheredInput {
  GatheredInput(Evaluator &evaluator, const Contraction &contraction, unsigned input,
                ArrayRef<int64_t> wideLoops, ArrayRef<int64_t> depthLoops);

  /// Whether it is quick to read any vector of `lanes` that starts at a multiple of that.
  bool holdsVectors(int64_t lanes) const;

  Evaluator &evaluator;
  OpOperand &operand;
  bool isUnsigned;
  /// The axis that vectors run along.
  bool isAlongDepth;
  Axis wide;
  Axis depth;
  /// The last loop of `depth`, by its place there, that is no part of a window.
  size_t channels = 0;
  bool hasWindow;
  /// Set if runs lie in memory as they are.
  Address origin;
  Layout layout;
};

/// A corner of a gathered input.
struct Gather {
  std::shared_ptr<const GatheredInput> input;
  /// Of the loops around the matmul.
  Position outer = {};
  Index wide = 0;
  Index depth = 0;
  /// A block's ends are each a multiple of this, or the end of the axis.
  int64_t wideUnit = 1;
  int64_t depthUnit = 1;

  Gather from(Index wideOffset, Index depthOffset) const;

  /// One vector, from these offsets. Unless a span is 1, the corner is a multiple of it, and the
  /// vector lies within it.
  struct Offset {
    Index offset;
    int64_t span = 1;
  };
  Value read(Offset wideOffset, Offset depthOffset, int64_t lanes) const;

  /// For an input along the depth: row r goes to `target + r * rowStride`. Up to 32 bytes after a
  /// row are overwritten.
  void copyRows(Emitter &b, Index rows, Index count, Address target, Index rowStride) const;

  /// For the other kind: the `lanes` columns from c go to `place(c)`, each step along the depth
  /// `depthStride` further on. The last vector is filled up with zeros.
  void copyColumns(Emitter &b, Index columns, Index count, int64_t lanes,
                   function_ref<Address(Index)> place, Index depthStride) const;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_GATHER_H
