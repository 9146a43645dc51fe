#include "compiler/Codegen/GPU/FlatLoops.h"

#include "compiler/Narrow/Bits.h"

#include <numeric>

namespace stepwell {

Value Point::zeroIfOutside(Emitter &b, Value value) const {
  if (isInside.is(true))
    return value;
  // As bits, which spares a narrow float the way through f32.
  Bits bits(b, value);
  return bits.like(0).unless({b, isInside.get(b)}, bits).as(value.getType());
}

FlatLoops::FlatLoops(CoordinateMath &math, ArrayRef<int64_t> given, ArrayRef<Index> allSizes)
    : math(&math) {
  // Those that run once go first, so that the last is the one that runs are along.
  for (bool runsOnce : {true, false})
    llvm::copy_if(given, std::back_inserter(loops),
                  [&](int64_t loop) { return allSizes[loop].is(1) == runsOnce; });
  for (int64_t loop : loops)
    sizes.push_back(allSizes[loop]);
  size = product(sizes);
}

int64_t FlatLoops::limitRun(int64_t wanted) const {
  return sizes.empty() ? 1 : std::gcd(sizes.back().known().value_or(1), wanted);
}

Points FlatLoops::locateRun(Index first, int64_t run) const {
  if (loops.empty())
    return {Point()};
  Position position;
  if (run == 1 || sizes.back().isSameAs(size)) {
    position = math->split(first, sizes, 1);
  } else {
    // Written so, each coordinate is seen to be a multiple of the run plus a constant.
    SmallVector<Index> inRuns = sizes;
    inRuns.back() = sizes.back() / run;
    position = math->split(first / run, inRuns, 1);
    position.back() = math->multiply(position.back(), run, 1);
  }
  Points points(run);
  for (Point &point : points) {
    for (auto [loop, coordinate] : llvm::zip_equal(loops, position))
      point.coordinates.emplace_back(loop, coordinate);
    position.back() = math->add(position.back(), 1, 1);
  }
  return points;
}

Points FlatLoops::locate(Index first, const TileLayout &layout, Index thread, int64_t dimension,
                         bool isKnownInside) const {
  bool isWhole =
      isKnownInside || (size.known() && *size.known() % layout.getExtent(dimension) == 0);
  int64_t run = limitRun(layout.getRun(dimension));
  Index start = first + layout.getStart(thread, dimension);
  Points points;
  for (int64_t offset : layout.getOffsets(dimension)) {
    if (offset % run != 0)
      continue;
    Index wanted = start + offset;
    Condition isInside = isWhole ? true : wanted < size;
    for (Point &point : locateRun(isWhole ? wanted : min(wanted, size - run), run)) {
      point.isInside = isInside;
      points.push_back(std::move(point));
    }
  }
  return points;
}

Points FlatLoops::locate(Index first, int64_t extent) const {
  return locate(first, TileLayout::spread(extent, 1, extent, 0), 0, 0);
}

Index FlatLoops::find(ArrayRef<Coordinate> all) const {
  Index flat = 0;
  for (auto [loop, own] : llvm::zip_equal(loops, sizes))
    flat = flat * own + all[loop].getFirst();
  return flat;
}

void forEachInside(Emitter &b, const Points &points, function_ref<void(size_t)> visit) {
  for (size_t first = 0, end = 0; first < points.size(); first = end) {
    while (end < points.size() && points[end].isInside.isSameAs(points[first].isInside))
      ++end;
    emitIf(b, points[first].isInside, [&] { llvm::for_each(llvm::seq(first, end), visit); });
  }
}

SmallVector<int64_t> listOthers(int64_t count, ArrayRef<ArrayRef<int64_t>> taken) {
  return llvm::filter_to_vector(llvm::seq(count), [&](int64_t number) {
    return llvm::none_of(taken,
                         [&](ArrayRef<int64_t> list) { return llvm::is_contained(list, number); });
  });
}

} // namespace stepwell
