// A kernel's contraction, seen as a batch of matmuls. The generators work on this view, and know
// nothing of indexing maps, or of the ops that are fused before and after.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H
#define STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H

#include "compiler/Codegen/CPU/Gather.h"
#include "compiler/Target/CpuInstructions.h"

namespace stepwell {

/// Addresses this far apart share a set of L1, and the hardware prefetches within such a page.
inline constexpr int64_t kPageBytes = 4096;

/// An input. Its wide dimension is the rows of the lhs, or the columns of the rhs.
struct Factor {
  Address origin;
  Index wideStride;
  Index depthStride;
  bool isUnsigned = false;
  /// If set, the elements come from this. The address is then only good for prefetching, and its
  /// strides are 0 where it has none.
  std::optional<Gather> gather = {};

  bool isContiguousAlongDepth() const { return !gather && depthStride.is(1); }
  Address at(Index wide, Index depth) const {
    return origin + wide * wideStride + depth * depthStride;
  }
  Factor from(Index wide, Index depth) const {
    return {at(wide, depth), wideStride, depthStride, isUnsigned,
            gather ? std::optional(gather->from(wide, depth)) : std::nullopt};
  }
};

/// The sums, while one block of the reduction is added to them.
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

/// The elements of one cache line.
int64_t countPerLine(Address address);

class Matmul {
public:
  Matmul(Evaluator &evaluator, const Contraction &contraction, sw::MatmulScheduleAttr schedule);

  /// Scratch in which sums wait for the epilogue, from where row 0 and column 0 would be.
  struct Kept {
    Address origin;
    Index rowStride;
  };

  /// The operands for one block of the reduction, each from the block's first element.
  struct Block {
    Factor lhs;
    Factor rhs;
    Output output;
    Index depth;
  };

  /// Blocks are numbered across the outer reduction loops too, and there is always at least one.
  Index countBlocks(const Split &depth) const { return outer.size * depth.parts / slices; }
  /// The output is `kept`, if the matmul keeps its sums.
  Block getBlock(Index batch, const Split &depth, Index block, const Kept &kept = {}) const;

  /// Cuts k into the fewest even blocks of at most `longest`, which is at least `least`.
  Split splitDepth(Index longest, int64_t least, int64_t unit) const;

  /// Cuts n into at least `leastParts`, and so that with the batches all threads get as many.
  Split splitColumns(Index workers, Index leastParts, int64_t unit) const;

  /// How many threads the work is worth.
  Index countUsefulWorkers() const;

  /// Runs `body` for each batch and range of columns, in parallel, and then the epilogue. `setUp`
  /// runs once a workgroup.
  void forEachPart(Index workers, const Split &columns, function_ref<void()> setUp,
                   function_ref<void(Index batch, Index first, Index last, const Kept &)>) const;

  /// Runs `body` with the first row and the height of each tile of up to `rows` rows.
  void forEachRowTile(int64_t rows, function_ref<void(Index, int64_t)> body) const;

  /// The sizes that tiles of up to `rows` rows can have, the usual one first.
  SmallVector<int64_t> getTileHeights(int64_t rows) const;

  /// Between rows of kept sums, for the longest of `columns`.
  Index getKeptStride(const Split &columns) const;

  /// Makes results of whole sums, if they are kept, from `sums.origin` on. `column` is a multiple
  /// of `unit`.
  void finish(Index batch, Index row, Index rows, Index column, Index columns, int64_t unit,
              const Kept &sums) const;

  /// Fetches what the epilogue will read and write for these results.
  void prefetchResults(Index batch, Index row, int64_t rows, Index column, int64_t columns) const;

  /// Runs `emitNest`, and adds up the slices of k that it leaves.
  void emit(function_ref<void()> emitNest);

  Emitter &b;
  Index m;
  Index n;
  Index k;
  /// A long k is cut into this many slices, each a batch of its own. It follows from sizes alone.
  Index slices;
  Index batches;
  Machine machine;
  /// For their types and strides. A packed rhs has a depth stride of one panel's width.
  Factor lhs;
  Factor rhs;
  sw::PackedAttr rhsPacking;
  /// Whether sums go to scratch and from there through `finish`, and not straight to the result.
  bool keepsSums;
  Type sumType;
  /// The sums of each slice, as [batch][m][n].
  Address partial;

private:
  Factor makeFactor(const Contraction &contraction, unsigned input, const Axis &wide,
                    const Axis &depth, Layout &layout);
  void setUpResult(const Contraction &contraction);
  Index countSlices() const;
  Position locateBatch(Index batch) const;
  void storeResults(const Position &loops, Value sums, Lanes lanes) const;

  Evaluator &evaluator;
  linalg::LinalgOp op;
  int64_t resultLanes;
  Axis batchAxis;
  Axis rowAxis;
  Axis columnAxis;
  /// The reduction loops around the matmul.
  Axis outer;
  Layout lhsLayout;
  Layout rhsLayout;
  Layout resultLayout;
  /// Its strides are 0 where the result has none.
  Output output;
  /// The buffers of the result's shape that the epilogue touches.
  SmallVector<Address> streamed;
};

/// Emits the kernel whose main op is the contraction `op`.
void expandMatmul(Operation *op, sw::MatmulScheduleAttr schedule);

/// Packs blocks of the rhs, or reads a packed one. Handles any size.
void emitBlocked(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

/// For few rows and an rhs that is contiguous along n, with n at least one vector.
void emitBands(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

/// For few rows and an rhs that is contiguous along k, with k at least one vector.
void emitDotProducts(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_MATMUL_H
