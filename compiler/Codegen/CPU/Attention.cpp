// Flattens an attention's loops to axes, and chooses its loop nest.

#include "compiler/Codegen/CPU/Attention.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

namespace stepwell {

using Role = sw::AttentionOp::Role;

Index AttentionAxis::getOffset(unsigned operand, Index position) const {
  SmallVector<Index> sizes =
      llvm::map_to_vector(groups, [](const Group &group) { return max(group.size, 1); });
  Index offset = 0;
  for (auto [group, coordinate] : llvm::zip_equal(groups, delinearize(position, sizes)))
    offset = offset + coordinate * group.strides[operand];
  return offset;
}

void AttentionAxis::forEachRun(Emitter &b, function_ref<void(Index)> body) const {
  if (groups.size() == 1)
    return body(0);
  emitFor(b, 0, size, max(getRunLength(), 1), body);
}

AttentionAxis Attention::createAxis(SmallVector<unsigned> loops) const {
  // The loops inside `loop` in `map`, innermost first, but for those of size 1.
  auto getInner = [&](AffineMap map, unsigned loop) {
    SmallVector<unsigned> inner;
    for (unsigned i = map.getNumResults(); map.getDimPosition(--i) != loop;)
      if (!loopSizes[map.getDimPosition(i)].is(1))
        inner.push_back(map.getDimPosition(i));
    return inner;
  };
  auto getStride = [&](AffineMap map, unsigned loop) {
    if (!map.isFunctionOfDim(loop))
      return Index(0);
    return product(
        llvm::map_to_vector(getInner(map, loop), [&](unsigned i) { return loopSizes[i]; }));
  };
  auto areAdjacent = [&](unsigned outer, unsigned inner) {
    return llvm::all_of(maps, [&](AffineMap map) {
      if (!map.isFunctionOfDim(outer))
        return !map.isFunctionOfDim(inner);
      SmallVector<unsigned> after = getInner(map, outer);
      return !after.empty() && after.back() == inner;
    });
  };

  AttentionAxis axis = {.loops = loops, .size = 1};
  for (auto [i, loop] : llvm::enumerate(loops)) {
    if (i == 0 || !areAdjacent(loops[i - 1], loop))
      axis.groups.push_back({.size = 1});
    AttentionAxis::Group &group = axis.groups.back();
    group.size = group.size * loopSizes[loop];
    group.strides = llvm::map_to_vector(maps, [&](AffineMap map) { return getStride(map, loop); });
    axis.size = axis.size * loopSizes[loop];
  }
  if (loops.empty())
    axis.groups.push_back({1, SmallVector<Index>(maps.size(), 0)});
  return axis;
}

Attention::Attention(Emitter &b, sw::AttentionOp op, const CpuInstruction &instruction)
    : b(b), op(op), instruction(instruction), lanes(instruction.lanes),
      type(op.getArithmeticType()), output(op.getOutputNumber()), maps(op.getIndexingMapsArray()) {
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges())) {
    auto [tensor, dimension] = op.getLoopSource(loop);
    loopSizes.push_back(ShapedType::isStatic(size) ? size
                                                   : sizeOf(b, getBuffer(tensor), dimension));
  }
  for (auto [operand, map] : llvm::zip_equal(op.getOperands(), maps)) {
    Address &origin = origins.emplace_back();
    if (!isa<TensorType>(operand.getType()))
      continue;
    // A vector of i1 is packed in bits, and a buffer of it is not.
    Type element = getElementTypeOrSelf(operand);
    auto flat =
        MemRefType::get({ShapedType::kDynamic}, element.isInteger() ? b.getI8Type() : element);
    Index count = 1;
    for (unsigned dimension : llvm::seq(map.getNumResults()))
      count = count * loopSizes[map.getDimPosition(dimension)];
    origin.buffer = sw::ViewOp::create(b, flat, getBuffer(operand), 0, count.get(b));
  }

  // A role's loops nest as they do in the first of these operands that has them.
  SmallVector<Role> roles = op.getRoles();
  auto getAxis = [&](Role role) {
    SetVector<unsigned> loops;
    for (unsigned operand :
         std::array<unsigned, 5>{op.kKey, op.kValue, output, op.kQuery, output - 1})
      for (unsigned dimension : llvm::seq(maps[operand].getNumResults()))
        if (unsigned loop = maps[operand].getDimPosition(dimension);
            roles[loop] == role && !loopSizes[loop].is(1))
          loops.insert(loop);
    return createAxis(llvm::to_vector(loops));
  };
  batches = getAxis(Role::Batch);
  rows = getAxis(Role::Row);
  columns = getAxis(Role::Column);
  depth = getAxis(Role::Depth);
  keys = getAxis(Role::Key);
  point = createAxis({});
  factor = b.createOrFold<arith::MulFOp>(
      convert(op.getScale(), type),
      arith::ConstantOp::create(b, b.getFloatAttr(type, std::numbers::log2e)));
}

Address Attention::getBatch(unsigned operand, Index batch) const {
  return origins[operand] + batches.getOffset(operand, batch);
}

Address Attention::getRow(unsigned operand, const RowGroup &group, Index row) const {
  return getBatch(operand, group.batch) +
         rows.getOffset(operand, min(group.first + row, max(rows.size - 1, 0)));
}

Index Attention::countUsefulWorkers(Index workers) const {
  // Reading a key takes about as long as using it for this many rows.
  constexpr int64_t kRowsPerRead = 6;
  // Multiplications that take several times as long as handing work to a thread.
  constexpr int64_t kLeastWork = 128 << 10;
  // Capped so that the product cannot overflow.
  auto capped = [](Index size) { return min(size, 1 << 30); };
  return clamp(workers, 1,
               max(capped(batches.size * (rows.size + kRowsPerRead)) *
                       capped(keys.size * (depth.size + columns.size)) / kLeastWork,
                   1));
}

void Attention::forEachKeyBlock(int64_t longest, function_ref<void(const KeyRange &)> body) const {
  Index length = keys.getRunLength();
  keys.forEachRun(b, [&](Index run) {
    emitFor(b, 0, length, longest, [&](Index key) {
      Index first = run + key;
      body({first, min(length - key, longest)});
    });
  });
}

Values Attention::forEachVector(const AttentionAxis &axis, Index count, bool isContiguous,
                                ValueRange initial,
                                function_ref<Values(Index, int64_t, ValueRange)> body) const {
  auto cover = [&](Index begin, Index end, int64_t length, ValueRange values) {
    return emitFor(b, begin, end, length, values,
                   [&](Index i, ValueRange before) { return body(i, length, before); });
  };
  // Runs are only ever cut between vectors.
  if (isContiguous && (axis.getRunLength() % lanes).is(0))
    return cover(0, count, lanes, initial);
  Index whole = isContiguous ? roundDown(count, lanes) : 0;
  return cover(whole, count, 1, cover(0, whole, lanes, initial));
}

void Attention::forEachVector(const AttentionAxis &axis, Index count, bool isContiguous,
                              function_ref<void(Index, int64_t)> body) const {
  forEachVector(axis, count, isContiguous, {}, [&](Index i, int64_t length, ValueRange) {
    body(i, length);
    return Values();
  });
}

Value Attention::read(Address from, int64_t count) const {
  return convert(loadVector(b, from, count), type);
}

Value Attention::convert(Value value, Type to) const {
  Type from = getElementTypeOrSelf(value);
  if (from.isInteger() || from.getIntOrFloatBitWidth() <= to.getIntOrFloatBitWidth())
    return widen(b, value, to, /*isUnsigned=*/true);
  auto vector = dyn_cast<VectorType>(value.getType());
  return arith::TruncFOp::create(b, vector ? vector.clone(to) : to, value);
}

Value Attention::constant(double value, int64_t count) const {
  return repeat(b, arith::ConstantOp::create(b, b.getFloatAttr(type, value)), count);
}

Value Attention::scaleQuery(Value query) const {
  return arith::MulFOp::create(b, query, repeat(b, factor, getLength(query)));
}

void Attention::fill(const Strips &strips, Index length, double value) const {
  emitFor(b, 0, length, 1, [&](Index i) {
    for (int64_t strip : llvm::seq(strips.count))
      storeVector(b, constant(value, lanes), strips.at(strip, i));
  });
}

void expandAttention(sw::AttentionOp op, sw::AttentionScheduleAttr schedule) {
  Emitter b(op.getLoc(), op);
  Attention attention(b, op, *findCpuInstruction(schedule.getInstruction()));
  emitIf(b, attention.batches.size * attention.rows.size > 0, [&] {
    emitIf(
        b, attention.rows.size <= schedule.getMostRowsInPlace(),
        [&] { emitFewRows(attention, schedule.getInPlaceRows()); },
        [&] {
          emitPanels(attention, {schedule.getTile()[0], schedule.getTile()[1]}, schedule.getKeys());
        });
  });
}

} // namespace stepwell
