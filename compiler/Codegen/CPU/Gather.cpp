#include "compiler/Codegen/CPU/Gather.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace stepwell {

GatheredInput::GatheredInput(Evaluator &evaluator, const Contraction &contraction, unsigned input,
                             ArrayRef<int64_t> wideLoops, ArrayRef<int64_t> depthLoops)
    : evaluator(evaluator), operand(contraction.getOp()->getOpOperand(input)),
      isUnsigned(contraction.isUnsigned(input)),
      hasWindow(contraction.getAccess(input).hasWindow()) {
  ArrayRef<Index> sizes = evaluator.getLoopSizes(contraction.getOp());
  const Access &access = contraction.getAccess(input);
  const Source &source = contraction.getSource(input);

  // Vectors run along the loop that is further in, unless that one is too short to fill any.
  auto rank = [&](ArrayRef<int64_t> loops) -> std::tuple<bool, int64_t, int64_t> {
    constexpr int64_t kShortest = 3;
    std::optional<Access::Move> move = loops.empty() ? std::nullopt : source.find(loops.back());
    return {!loops.empty() && sizes[loops.back()].known().value_or(kShortest) >= kShortest,
            move ? move->dimension : -1, move && !hasWindow ? -move->step : 0};
  };
  // Of a window and the loop that slides it, the second is the longer.
  isAlongDepth = wideLoops.empty() || rank(depthLoops) > rank(wideLoops);

  bool isInMemory =
      source.isPlain && contraction.isContiguous(isAlongDepth ? depthLoops : wideLoops, input);
  // The evaluator sees that a vector across two loops is contiguous only if nothing shifts either.
  bool isUnshifted = !source.isPadded && !source.slice &&
                     llvm::all_of(access.dimensions, std::mem_fn(&Access::Dimension::isWhole));
  auto joins = [&](int64_t outer, int64_t inner) {
    constexpr int64_t kTypicalLanes = 8;
    return contraction.isFlat({outer, inner}, input) &&
           (isInMemory || (isUnshifted && sizes[inner].known().value_or(1) % kTypicalLanes != 0));
  };
  wide = Axis(wideLoops, sizes, joins);
  depth = Axis(depthLoops, sizes, joins);
  if (isInMemory) {
    origin = viewAll(evaluator, source.tensor);
    layout = Layout(evaluator, source, sizes.size());
  }

  for (auto [i, loop] : llvm::enumerate(depthLoops))
    if (auto move = access.find(loop); move && access.dimensions[move->dimension].terms.size() == 1)
      channels = i;
}

bool GatheredInput::holdsVectors(int64_t lanes) const {
  const Axis &axis = isAlongDepth ? depth : wide;
  return !hasWindow && (axis.isOneRun() || axis.endsInMultipleOf(lanes));
}

static Value evaluate(const GatheredInput &input, ArrayRef<Coordinate> loops, Lanes lanes) {
  Evaluator &evaluator = input.evaluator;
  return evaluator.read(input.operand.get(),
                        evaluator.getPosition(input.operand, loops, lanes.count), lanes);
}

/// The vector at `inside` of a run of the axis that vectors run along, as elements of `type`.
static Value readInRun(Emitter &b, const GatheredInput &input, Position loops, Index run,
                       const Coordinate &inside, Lanes lanes, Type type) {
  const Axis &axis = input.isAlongDepth ? input.depth : input.wide;
  CoordinateMath &math = input.evaluator.math;
  axis.placeInRun(math, run, input.origin.buffer ? 0 : inside, lanes.count, loops);
  if (!input.origin.buffer)
    return widen(b, evaluate(input, loops, lanes), type, input.isUnsigned);
  Address from = input.origin + input.layout.getOffset(loops);
  return widen(b, loadLanes(b, from + inside.getFirst(), lanes.count, 1, lanes.mask), type,
               input.isUnsigned);
}

Gather Gather::from(Index wideOffset, Index depthOffset) const {
  Gather moved = *this;
  moved.wide = wide + wideOffset;
  moved.depth = depth + depthOffset;
  return moved;
}

Value Gather::read(Offset wideOffset, Offset depthOffset, int64_t lanes) const {
  CoordinateMath &math = input->evaluator.math;
  Position loops = outer;
  auto place = [&](const Axis &axis, Index corner, Offset from, bool hasLanes) {
    Coordinate start(corner, 0, from.span);
    Coordinate offset(from.offset, hasLanes ? 1 : 0);
    if (from.span == 1 || !axis.endsInMultipleOf(from.span))
      return axis.place(math, math.add(start, offset, lanes), lanes, loops);
    // All of a span shares the outer loops, and so what only they index, such as a group's scale.
    axis.place(math, start, lanes, loops);
    loops[axis.loops.back()] = math.add(loops[axis.loops.back()], offset, lanes);
  };
  place(input->wide, wide, wideOffset, !input->isAlongDepth);
  place(input->depth, depth, depthOffset, input->isAlongDepth);
  return evaluate(*input, loops, {lanes});
}

/// Runs `body` with the offset of each vector in `length` elements, a multiple of `unit`, and a
/// mask for a last one that is not whole. One trip of the loop takes `unroll` if that leaves none.
static void forEachVector(Emitter &b, Index length, int64_t unit, int64_t lanes, int64_t unroll,
                          function_ref<void(Index, int64_t, Value)> body) {
  unit = length.known().value_or(unit);
  bool isWhole = unit % lanes == 0;
  unroll = std::gcd(unroll, isWhole || length.known() ? unit / lanes : 1);
  Index whole = isWhole ? length : roundDown(length, lanes);
  emitFor(b, 0, whole, unroll * lanes, [&](Index trip) {
    for (int64_t i : llvm::seq(unroll))
      body(trip, i * lanes, nullptr);
  });
  emitIf(b, isWhole ? false : whole < length,
         [&] { body(whole, 0, createMask(b, lanes, 0, length - whole)); });
}

void Gather::copyRows(Emitter &b, Index rows, Index count, Address target, Index rowStride) const {
  constexpr int64_t kVectorBytes = 32;
  constexpr int64_t kUnroll = 4;
  CoordinateMath &math = input->evaluator.math;
  Type type = target.getElementType();
  int64_t run = std::min(input->depth.getRun().known().value_or(INT64_MAX), kVectorBytes);
  int64_t lanes =
      std::clamp<int64_t>(llvm::PowerOf2Ceil(run), 2, kVectorBytes / getElementBytes(type));
  // Whether a pixel is padding is asked once a vector, so the longer the better.
  int64_t unroll = kUnroll;
  int64_t unit = std::gcd(depthUnit, input->depth.getRun().known().value_or(1));
  for (; input->hasWindow && unroll > 1 && unit % (2 * lanes) == 0; unroll /= 2)
    lanes *= 2;
  emitFor(b, 0, rows, 1, [&](Index row) {
    Position loops = outer;
    input->wide.place(math, wide + row, 1, loops);
    Address to = target + row * rowStride;
    input->depth.forEachPiece(b, depth, count, depthUnit, [&](const Axis::Piece &piece) {
      auto copy = [&](Index trip, int64_t ahead, Value mask) {
        Coordinate first(piece.begin + trip, 1, std::gcd(piece.beginUnit, lanes));
        Value vector = readInRun(b, *input, loops, piece.run, math.add(first, ahead, lanes),
                                 {lanes, mask}, type);
        storeVector(b, vector, to + piece.offset + trip + ahead);
      };
      forEachVector(b, piece.length, piece.lengthUnit, lanes, unroll, copy);
    });
  });
}

/// Runs `body` for short ranges of the channels, with all other loops of the depth fixed. So which
/// lanes are padding is worked out once a range. Channel c is at `offset + c * step` in the block.
static void forEachChannelRange(
    Emitter &b, const Gather &gather, Index count,
    function_ref<void(const Position &, Index begin, Index end, Index offset, Index step)> body) {
  const GatheredInput &input = *gather.input;
  const Axis &axis = input.depth;
  if (axis.loops.empty())
    return emitIf(b, count > 0, [&] { body(gather.outer, 0, 1, 0, 0); });
  // Few enough rows for the hardware to follow each, and for L1 to hold if they share a set.
  int64_t atOnce = input.hasWindow ? 16 : 8;
  Index channels = axis.sizes[input.channels];
  Index inner = product(ArrayRef(axis.sizes).drop_front(input.channels + 1));
  Index span = channels * inner;
  Index end = gather.depth + count;
  bool isOutermost = input.channels == 0;
  emitFor(b, isOutermost ? 0 : gather.depth / span, isOutermost ? 1 : ceilDiv(end, span), 1,
          [&](Index outer) {
            emitFor(b, 0, inner, 1, [&](Index tap) {
              Index start = outer * span + tap;
              Position loops = gather.outer;
              axis.place(input.evaluator.math, start, 1, loops);
              auto reach = [&](Index k) {
                return min(ceilDiv(max(k - start, 0), inner), channels);
              };
              Index last = reach(end);
              emitFor(b, reach(gather.depth), last, atOnce, [&](Index first) {
                body(loops, first, min(first + atOnce, last), start - gather.depth, inner);
              });
            });
          });
}

void Gather::copyColumns(Emitter &b, Index columns, Index count, int64_t lanes,
                         function_ref<Address(Index)> place, Index depthStride) const {
  const Axis &axis = input->wide;
  Index run = axis.getRun();
  int64_t multiple = std::gcd(wideUnit, lanes);
  bool isAligned = multiple == lanes && run.known().value_or(1) % lanes == 0;

  auto copyRange = [&](const Position &fixed, Index begin, Index end, Index offset, Index step) {
    // A vector that spans several runs is put together from them, first to last.
    auto copy = [&](Address to, Index number, Index inside, Value mask) {
      Coordinate first(inside, 1, isAligned || axis.isOneRun() ? multiple : 1);
      emitFor(b, begin, end, 1, [&](Index channel) {
        Position loops = fixed;
        if (!input->depth.loops.empty())
          loops[input->depth.loops[input->channels]] = channel;
        Address at = to + (offset + channel * step) * depthStride;
        Value vector =
            readInRun(b, *input, loops, number, first, {lanes, mask}, at.getElementType());
        if (mask) {
          Value others = zeroOf(b, vector.getType());
          if (!axis.isOneRun())
            others = b.createOrFold<arith::SelectOp>((inside < 0).get(b), loadVector(b, at, lanes),
                                                     others);
          vector = arith::SelectOp::create(b, mask, vector, others);
        }
        storeVector(b, vector, at);
      });
    };
    emitFor(b, 0, columns, lanes, [&](Index column) {
      Address to = place(column);
      Index first = wide + column;
      Index left = min(columns - column, lanes);
      Index firstRun = axis.isOneRun() ? 0 : first / run;
      auto copyPart = [&](Index number) {
        Index inside = first - number * run;
        Index past = min(run - inside, left);
        emitIf(
            b, isAligned ? true : (inside >= 0) & equal(past, lanes),
            [&] { copy(to, number, inside, nullptr); },
            [&] { copy(to, number, inside, createMask(b, lanes, max(0 - inside, 0), past)); });
      };
      if (isAligned || axis.isOneRun())
        copyPart(firstRun);
      else
        emitFor(b, firstRun, ceilDiv(first + left, run), 1, copyPart);
    });
  };
  forEachChannelRange(b, *this, count, copyRange);
}

} // namespace stepwell
