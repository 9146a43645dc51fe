#include "compiler/Target/TileLayout.h"

namespace stepwell {

TileLayout TileLayout::spread(ArrayRef<int64_t> shape, ArrayRef<int64_t> threads,
                              ArrayRef<int64_t> runs, int64_t fastest) {
  TileLayout layout;
  for (int64_t i : llvm::reverse(llvm::seq<int64_t>(std::ssize(shape)))) {
    int64_t covered = threads[i] * runs[i];
    layout.registers.append({{runs[i], i, 1}, {shape[i] / covered, i, covered}});
    layout.threads.insert(i == fastest ? layout.threads.begin() : layout.threads.end(),
                          {threads[i], i, runs[i]});
  }
  return layout;
}

static int64_t countNumbers(ArrayRef<TileLayout::Digit> digits) {
  int64_t count = 1;
  for (const TileLayout::Digit &digit : digits)
    count *= digit.size;
  return count;
}

int64_t TileLayout::countThreads() const { return countNumbers(threads); }

int64_t TileLayout::countRegisters() const { return countNumbers(registers); }

int64_t TileLayout::getExtent(int64_t dimension) const {
  int64_t extent = 1;
  for (const Digit &digit : llvm::concat<const Digit>(threads, registers))
    extent *= digit.dimension == dimension ? digit.size : 1;
  return extent;
}

int64_t TileLayout::countLanesAlong(int64_t dimension, int64_t lanes) const {
  int64_t count = 1;
  for (const Digit &digit : threads) {
    count *= digit.dimension == dimension ? std::min(digit.size, lanes) : 1;
    lanes = std::max<int64_t>(lanes / digit.size, 1);
  }
  return count;
}

int64_t TileLayout::getRun(int64_t dimension) const {
  int64_t run = 1;
  for (const Digit &digit : registers)
    run *= digit.dimension == dimension && digit.stride == run ? digit.size : 1;
  return run;
}

static Index addDigits(ArrayRef<TileLayout::Digit> digits, Index number, int64_t dimension) {
  Index sum = 0;
  int64_t below = 1;
  for (const TileLayout::Digit &digit : digits) {
    if (digit.dimension == dimension && digit.size > 1)
      sum = sum + number / below % digit.size * digit.stride;
    below *= digit.size;
  }
  return sum;
}

Index TileLayout::getStart(Index thread, int64_t dimension) const {
  return addDigits(threads, thread, dimension);
}

int64_t TileLayout::getOffset(int64_t number, int64_t dimension) const {
  return *addDigits(registers, number, dimension).known();
}

SmallVector<int64_t> TileLayout::getOffsets(int64_t dimension) const {
  SmallVector<int64_t> offsets = {0};
  for (const Digit &digit : registers)
    if (digit.dimension == dimension)
      for (int64_t i = 0, inner = std::ssize(offsets); i < inner * (digit.size - 1); ++i)
        offsets.push_back(offsets[i] + digit.stride);
  return offsets;
}

TileLayout TileLayout::transpose() const {
  TileLayout other = *this;
  for (Digit &digit : llvm::concat<Digit>(other.threads, other.registers))
    digit.dimension = digit.dimension == kCopies ? kCopies : 1 - digit.dimension;
  return other;
}

TileLayout TileLayout::repeatInRegisters(int64_t count, int64_t dimension) const {
  TileLayout larger = *this;
  larger.registers.push_back({count, dimension, getExtent(dimension)});
  return larger;
}

TileLayout TileLayout::repeatOnThreads(int64_t count, int64_t dimension) const {
  TileLayout larger = *this;
  larger.threads.push_back({count, dimension, getExtent(dimension)});
  return larger;
}

static SmallVector<TileLayout::Digit> splitIntoBits(ArrayRef<TileLayout::Digit> digits) {
  SmallVector<TileLayout::Digit> bits;
  for (const TileLayout::Digit &digit : digits)
    for (int64_t power = 1; power < digit.size; power *= 2)
      bits.push_back({2, digit.dimension, digit.stride * power});
  return bits;
}

TileLayout TileLayout::inBits() const { return {splitIntoBits(threads), splitIntoBits(registers)}; }

TileLayout TileLayout::interleave(int64_t dimension, int64_t run, int64_t block,
                                  int64_t count) const {
  TileLayout other = inBits();
  for (Digit &bit : llvm::concat<Digit>(other.threads, other.registers))
    if (bit.dimension == dimension && bit.stride >= run && bit.stride < block * count)
      bit.stride = bit.stride < block ? bit.stride * count : bit.stride / block * run;
  return other;
}

} // namespace stepwell
