// Which thread holds which element of a tile, and in which register.
//
// The number of a thread, and that of a register, are each written in mixed radix, and every digit
// moves along one dimension of the tile. For 4x16 on 2x2 threads, in runs of 4 along the rows:
//
//   registers: 4 by [0, 1], 2 by [0, 8], 2 by [2, 0]        0 0 0 0 1 1 1 1 0 0 0 0 1 1 1 1
//   threads:   2 by [0, 4], 2 by [1, 0]                     2 2 2 2 3 3 3 3 2 2 2 2 3 3 3 3  ...
//
// The low digits of a thread's number are its lane, and the rest its subgroup.

#ifndef STEPWELL_COMPILER_TARGET_TILELAYOUT_H
#define STEPWELL_COMPILER_TARGET_TILELAYOUT_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

struct TileLayout {
  struct Digit {
    int64_t size;
    int64_t dimension;
    int64_t stride;
  };
  /// The dimension of a digit along which threads hold copies.
  static constexpr int64_t kCopies = -1;

  /// Each thread takes `runs` neighbours at a time, and neighbouring threads lie along `fastest`.
  static TileLayout spread(ArrayRef<int64_t> shape, ArrayRef<int64_t> threads,
                           ArrayRef<int64_t> runs, int64_t fastest);

  /// Any later threads of a workgroup hold copies.
  int64_t countThreads() const;
  int64_t countRegisters() const;
  int64_t getExtent(int64_t dimension) const;
  /// How many of the first `lanes` threads differ along `dimension`.
  int64_t countLanesAlong(int64_t dimension, int64_t lanes) const;
  /// How many registers in a row hold neighbours along `dimension`.
  int64_t getRun(int64_t dimension) const;

  /// Along `dimension`, a thread holds the elements at its start plus each of the offsets.
  Index getStart(Index thread, int64_t dimension) const;
  SmallVector<int64_t> getOffsets(int64_t dimension) const;
  /// That of one register.
  int64_t getOffset(int64_t number, int64_t dimension) const;

  /// Of two dimensions, with them exchanged.
  TileLayout transpose() const;
  /// This whole tile `count` times along `dimension`, in further registers or on further threads.
  TileLayout repeatInRegisters(int64_t count, int64_t dimension) const;
  TileLayout repeatOnThreads(int64_t count, int64_t dimension) const;

  /// The same with digits of size 2 only. All sizes must be powers of 2.
  TileLayout inBits() const;
  /// Renumbers a dimension, so that `count` blocks in a row take turns in runs of `run`.
  TileLayout interleave(int64_t dimension, int64_t run, int64_t block, int64_t count) const;

  /// Least significant first.
  SmallVector<Digit> threads;
  SmallVector<Digit> registers;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_TILELAYOUT_H
