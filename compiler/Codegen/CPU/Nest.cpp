#include "compiler/Codegen/CPU/Nest.h"

namespace stepwell {

Nest::Nest(Evaluator &evaluator, Value tensor, sw::LoopNestAttr nest)
    : evaluator(evaluator), b(evaluator.b), sizes(evaluator.getSizes(tensor)) {
  for (auto [last, tile] : llvm::zip_equal(nest.getOrder(), nest.getTiles())) {
    int64_t first = last;
    while (first > 0 && !llvm::is_contained(nest.getOrder(), first - 1))
      --first;
    Index size = product(sizes.slice(first, last + 1 - first));
    bool isWhole = tile == 0 || (size <= tile).is(true);
    loops.push_back({llvm::to_vector<2>(llvm::seq(first, last + 1)), size, isWhole ? 0 : tile,
                     isWhole ? min(size, 1) : ceilDiv(size, tile),
                     last == nest.getAlong() ? nest.getLanes() : 1,
                     last == nest.getAcross() ? nest.getRows() : 1});
  }
}

Index Nest::countTiles() const {
  return product(llvm::map_to_vector(loops, [](const Loop &loop) { return loop.tiles; }));
}

SmallVector<Index> Nest::splitTile(Index tile) const {
  return delinearize(tile, llvm::map_to_vector(
                               loops, [](const Loop &loop) { return loop.tile ? loop.tiles : 1; }));
}

Position Nest::getStart() const {
  return Position(llvm::map_range(
      sizes, [](Index size) { return size.is(1) ? Coordinate(0) : Coordinate::unknown(); }));
}

void Nest::walkTile(Index tile, Step beforeLoop, Step step) const {
  walk(loops, splitTile(tile), {getStart()}, {}, beforeLoop, step);
}

Index Nest::getRunLength() const {
  if (gathersTiles())
    return loops.end()[-2].size;
  bool hasRows = llvm::any_of(loops, [](const Loop &loop) { return loop.rows > 1; });
  return loops.empty() || loops.back().lanes == 1 || hasRows ? 0 : loops.back().size;
}

/// The most that a tile holds along a loop, if that is known.
template <typename Loop>
static std::optional<int64_t> getExtent(const Loop &loop) {
  return loop.tile ? loop.tile : loop.size.known();
}

bool Nest::gathersTiles() const {
  return loops.size() >= 2 && loops.back().rows > 1 && loops.end()[-2].lanes > 1 &&
         llvm::all_of(ArrayRef(loops).take_back(2), getExtent<Loop>) &&
         llvm::all_of(ArrayRef(loops).drop_back(2),
                      [](const Loop &loop) { return getExtent(loop) == 1; });
}

int64_t Nest::getGatheredStride() const {
  // So that its rows fall in different sets of the cache.
  constexpr int64_t kGap = 16;
  return llvm::alignTo(*getExtent(loops.end()[-2]), 2 * kGap) + kGap;
}

Index Nest::getGatheredSize() const {
  return Index(*getExtent(loops.back())) * getGatheredStride();
}

Coordinate Nest::locateInTile(Index tile, ArrayRef<Coordinate> position, int64_t lanes) const {
  CoordinateMath &math = evaluator.math;
  SmallVector<Index> at = splitTile(tile);
  auto getOffset = [&](size_t level) {
    const Loop &loop = loops[level];
    auto own = [&](auto all) { return all.slice(loop.dimensions.front(), loop.dimensions.size()); };
    return math.add(math.flatten(own(position), own(sizes), lanes), at[level] * -loop.tile, lanes);
  };
  Coordinate row = math.multiply(getOffset(loops.size() - 1), getGatheredStride(), lanes);
  return math.add(row, getOffset(loops.size() - 2), lanes);
}

void Nest::walkTileByRows(Index tile, int64_t lanes, Step step) const {
  SmallVector<Loop, 0> swapped = loops;
  SmallVector<Index> at = splitTile(tile);
  std::swap(swapped.back(), swapped.end()[-2]);
  std::swap(at.back(), at.end()[-2]);
  swapped.end()[-2].rows = 1;
  if (swapped.back().tile % lanes == 0)
    swapped.back().lanes = lanes;
  walk(swapped, at, {getStart()}, {}, [](ArrayRef<Position>, Lanes) {}, step);
}

void Nest::walk(ArrayRef<Loop> rest, ArrayRef<Index> tile, ArrayRef<Position> rows, Lanes lanes,
                Step beforeLoop, Step step) const {
  if (rest.empty())
    return step(rows, lanes);
  beforeLoop(rows, lanes);

  const Loop &loop = rest.front();
  bool hasLanes = loop.lanes > 1;
  int64_t width = loop.lanes * loop.rows;
  auto take = [&](Index first, int64_t multiple, int64_t count, Value mask) {
    Lanes inner = hasLanes ? Lanes{count, mask} : lanes;
    std::vector<Position> entered;
    for (int64_t row : llvm::seq(hasLanes ? 1 : count)) {
      Coordinate flat(first, hasLanes && count > 1 ? 1 : 0, multiple);
      Position own = evaluator.math.split(
          evaluator.math.add(flat, row, inner.count),
          sizes.slice(loop.dimensions.front(), loop.dimensions.size()), inner.count);
      for (const Position &outer : rows)
        llvm::copy(own, entered.emplace_back(outer).begin() + loop.dimensions.front());
    }
    walk(rest.drop_front(), tile.drop_front(), entered, inner, beforeLoop, step);
  };

  Index begin = tile.front() * loop.tile;
  if (loop.tile == 1)
    return take(begin, 1, 1, nullptr);
  Index end = loop.tile ? min(begin + loop.tile, loop.size) : loop.size;
  Index tail = roundDown(end, width);
  emitFor(b, begin, tail, width, [&](Index i) { take(i, width, width, nullptr); });
  if (std::optional<int64_t> left = (loop.size % width).known()) {
    if (*left > 0)
      emitIf(b, tail < end, [&] { take(loop.size - *left, width, *left, nullptr); });
    return;
  }
  int64_t narrow = hasLanes ? std::min(width, kTailLanes) : 1;
  emitFor(b, tail, end, narrow, [&](Index i) {
    take(i, narrow, narrow, hasLanes ? createMask(b, narrow, 0, end - i) : nullptr);
  });
}

} // namespace stepwell
