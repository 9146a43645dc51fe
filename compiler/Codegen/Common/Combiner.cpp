#include "compiler/Codegen/Common/Combiner.h"

#include "compiler/Codegen/Common/Body.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

Value Combiner::getNeutral() const {
  Type type = op->getResult(0).getType();
  if (auto real = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    APFloat value = isa<arith::AddFOp>(op)   ? APFloat::getZero(format, /*Negative=*/true)
                    : isa<arith::MulFOp>(op) ? APFloat::getOne(format)
                    : isa<arith::MaxNumFOp, arith::MinNumFOp>(op)
                        ? APFloat::getQNaN(format)
                        : APFloat::getInf(format, isa<arith::MaximumFOp>(op));
    return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
  }
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  APInt value = isa<arith::AndIOp, arith::MinUIOp>(op) ? APInt::getAllOnes(bits)
                : isa<arith::MaxSIOp>(op)              ? APInt::getSignedMinValue(bits)
                : isa<arith::MinSIOp>(op)              ? APInt::getSignedMaxValue(bits)
                                                       : APInt(bits, isa<arith::MulIOp>(op));
  return arith::ConstantOp::create(b, b.getIntegerAttr(type, value));
}

Value Combiner::combine(Value x, Value y) const {
  // Without the op's flags: a promise of no overflow, or no infinity, holds only for its own order.
  Operation *step = b.create(b.getLoc(), op->getName().getIdentifier(), {x, y}, x.getType());
  if (isa<arith::AddFOp>(step))
    allowFusedMultiplyAdd(step);
  return step->getResult(0);
}

// A maximum that keeps NaN and orders zeros takes x86 five dependent instructions. But the bits of
// floats order as signed integers where they are positive, and backwards where negative. So the
// greatest signed, the least unsigned and the greatest unsigned bits hold the maximum, the minimum
// and any NaN between them, for three independent instructions.

static bool isTrackedAsBits(Operation *op) {
  return isa<arith::MaximumFOp, arith::MinimumFOp>(op) &&
         op->getResult(0).getType().getIntOrFloatBitWidth() <= 32;
}

static Value reinterpret(Emitter &b, Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return b.createOrFold<arith::BitcastOp>(vector ? vector.clone(element) : element, value);
}

static Value toBits(Emitter &b, Value value) {
  return reinterpret(b, value,
                     b.getIntegerType(getElementTypeOrSelf(value).getIntOrFloatBitWidth()));
}

static Value combineBits(Emitter &b, size_t which, Value x, Value y) {
  if (which == 0)
    return arith::MaxSIOp::create(b, x, y);
  return which == 1 ? Value(arith::MinUIOp::create(b, x, y)) : arith::MaxUIOp::create(b, x, y);
}

Values Combiner::start(int64_t lanes) const {
  Value neutral = repeat(b, getNeutral(), lanes);
  return isTrackedAsBits(op) ? Values(3, toBits(b, neutral)) : Values{neutral};
}

void Combiner::add(MutableArrayRef<Value> state, Value value, Lanes lanes) const {
  Value neutral = repeat(b, getNeutral(), lanes.count);
  if (!isa<VectorType>(value.getType()))
    value = repeat(b, value, lanes.count);
  if (lanes.mask)
    value = arith::SelectOp::create(b, lanes.mask, value, neutral);
  if (int64_t count = getLength(state.front()); count != lanes.count)
    value = vector::ShuffleOp::create(
        b, value, neutral,
        llvm::map_to_vector(llvm::seq(count), [&](int64_t i) { return std::min(i, lanes.count); }));
  for (auto [which, part] : llvm::enumerate(state))
    part =
        isTrackedAsBits(op) ? combineBits(b, which, part, toBits(b, value)) : combine(part, value);
}

Value Combiner::finish(ArrayRef<Value> state) const {
  Value total;
  for (auto [which, part] : llvm::enumerate(state)) {
    Value vector = part;
    for (int64_t half = getLength(vector) / 2; half > 0; half /= 2) {
      Value low = slice(b, vector, 0, half);
      Value high = slice(b, vector, half, half);
      vector = isTrackedAsBits(op) ? combineBits(b, which, low, high) : combine(low, high);
    }
    Value scalar = vector::ExtractOp::create(b, vector, 0);
    if (isTrackedAsBits(op))
      scalar = reinterpret(b, scalar, op->getResult(0).getType());
    total = total ? combine(total, scalar) : scalar;
  }
  return total;
}

} // namespace stepwell
