#include "compiler/Codegen/GPU/Mma/Swizzle.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <random>

namespace stepwell {

constexpr int64_t kChunkWords = 4;

static Index exclusiveOr(Index x, Index y) {
  Emitter *b = x.getEmitter() ? x.getEmitter() : y.getEmitter();
  if (!b)
    return *x.known() ^ *y.known();
  return {*b, b->createOrFold<arith::XOrIOp>(x.get(*b), y.get(*b))};
}

/// How many of `vectors` are linearly independent.
static int64_t findRank(ArrayRef<int64_t> vectors) {
  SmallVector<int64_t> basis;
  for (int64_t vector : vectors) {
    for (int64_t other : basis)
      vector = std::min(vector, vector ^ other);
    if (vector != 0)
      basis.push_back(vector);
  }
  return std::ssize(basis);
}

Swizzle::Swizzle(int64_t banks, ArrayRef<Group> groups) : banks(banks) {
  int64_t varying = 0;
  for (const Group &group : groups)
    for (int64_t difference : group)
      varying |= difference;
  for (int64_t bit = banks; bit <= varying; bit *= 2)
    if (varying & bit)
      flips.emplace_back(bit, 0);

  // A random map suits one group about a third of the time, so a few tries are nearly always
  // enough.
  constexpr int kMostTries = 1000;
  std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): a compile must be repeatable.
  Swizzle tried = *this;
  int64_t fewest = INT64_MAX;
  for (int i = 0; i < kMostTries && fewest > 0; ++i) {
    int64_t conflicts = 0;
    for (const Group &group : groups)
      conflicts += tried.countConflicts(group);
    if (conflicts < fewest) {
      fewest = conflicts;
      flips = tried.flips;
    }
    for (auto &[bit, mask] : tried.flips)
      mask = static_cast<int64_t>(random() >> 8) & (banks - kChunkWords);
  }
}

int64_t Swizzle::countConflicts(const Group &group) const {
  Group inBanks(llvm::map_range(group, [&](int64_t x) { return *apply(x).known() % banks; }));
  return (int64_t{1} << (findRank(group) - findRank(inBanks))) - 1;
}

Index Swizzle::apply(Index offset) const {
  Index swizzled = offset;
  for (auto [bit, mask] : flips)
    if (mask != 0)
      swizzled = exclusiveOr(swizzled, offset / bit % 2 * mask);
  return swizzled;
}

Index Swizzle::add(Index swizzled, int64_t offset, Index base) const {
  // What is added last goes into the instruction, and needs no register.
  int64_t moved = *apply(offset).known();
  return exclusiveOr(swizzled, moved % banks) + base + (moved - moved % banks);
}

} // namespace stepwell
