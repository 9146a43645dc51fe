#include "compiler/Codegen/CPU/Axis.h"

#include <numeric>

namespace stepwell {

Axis::Axis(ArrayRef<int64_t> loops, ArrayRef<Index> loopSizes,
           function_ref<bool(int64_t, int64_t)> joins)
    : loops(loops), firstOfRun(loops.empty() ? 0 : loops.size() - 1) {
  for (int64_t loop : loops) {
    sizes.push_back(max(loopSizes[loop], 1));
    size = size * loopSizes[loop];
  }
  while (joins && firstOfRun > 0 && joins(loops[firstOfRun - 1], loops[firstOfRun]))
    --firstOfRun;
}

bool Axis::endsInMultipleOf(int64_t count) const {
  return !sizes.empty() && sizes.back().known().value_or(1) % count == 0;
}

void Axis::place(CoordinateMath &math, const Coordinate &flat, int64_t lanes,
                 Position &position) const {
  for (auto [loop, coordinate] : llvm::zip_equal(loops, math.split(flat, sizes, lanes)))
    position[loop] = coordinate;
}

void Axis::placeInRun(CoordinateMath &math, Index run, const Coordinate &inside, int64_t lanes,
                      Position &position) const {
  Position all = math.split(run, ArrayRef(sizes).take_front(firstOfRun), 1);
  all.append(math.split(inside, ArrayRef(sizes).drop_front(firstOfRun), lanes));
  for (auto [loop, coordinate] : llvm::zip_equal(loops, all))
    position[loop] = coordinate;
}

void Axis::forEachPiece(Emitter &b, Index first, Index count, int64_t unit,
                        function_ref<void(const Piece &)> body) const {
  Index run = getRun();
  int64_t shared = std::gcd(unit, run.known().value_or(1));
  if (isOneRun())
    return body({0, first, 0, count, unit, shared});
  Index end = first + count;
  emitFor(b, first / run, ceilDiv(end, run), 1, [&](Index number) {
    Index start = number * run;
    if (run.is(shared))
      return body({number, 0, start - first, run, shared, shared});
    Index begin = max(start, first);
    body({number, begin - start, begin - first, min(start + run, end) - begin, shared, shared});
  });
}

} // namespace stepwell
