#include "compiler/Codegen/Common/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

static VectorType getType(Value vector) { return cast<VectorType>(vector.getType()); }

int64_t getLength(Value vector) { return getType(vector).getNumElements(); }

Address select(Emitter &b, Condition condition, Address ifTrue, Address ifFalse) {
  if (condition.known())
    return condition.is(true) ? ifTrue : ifFalse;
  return {b.createOrFold<arith::SelectOp>(condition.get(b), ifTrue.buffer, ifFalse.buffer),
          select(condition, ifTrue.offset, ifFalse.offset)};
}

Address allocateScratch(Emitter &b, Type element, Index count) {
  return {
      memref::AllocOp::create(b, MemRefType::get({ShapedType::kDynamic}, element), count.get(b)),
      0};
}

Value loadVector(Emitter &b, Address from, int64_t count) {
  return vector::LoadOp::create(b, VectorType::get({count}, from.getElementType()), from.buffer,
                                from.offset.get(b));
}

void storeVector(Emitter &b, Value vector, Address to) {
  vector::StoreOp::create(b, vector, to.buffer, to.offset.get(b));
}

/// The vector 0, 1, 2, ...
template <typename Integer>
static Value countUp(Emitter &b, int64_t count) {
  auto type = VectorType::get({count}, b.getIntegerType(8 * sizeof(Integer)));
  return arith::ConstantOp::create(
      b, DenseIntElementsAttr::get(type, llvm::to_vector(llvm::seq<Integer>(count))));
}

static Value broadcastIndex(Emitter &b, Index index, Value like) {
  Value scalar = b.createOrFold<arith::IndexCastOp>(getType(like).getElementType(), index.get(b));
  return b.createOrFold<vector::BroadcastOp>(like.getType(), scalar);
}

Value createMask(Emitter &b, int64_t count, Index begin, Index end) {
  Value lanes = countUp<int32_t>(b, count);
  auto compare = [&](arith::CmpIPredicate predicate, Index bound) {
    return b.createOrFold<arith::CmpIOp>(predicate, lanes, broadcastIndex(b, bound, lanes));
  };
  Value fromBegin = compare(arith::CmpIPredicate::sge, begin);
  return b.createOrFold<arith::AndIOp>(fromBegin, compare(arith::CmpIPredicate::slt, end));
}

static Value getLaneOffsets(Emitter &b, int64_t count, Index stride) {
  Value lanes = countUp<int64_t>(b, count);
  return b.createOrFold<arith::MulIOp>(lanes, broadcastIndex(b, stride, lanes));
}

/// To a power of 2 of lanes. LLVM spells out any other masked access lane by lane.
static Value padWithZeros(Emitter &b, Value vector) {
  int64_t count = getLength(vector);
  if (llvm::isPowerOf2_64(count))
    return vector;
  return b.createOrFold<vector::ShuffleOp>(
      vector, zeroOf(b, vector.getType()),
      llvm::to_vector(llvm::seq<int64_t>(llvm::PowerOf2Ceil(count))));
}

Value loadLanes(Emitter &b, Address from, int64_t count, Index stride, Value mask) {
  if (stride.is(1) && !mask)
    return loadVector(b, from, count);
  auto type = VectorType::get({count}, from.getElementType());
  if (stride.is(1) && !llvm::isPowerOf2_64(count))
    return slice(b, loadLanes(b, from, llvm::PowerOf2Ceil(count), 1, padWithZeros(b, mask)), 0,
                 count);
  Value zeros = zeroOf(b, type);
  if (stride.is(1))
    return vector::MaskedLoadOp::create(b, type, from.buffer, from.offset.get(b), mask, zeros);
  return vector::GatherOp::create(b, type, from.buffer, from.offset.get(b),
                                  getLaneOffsets(b, count, stride),
                                  mask ? mask : createMask(b, count, 0, count), zeros);
}

void storeLanes(Emitter &b, Value vector, Address to, Index stride, Value mask) {
  int64_t count = getLength(vector);
  if (stride.is(1) && !mask)
    storeVector(b, vector, to);
  else if (stride.is(1))
    vector::MaskedStoreOp::create(b, to.buffer, to.offset.get(b), padWithZeros(b, mask),
                                  padWithZeros(b, vector));
  else
    vector::ScatterOp::create(b, Type(), to.buffer, to.offset.get(b),
                              getLaneOffsets(b, count, stride),
                              mask ? mask : createMask(b, count, 0, count), vector);
}

void prefetch(Emitter &b, Address address, Cache cache) {
  memref::PrefetchOp::create(b, address.buffer, address.offset.get(b), /*isWrite=*/false,
                             /*localityHint=*/cache == Cache::L1 ? 3 : 2, /*isDataCache=*/true);
}

Value zeroOf(Emitter &b, Type type) { return arith::ConstantOp::create(b, b.getZeroAttr(type)); }

Value add(Emitter &b, Value x, Value y) {
  if (isa<FloatType>(getElementTypeOrSelf(x)))
    return arith::AddFOp::create(b, x, y);
  return arith::AddIOp::create(b, x, y);
}

Value sumLanes(Emitter &b, Value vector) {
  for (int64_t half = getLength(vector) / 2; half > 0; half /= 2) {
    Value low = slice(b, vector, 0, half);
    vector = add(b, low, slice(b, vector, half, half));
  }
  return vector::ExtractOp::create(b, vector, 0);
}

Value widen(Emitter &b, Value value, Type element, bool isUnsigned) {
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  auto vectorType = dyn_cast<VectorType>(value.getType());
  Type to = vectorType ? vectorType.clone(element) : element;
  if (isa<FloatType>(from))
    return arith::ExtFOp::create(b, to, value);
  if (isa<FloatType>(element))
    return isUnsigned ? Value(arith::UIToFPOp::create(b, to, value))
                      : arith::SIToFPOp::create(b, to, value);
  return isUnsigned ? Value(arith::ExtUIOp::create(b, to, value))
                    : arith::ExtSIOp::create(b, to, value);
}

/// The same bits as elements of another type.
static Value reinterpret(Emitter &b, Value vector, Type element) {
  int64_t bits = getLength(vector) * getType(vector).getElementTypeBitWidth();
  return b.createOrFold<vector::BitCastOp>(
      VectorType::get({bits / element.getIntOrFloatBitWidth()}, element), vector);
}

Value repeat(Emitter &b, Value value, int64_t count) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return b.createOrFold<vector::BroadcastOp>(VectorType::get({count}, value.getType()), value);
  if (count == 1)
    return value;
  // As one scalar, it is a broadcasting load.
  Type whole = type.getNumElements() == 1
                   ? type.getElementType()
                   : b.getIntegerType(type.getNumElements() * type.getElementTypeBitWidth());
  Value scalar = vector::ExtractOp::create(b, reinterpret(b, value, whole), 0);
  return reinterpret(b, repeat(b, scalar, count), type.getElementType());
}

static Value shuffle(Emitter &b, Value x, Value y, int64_t count,
                     function_ref<int64_t(int64_t)> source) {
  return vector::ShuffleOp::create(b, x, y, llvm::map_to_vector(llvm::seq(count), source));
}

Value concatenate(Emitter &b, ArrayRef<Value> vectors) {
  Value result = vectors.front();
  for (Value next : vectors.drop_front())
    result = shuffle(b, result, next, getLength(result) + getLength(next), std::identity());
  return result;
}

Value slice(Emitter &b, Value vector, int64_t begin, int64_t count, int64_t stride) {
  if (count == getLength(vector))
    return vector;
  return shuffle(b, vector, vector, count, [&](int64_t i) { return begin + i * stride; });
}

Value interleave(Emitter &b, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors.front();
  int64_t run = std::ssize(vectors) / 2;
  Value first = interleave(b, vectors.take_front(run));
  Value second = interleave(b, vectors.drop_front(run));
  int64_t length = getLength(first);
  return shuffle(b, first, second, 2 * length,
                 [&](int64_t i) { return i / run % 2 * length + i / (2 * run) * run + i % run; });
}

Values transpose(Emitter &b, ArrayRef<Value> rows) {
  int64_t side = std::ssize(rows);
  Type element = getType(rows.front()).getElementType();
  int64_t group = getLength(rows.front()) / side;
  Type unit = group == 1 ? element : b.getIntegerType(group * element.getIntOrFloatBitWidth());
  Values square(llvm::map_range(rows, [&](Value row) { return reinterpret(b, row, unit); }));

  // Each round swaps one bit of the row number with that bit of the column number.
  for (int64_t bit = side / 2; bit > 0; bit /= 2) {
    for (int64_t row : llvm::seq(side)) {
      if (row & bit)
        continue;
      Value x = square[row];
      Value y = square[row + bit];
      square[row] = shuffle(b, x, y, side, [&](int64_t i) { return i & bit ? side + i - bit : i; });
      square[row + bit] =
          shuffle(b, x, y, side, [&](int64_t i) { return i & bit ? side + i : i + bit; });
    }
  }
  return Values(llvm::map_range(square, [&](Value row) { return reinterpret(b, row, element); }));
}

} // namespace stepwell
