#include "compiler/Codegen/GPU/Mma/OnlineSoftmax.h"

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace stepwell {

static MatrixCore makeCore(Workgroup &workgroup, sw::GpuMmaAttentionAttr schedule, int64_t width) {
  const MatrixInstruction *row = findMatrixInstruction(workgroup.chip, schedule.getInstruction());
  if (row->operands == MatrixInstruction::Operands::Shared)
    row = findWarpgroupInstruction(workgroup.chip, row->factor, width);
  return {workgroup, *row, {schedule.getSubgroups(), 1}, {schedule.getTile()[0], width}};
}

OnlineSoftmax::OnlineSoftmax(GpuAttention &attention, Workgroup &workgroup,
                             sw::GpuMmaAttentionAttr schedule, Index firstRow, Index firstColumn,
                             KeyRange range)
    : workgroup(workgroup), step(schedule.getTile()[1]), firstColumn(firstColumn),
      scoring(makeCore(workgroup, schedule, step)),
      summing(makeCore(workgroup, schedule, schedule.getTile()[2])), a(attention), b(attention.b),
      firstRow(firstRow), range(range),
      ownRows(a.rows.locate(firstRow, scoring.layout, workgroup.thread, 0)) {
  int64_t run = scoring.layout.getRun(1);
  if (run == summing.operands[0].getRun(1))
    return;
  int64_t block = run * scoring.layout.countLanesAlong(1, workgroup.lanes);
  scoring.layout = scoring.layout.interleave(1, run, block, summing.depth / block);
  scoring.operands[1] = scoring.operands[1].interleave(0, run, block, summing.depth / block);
}

void OnlineSoftmax::run(function_ref<Values(Index, Index, ValueRange)> addSteps) const {
  size_t count = ownRows.size();
  State start = {Values(count, a.constant(a.kMinusInfinity)), Values(count, a.constant(0)),
                 summing.makeZeros()};
  Values flat = start.flatten();
  auto addAll = [&] { return addSteps(range.begin / step, ceilDiv(range.end, step), flat); };
  finish(unflatten(emitIf(b, range.begin < range.end, addAll, flat)));
}

SmallVector<Values> OnlineSoftmax::update(State &state, Index number, ValueRange products) const {
  HeldTile weights = scoring.unpack(products).sorted();
  weigh(weights, score(weights, number * step), state);
  SmallVector<Values> pieces;
  for (int64_t k = 0; k < step; k += summing.depth)
    pieces.push_back(toOperand(weights, k));
  return pieces;
}

SmallVector<Values> OnlineSoftmax::loadQueries() const {
  const TileLayout &layout = scoring.operands[0];
  Points rows = a.rows.locate(firstRow, layout, workgroup.thread, 0);
  std::array offsets = {layout.getOffsets(0), layout.getOffsets(1)};
  SmallVector<Values> all;
  for (int64_t k = 0; k < *a.depth.size.known(); k += scoring.depth) {
    Points deep = a.depth.locate(k, layout, workgroup.thread, 1);
    auto find = [&](int64_t number, int64_t dimension) {
      return llvm::find(offsets[dimension], layout.getOffset(number, dimension)) -
             offsets[dimension].begin();
    };
    Values elements;
    for (int64_t i : llvm::seq(layout.countRegisters())) {
      const Point &along = deep[find(i, 1)];
      elements.push_back(along.zeroIfOutside(b, a.read(a.op.kQuery, rows[find(i, 0)], along)));
    }
    all.push_back(toWords(b, elements));
  }
  return all;
}

/// Turns products into scores. It may leave out a positive factor, which it then returns: the
/// subtraction of the maximum can apply that at no cost.
Value OnlineSoftmax::score(HeldTile &tile, Index first) const {
  APFloat scale(0.0);
  bool isLate = a.op.getRegion().empty() &&
                !(a.op.getMask() && isa<FloatType>(getElementTypeOrSelf(a.op.getMask()))) &&
                matchPattern(a.op.getScale(), m_ConstantFloat(&scale)) && scale.isNormal() &&
                !scale.isNegative();
  Value factor = a.getFactor().get();
  auto transform = [&](function_ref<Value(Value, const Point &)> change) {
    Points keys = a.keys.locate(first, tile.layout, workgroup.thread, 1);
    Values scores;
    for (auto [i, value] : llvm::enumerate(tile.values)) {
      ownRows[i / keys.size()].enter(a.loops);
      keys[i % keys.size()].enter(a.loops);
      scores.push_back(change(value, keys[i % keys.size()]));
    }
    return scores;
  };
  if (!isLate)
    tile.values = transform(
        [&](Value x, const Point &) { return a.applyRegion((a.term(x) * a.term(factor)).get()); });
  auto mask = [&](Value x, const Point &key) {
    return Value(b.createOrFold<arith::SelectOp>(key.isInside.get(b), a.applyMask(x),
                                                 a.constant(a.kMinusInfinity)));
  };
  bool isPlain = !a.op.getMask() && (a.keys.size % step).is(0);
  tile.values = emitIf(
      b, isPlain ? false : first + step > range.firstChanged, [&] { return transform(mask); },
      tile.values);
  return isLate ? factor : nullptr;
}

/// Turns scores into weights, and brings `state` to their maximum.
void OnlineSoftmax::weigh(HeldTile &tile, Value factor, State &state) const {
  constexpr auto kFused = arith::FastMathFlags::contract;
  auto greater = [&](Value x, Value y) -> Value { return arith::MaxNumFOp::create(b, x, y); };
  auto scale = [&](Value x) -> Value {
    return factor ? arith::MulFOp::create(b, x, factor, kFused) : x;
  };
  size_t length = tile.values.size() / ownRows.size();
  DenseMap<int64_t, Value> kept;
  for (auto [i, row, maximum, total] :
       llvm::enumerate(tile.layout.getOffsets(0), state.maxima, state.totals)) {
    MutableArrayRef<Value> own = MutableArrayRef(tile.values).slice(i * length, length);
    Value greatest = std::accumulate(own.begin() + 1, own.end(), own.front(), greater);
    Term raised =
        a.term(greater(maximum, scale(workgroup.reduce(tile.layout, 1, greatest, greater))));
    Value base = select(raised == a.kMinusInfinity, 0, raised).get();
    auto raise = [&](Value x) -> Value {
      return math::Exp2Op::create(b, arith::SubFOp::create(b, x, base, kFused),
                                  arith::FastMathFlags::afn);
    };
    kept[row] = raise(std::exchange(maximum, raised.get()));
    total = arith::MulFOp::create(b, total, kept[row], kFused);
    for (Value &value : own)
      total = arith::AddFOp::create(b, total, value = raise(scale(value)), kFused);
  }
  int64_t next = 0;
  for (Value &sum : state.sums) {
    Values factors(getLength(sum));
    for (Value &each : factors)
      each = kept.at(summing.layout.getOffset(next++, 0));
    sum = arith::MulFOp::create(b, sum, joinVector(b, factors));
  }
}

/// A weight is from 0 to 1, so one addition rounds it to bf16. A NaN shows in the row's total.
Value OnlineSoftmax::narrow(Value weight) const {
  if (summing.instruction.factor == Factor::F16)
    return arith::TruncFOp::create(b, b.getF16Type(), weight);
  return ((Bits(b, weight) + 0x8000) >> 16).resize(16);
}

/// The words of the weights of the keys from `first` on, as the lhs of the second product.
Values OnlineSoftmax::toOperand(const HeldTile &weights, int64_t first) const {
  const TileLayout &layout = summing.operands[0];
  int64_t halves = weights.layout.countLanesAlong(1, workgroup.lanes) /
                   layout.countLanesAlong(1, workgroup.lanes);
  int64_t run = layout.getRun(1) / halves;
  Values words;
  for (int64_t i = 0; i < layout.countRegisters(); i += run * halves) {
    Values elements;
    for (int64_t k : llvm::seq(run))
      elements.push_back(
          narrow(weights.at(layout.getOffset(i, 0), first + layout.getOffset(i, 1) + k)));
    words.append(halves == 1 ? toWords(b, elements) : joinHalves(toWords(b, elements)));
  }
  return words;
}

/// On RDNA3, each half of a subgroup has half of the keys, and needs them all.
Values OnlineSoftmax::joinHalves(ValueRange own) const {
  int64_t distance = workgroup.lanes / 2;
  Value isUpper = (workgroup.thread % workgroup.lanes >= distance).get(b);
  Values words(2 * own.size());
  for (auto [i, word] : llvm::enumerate(own)) {
    Value other = workgroup.shuffle(word, distance);
    words[i] = arith::SelectOp::create(b, isUpper, other, word);
    words[i + own.size()] = arith::SelectOp::create(b, isUpper, word, other);
  }
  return words;
}

void OnlineSoftmax::finish(const State &state) const {
  Values factors;
  SmallVector<Term> isDivided;
  for (Value total : state.totals) {
    total =
        workgroup.reduce(scoring.layout, 1, total, [&](Value x, Value y) { return add(b, x, y); });
    isDivided.push_back(a.isDivided(total));
    factors.push_back(select(isDivided.back(), 1 / a.term(total), 0).get());
  }
  HeldTile sums = summing.unpack(state.sums)
                      .coalesced(workgroup, getStoredBits(getElementTypeOrSelf(a.op.getResult(0))),
                                 a.columns.limitRun(summing.layout.getExtent(1)));
  Points columns = a.columns.locate(firstColumn, sums.layout, workgroup.thread, 1);
  forEachInside(b, ownRows, [&](size_t row) {
    ownRows[row].enter(a.loops);
    forEachInside(b, columns, [&](size_t column) {
      columns[column].enter(a.loops);
      Term result = a.term(sums.values[row * columns.size() + column]) * a.term(factors[row]);
      // The sums of such a row may be NaN.
      a.storeResult(0,
                    (a.op.getZeroIfUndefined() ? select(isDivided[row], result, 0) : result).get());
    });
  });
}

} // namespace stepwell
