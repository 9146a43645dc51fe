#include "compiler/Codegen/Common/Memory.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Schedule/Streams.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {

/// The size and the alignment of a store that goes past the caches: what `malloc` gives.
constexpr int64_t kStreamedBytes = 16;

Address viewFlat(Emitter &b, Value buffer, Index count) {
  auto type = MemRefType::get({ShapedType::kDynamic}, getElementTypeOrSelf(buffer));
  return {sw::ViewOp::create(b, type, buffer, 0, count.get(b)), 0};
}

static Value reverse(Emitter &b, Value vector) {
  int64_t count = getLength(vector);
  return count == 1 ? vector
                    : vector::ShuffleOp::create(b, vector, vector,
                                                llvm::to_vector(llvm::reverse(llvm::seq(count))));
}

static Value loadWithGaps(Emitter &b, Address from, int64_t stride, Lanes lanes) {
  int64_t count = lanes.count;
  if (lanes.mask) {
    auto sources = llvm::map_to_vector(
        llvm::seq(count * stride), [&](int64_t i) { return i % stride == 0 ? i / stride : count; });
    Value mask = vector::ShuffleOp::create(b, lanes.mask, zeroOf(b, lanes.mask.getType()), sources);
    return slice(b, loadLanes(b, from, count * stride, 1, mask), 0, count, stride);
  }
  // The last load is moved back to end with the last element.
  int64_t moved = (count - 1) * stride + 1 - count;
  Values pieces;
  for (int64_t start = 0; start < moved; start += count)
    pieces.push_back(loadVector(b, from + start, count));
  Value front = concatenate(b, pieces);
  auto sources = llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) {
    return lane * stride < getLength(front) ? lane * stride
                                            : getLength(front) + lane * stride - moved;
  });
  return vector::ShuffleOp::create(b, front, loadVector(b, from + moved, count), sources);
}

static Value getMask(Emitter &b, Lanes lanes) {
  return lanes.mask ? lanes.mask : createMask(b, lanes.count, 0, lanes.count);
}

Value loadAt(CoordinateMath &math, Emitter &b, Address base, const Coordinate &offset,
             Lanes lanes) {
  auto loadOne = [&](Address from) -> Value {
    return memref::LoadOp::create(b, from.buffer, from.offset.get(b));
  };
  auto type = VectorType::get({lanes.count}, base.getElementType());
  if (!offset.isLinear())
    return vector::GatherOp::create(b, type, base.buffer, base.offset.get(b),
                                    math.getLanes(offset, lanes.count), getMask(b, lanes),
                                    zeroOf(b, type));
  Address from = base + offset.getFirst();
  if (offset.isUniform() || lanes.count == 1)
    return loadOne(from);
  Index step = offset.getStep();
  if (step.is(-1))
    return reverse(b, loadLanes(b, from + (1 - lanes.count), lanes.count, 1,
                                lanes.mask ? reverse(b, lanes.mask) : nullptr));
  if (((step > 1) & (step <= kLongestDenseStride)).is(true))
    return loadWithGaps(b, from, *step.known(), lanes);
  if (step.is(1) || lanes.mask)
    return loadLanes(b, from, lanes.count, step, lanes.mask);
  // A size that may broadcast gives a stride that is not known, and is usually 1.
  Condition isContiguous = equal(step, 1);
  auto loadEach = [&] {
    Value vector = zeroOf(b, type);
    for (int64_t lane : llvm::seq(lanes.count))
      vector = vector::InsertOp::create(b, loadOne(from + step * lane), vector, lane);
    return Values{vector};
  };
  Value zeros = zeroOf(b, type);
  Values dense =
      emitIf(b, isContiguous, [&] { return Values{loadVector(b, from, lanes.count)}; }, zeros);
  return emitIf(b, ~isContiguous, loadEach, dense).front();
}

void storeAt(CoordinateMath &math, Emitter &b, Value value, Address base, const Coordinate &offset,
             Lanes lanes) {
  auto storeOne = [&](Value element, Address to) {
    memref::StoreOp::create(b, element, to.buffer, to.offset.get(b));
  };
  if (lanes.count == 1 && !isa<VectorType>(value.getType()))
    return storeOne(value, base + offset.getFirst());
  value = spread(b, value, lanes.count);
  if (!offset.isLinear()) {
    vector::ScatterOp::create(b, Type(), base.buffer, base.offset.get(b),
                              math.getLanes(offset, lanes.count), getMask(b, lanes), value);
    return;
  }
  Address to = base + offset.getFirst();
  if (offset.getStep().is(1) || lanes.mask)
    return storeLanes(b, value, to, offset.getStep(), lanes.mask);
  for (int64_t lane : llvm::seq(lanes.count))
    storeOne(vector::ExtractOp::create(b, value, lane), to + offset.getStep() * lane);
}

void storeInsertion(Emitter &b, tensor::InsertOp insert) {
  CoordinateMath math(b);
  SmallVector<Index> sizes = deriveSizes(b, insert);
  Position position(
      llvm::map_range(insert.getIndices(), [&](Value index) { return Index(b, index); }));
  storeAt(math, b, insert.getScalar(), viewFlat(b, getBuffer(insert), product(sizes)),
          math.flatten(position, sizes, 1), {});
}

void streamAt(CoordinateMath &math, Emitter &b, Value value, Address base, const Coordinate &offset,
              Lanes lanes, Condition isLarge) {
  auto store = [&] { storeAt(math, b, value, base, offset, lanes); };
  Type element = base.getElementType();
  int64_t bits = getStoredBits(element);
  bool isStoredAsItIs = !element.isIntOrFloat() || element.getIntOrFloatBitWidth() == bits;
  if (isLarge.is(false) || lanes.mask || !offset.isLinear() || !offset.getStep().is(1) ||
      bits < 8 || !isStoredAsItIs || lanes.count * bits % (8 * kStreamedBytes) != 0)
    return store();
  Address to = base + offset.getFirst();
  Index start(b, memref::ExtractAlignedPointerAsIndexOp::create(b, to.buffer).getResult());
  value = spread(b, value, lanes.count);
  auto stream = [&] {
    vector::StoreOp::create(b, value, to.buffer, to.offset.get(b), /*nontemporal=*/true,
                            llvm::Align(kStreamedBytes));
  };
  emitIf(b, isLarge & equal((start + to.offset * (bits / 8)) % kStreamedBytes, 0), stream, store);
}

Condition isBelow(Emitter &b, Index index, Index limit) {
  if (index.known())
    return (index >= 0) & (index < limit);
  Value value = index.get(b);
  return {b, b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, value, limit.get(b))};
}

Value maskBelow(CoordinateMath &math, Emitter &b, const Coordinate &index, Index limit,
                int64_t lanes) {
  Index step = index.getStep();
  if (!index.isLinear() || !(step > 0).is(true)) {
    Value indices = math.getLanes(index, lanes);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, indices,
                                 repeat(b, limit.get(b), lanes));
  }
  Index first = index.getFirst();
  auto countBelow = [&](Index bound) { return min(ceilDiv(max(bound - first, 0), step), lanes); };
  Index begin = countBelow(0);
  Index end = countBelow(limit);
  return begin.is(0) && end.is(lanes) ? nullptr : createMask(b, lanes, begin, end);
}

Value intersect(Emitter &b, Value outer, Value inner) {
  if (!outer || !inner)
    return outer ? outer : inner;
  return b.createOrFold<arith::SelectOp>(outer, inner, zeroOf(b, inner.getType()));
}

Condition isAnySet(Emitter &b, Value mask) {
  DenseIntElementsAttr known;
  if (matchPattern(mask, m_Constant(&known)))
    return llvm::is_contained(known.getValues<bool>(), true);
  return {b, vector::ReductionOp::create(b, vector::CombiningKind::OR, mask).getResult()};
}

} // namespace stepwell
