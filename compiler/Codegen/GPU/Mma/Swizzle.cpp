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

/// How many numbers are the XOR of some of `vectors`.
static int64_t countSpanned(ArrayRef<int64_t> vectors) {
  SmallVector<int64_t> basis;
  for (int64_t vector : vectors) {
    for (int64_t other : basis)
      vector = std::min(vector, vector ^ other);
    if (vector != 0)
      basis.push_back(vector);
  }
  return int64_t{1} << basis.size();
}

Swizzle::Swizzle(int64_t banks, ArrayRef<Access> accesses) : banks(banks) {
  int64_t varying = 0;
  for (const Access &access : accesses)
    for (int64_t difference : access.served)
      varying |= difference;
  for (int64_t bit = banks; bit <= varying; bit *= 2)
    if (varying & bit)
      flips.emplace_back(bit, 0);

  // A random map suits one access about a third of the time.
  constexpr int kTries = 300;
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): a compile must be repeatable.
  Swizzle tried = *this;
  std::pair best = {INT64_MAX, INT64_MAX};
  for (int i = 0; i < kTries; ++i) {
    std::pair<int64_t, int64_t> cost;
    for (const Access &access : accesses) {
      cost.first += countSpanned(access.served) / tried.countBanks(access.served);
      cost.second += tried.countBanks(access.repeats);
    }
    if (cost < best) {
      best = cost;
      flips = tried.flips;
    }
    for (auto &[bit, mask] : tried.flips)
      mask = static_cast<int64_t>(random() >> 8) & (banks - kChunkWords);
  }
}

int64_t Swizzle::countBanks(ArrayRef<int64_t> offsets) const {
  SmallVector<int64_t> reached(offsets);
  for (int64_t &offset : reached) {
    for (auto [bit, mask] : flips)
      offset ^= offset & bit ? mask : 0;
    offset %= banks;
  }
  return countSpanned(reached);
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
