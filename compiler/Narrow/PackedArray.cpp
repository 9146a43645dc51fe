#include "compiler/Narrow/PackedArray.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

using Formula = function_ref<int64_t(int64_t lane)>;

static int64_t countLanes(Value vector) { return cast<VectorType>(vector.getType()).getDimSize(0); }

static Bits tabulate(Emitter &b, int64_t count, unsigned width, Formula formula) {
  auto lanes =
      llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return APInt(width, formula(i)); });
  auto type = VectorType::get({count}, b.getIntegerType(width));
  return {b, arith::ConstantOp::create(b, DenseElementsAttr::get(type, lanes))};
}

static Bits pick(Emitter &b, Value x, Value y, int64_t count, Formula source) {
  return {b,
          b.createOrFold<vector::ShuffleOp>(x, y, llvm::map_to_vector(llvm::seq(count), source))};
}

static Bits spread(Emitter &b, Value scalar, int64_t count) {
  return {b,
          b.createOrFold<vector::BroadcastOp>(VectorType::get({count}, scalar.getType()), scalar)};
}

Value PackedArray::findByte(Index element) const {
  return b.createOrFold<arith::ShRSIOp>(element.get(b), Index(llvm::Log2_64(perByte)).get(b));
}

Bits PackedArray::findShift() const {
  Bits low(b, b.createOrFold<arith::IndexCastOp>(b.getI8Type(), position.get(b)));
  return (low & (perByte - 1)) * bits;
}

Bits PackedArray::loadScalar() const {
  return Bits(b, memref::LoadOp::create(b, bytes, findByte(position))) >> findShift();
}

void PackedArray::storeScalar(Bits value) const {
  Value index = findByte(position);
  Bits old(b, memref::LoadOp::create(b, bytes, index));
  Bits shift = findShift();
  // Not by xor, which would make the new bits depend on old ones that may never have been written.
  Bits mask = old.like((1 << bits) - 1) << shift;
  Bits merged = (old & (mask ^ 0xFF)) | ((value.resize(8) << shift) & mask);
  memref::StoreOp::create(b, merged, bytes, index);
}

Value PackedArray::loadBytes(int64_t count) const {
  int64_t length = llvm::divideCeilSigned(count, perByte);
  auto read = [&](Index element, int64_t size) -> Value {
    return vector::LoadOp::create(b, VectorType::get({size}, b.getI8Type()), bytes,
                                  findByte(element));
  };
  Value first = read(position, length);
  if (isAligned)
    return first;
  // The last element is in the next byte, or else that byte's place does not matter.
  Bits next =
      pick(b, first, read(position + (count - 1), 1), length, [](int64_t i) { return i + 1; });
  Bits pairs = Bits(b, first).resize(16) | next.resize(16) << 8;
  return (pairs >> spread(b, findShift().resize(16), length)).resize(8);
}

Bits PackedArray::load(int64_t count, int64_t laneBits) const {
  int64_t perWord = laneBits / bits;
  int64_t wordCount = llvm::divideCeilSigned(count, perWord);
  Value packed = loadBytes(count);
  packed = pick(b, packed, packed, wordCount * laneBits / 8,
                [&](int64_t i) { return i < countLanes(packed) ? i : 0; });
  Value words = vector::BitCastOp::create(
      b, VectorType::get({wordCount}, b.getIntegerType(laneBits)), packed);
  // Each lane gets its word, and moves its element to the top and then to the bottom. For an
  // extension with zeros, LLVM makes that one shift and a mask.
  Bits lanes = pick(b, words, words, count, [&](int64_t i) { return i / perWord; });
  Bits up =
      tabulate(b, count, laneBits, [&](int64_t i) { return laneBits - bits - i % perWord * bits; });
  return (lanes << up).shiftRightSigned(laneBits - bits);
}

void PackedArray::store(Bits values) const {
  int64_t count = countLanes(values);
  auto storeEach = [&] { scatter(values, nullptr, nullptr); };
  auto storeBytes = [&] {
    Bits wide = values.resize(8);
    auto everyNth = [&](int64_t first) {
      return pick(b, wide, wide, count / perByte, [&](int64_t i) { return first + i * perByte; });
    };
    Bits packed = everyNth(0);
    for (int64_t place = 1; place < perByte; ++place)
      packed = packed | everyNth(place) << place * bits;
    vector::StoreOp::create(b, packed, bytes, findByte(position));
  };
  if (count % perByte != 0)
    storeEach();
  else
    emitIf(b, isAligned ? true : equal(position % perByte, 0), storeBytes, storeEach);
}

Bits PackedArray::gather(Value offsets, Value mask) const {
  int64_t count = countLanes(mask);
  Bits places =
      spread(b, b.createOrFold<arith::IndexCastOp>(b.getI64Type(), position.get(b)), count);
  if (!offsets)
    offsets = tabulate(b, count, 64, std::identity());
  else if (Type wide = Value(places).getType(); getElementTypeOrSelf(offsets).isIndex())
    offsets = arith::IndexCastOp::create(b, wide, offsets);
  else if (offsets.getType() != wide)
    offsets = arith::ExtSIOp::create(b, wide, offsets);
  places = places + Bits(b, offsets);
  Bits shifts = (places.resize(8) & (perByte - 1)) * bits;
  Bits found(b, vector::GatherOp::create(
                    b, cast<VectorType>(Value(shifts).getType()), bytes, Index(0).get(b),
                    places.shiftRightSigned(llvm::Log2_64(perByte)), mask, shifts.like(0)));
  return found >> shifts;
}

void PackedArray::scatter(Bits values, Value offsets, Value mask) const {
  // A lane that is chosen at run time must be a whole byte.
  Bits wide = values.resize(8);
  Value flags = mask ? Value(Bits(b, mask).resize(8)) : Value();
  emitFor(b, 0, countLanes(values), 1, [&](Index lane) {
    auto at = [&](Value vector) -> Value {
      return vector::ExtractOp::create(b, vector, OpFoldResult(lane.get(b)));
    };
    emitIf(b, mask ? Condition(b, Value(Bits(b, at(flags)) > 0)) : true, [&] {
      Value offset = offsets ? at(offsets) : lane.get(b);
      if (!offset.getType().isIndex())
        offset = arith::IndexCastOp::create(b, b.getIndexType(), offset);
      PackedArray(b, bytes, bits, position + Index(b, offset), false).storeScalar({b, at(wide)});
    });
  });
}

} // namespace stepwell
