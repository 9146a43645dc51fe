#include "compiler/Codegen/CPU/Nest.h"

namespace stepwell {

/// What is left of a loop of dynamic length goes this many lanes at a time.
constexpr int64_t kTailLanes = 8;

Nest::Nest(Evaluator &evaluator, Value tensor, sw::LoopNestAttr nest)
    : evaluator(evaluator), b(evaluator.b), sizes(evaluator.getSizes(tensor)), nest(nest) {
  for (auto [last, tile] : llvm::zip_equal(nest.getOrder(), nest.getTiles())) {
    int64_t first = last;
    while (first > 0 && !llvm::is_contained(nest.getOrder(), first - 1))
      --first;
    Index size = product(sizes.slice(first, last + 1 - first));
    bool isWhole = tile == 0 || (size <= tile).is(true);
    loops.push_back({llvm::to_vector<2>(llvm::seq(first, last + 1)), size, isWhole ? 0 : tile,
                     isWhole ? min(size, 1) : ceilDiv(size, tile)});
  }
}

Index Nest::countTiles() const {
  return product(llvm::map_to_vector(loops, [](const Loop &loop) { return loop.tiles; }));
}

void Nest::walkTile(Index tile, Step beforeLoop, Step step) const {
  SmallVector<Index> counts =
      llvm::map_to_vector(loops, [](const Loop &loop) { return loop.tile ? loop.tiles : 1; });
  Position start(llvm::map_range(
      sizes, [](Index size) { return size.is(1) ? Coordinate(0) : Coordinate::unknown(); }));
  walk(loops, delinearize(tile, counts), {start}, {}, beforeLoop, step);
}

void Nest::walk(ArrayRef<Loop> rest, ArrayRef<Index> tile, ArrayRef<Position> rows, Lanes lanes,
                Step beforeLoop, Step step) const {
  if (rest.empty())
    return step(rows, lanes);
  beforeLoop(rows, lanes);

  const Loop &loop = rest.front();
  bool hasLanes = loop.dimensions.back() == nest.getAlong() && nest.getLanes() > 1;
  bool hasRows = loop.dimensions.back() == nest.getAcross();
  int64_t width = hasLanes ? nest.getLanes() : hasRows ? nest.getRows() : 1;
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
