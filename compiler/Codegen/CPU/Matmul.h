// A contraction on buffers, seen as a batch of strided matmuls. The generators work on this view,
// and know nothing of indexing maps.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H
#define STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H

#include "compiler/Codegen/CPU/Vectors.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Target/CpuInstructions.h"

namespace stepwell {

/// An input. Its wide dimension is the rows of the lhs, or the columns of the rhs.
struct Factor {
  Address origin;
  Index wideStride;
  Index depthStride;
  bool isUnsigned = false;

  Address at(Index wide, Index depth) const {
    return origin + wide * wideStride + depth * depthStride;
  }
  Factor from(Index wide, Index depth) const {
    return {at(wide, depth), wideStride, depthStride, isUnsigned};
  }
};

/// The result, while one block of the reduction is added to it.
struct Output {
  Address origin;
  Index rowStride;
  Index columnStride;
  /// Whether the sum starts here, from the scalar `initial`, and not from what memory holds.
  Condition starts;
  Value initial;

  Address at(Index row, Index column) const {
    return origin + row * rowStride + column * columnStride;
  }
  Output from(Index row, Index column) const {
    return {at(row, column), rowStride, columnStride, starts, initial};
  }
};

struct Machine {
  Index workers;
  Index l1Bytes;
  Index l2Bytes;
  Index l3Bytes;
};

class Matmul {
public:
  /// `initial` is the scalar that the result starts as, or null to add to what it holds.
  Matmul(Emitter &b, const Contraction &contraction, sw::MatmulScheduleAttr schedule,
         Value initial);

  /// The operands for one block of the reduction, each from the block's first element.
  struct Block {
    Factor lhs;
    Factor rhs;
    Output output;
    Index depth;
  };

  /// Blocks are numbered across the outer reduction loops too, and there is always at least one.
  Index countBlocks(const Split &depth) const { return outerDepth * depth.parts; }
  Block getBlock(Index batch, const Split &depth, Index block) const;

  /// Cuts k into the fewest even blocks of at most `longest`, which is at least `least`.
  Split splitDepth(Index longest, int64_t least, int64_t unit) const;

  /// Cuts n into at least `leastParts`, and so that with the batches all threads get as many.
  Split splitColumns(Index workers, Index leastParts, int64_t unit) const;

  /// How many threads the work is worth.
  Index countUsefulWorkers() const;

  /// Runs `body` for each batch and range of columns, in parallel. `setUp` runs once a workgroup.
  void forEachPart(Index workers, const Split &columns, function_ref<void()> setUp,
                   function_ref<void(Index batch, Index first, Index last)> body) const;

  /// Runs `body` with the first row and the height of each tile of up to `rows` rows.
  void forEachRowTile(int64_t rows, function_ref<void(Index, int64_t)> body) const;

  /// The sizes that tiles of up to `rows` rows can have, the usual one first.
  SmallVector<int64_t> getTileHeights(int64_t rows) const;

  Emitter &b;
  Index m;
  Index n;
  Index k;
  Index batches;
  Machine machine;
  /// For their types and strides. A packed rhs has a depth stride of one panel's width.
  Factor lhs;
  Factor rhs;
  sw::PackedAttr rhsPacking;

private:
  /// A group of loops around the matmul, with its stride in the lhs, the rhs and the output.
  struct OuterLoop {
    Index size;
    std::array<Index, 3> strides;
  };

  Output output;
  Index outerDepth;
  SmallVector<OuterLoop> batchLoops;
  SmallVector<OuterLoop> reductionLoops;
};

/// Emits, before the contraction `op`, loops that compute the results of its kernel.
void expandMatmul(Operation *op, sw::MatmulScheduleAttr schedule);

/// Packs blocks of the rhs, or reads a packed one. Handles any size.
void emitBlocked(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

/// For few rows and an rhs that is contiguous along n, with n at least one vector.
void emitBands(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

/// For few rows and an rhs that is contiguous along k, with k at least one vector.
void emitDotProducts(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H
