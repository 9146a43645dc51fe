// Moves the 16-byte chunks of a shared array about within each row of banks, so that lanes which
// are served together never want two words of one bank. With 32 banks, rows of 32 words, and 8
// lanes that read down a column:
//
//   chunk c of row r  ->  chunk c ^ (r % 8)
//
// An offset is a vector of bits, and the swizzle a linear map of those. So is a layout.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_SWIZZLE_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_SWIZZLE_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

class Swizzle {
public:
  /// How threads read or write. Each list is of offsets, and stands for all their XORs.
  struct Access {
    /// Between the words that are served together.
    SmallVector<int64_t> served;
    /// Between one thread's accesses.
    SmallVector<int64_t> repeats;
  };

  /// Moves nothing.
  Swizzle() = default;
  /// The one with the fewest conflicts that a short search finds, and then the fewest addresses.
  Swizzle(int64_t banks, ArrayRef<Access> accesses);

  Index apply(Index offset) const;
  /// `base + apply(x + offset)`, given `apply(x)`. The two terms must have no bit in common.
  Index add(Index swizzled, int64_t offset, Index base) const;

private:
  int64_t countBanks(ArrayRef<int64_t> offsets) const;

  int64_t banks = 1;
  /// Each bit of an offset that changes its bank, and what that is XORed with.
  SmallVector<std::pair<int64_t, int64_t>> flips;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_SWIZZLE_H
