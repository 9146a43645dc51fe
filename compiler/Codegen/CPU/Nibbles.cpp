#include "compiler/Codegen/CPU/Nibbles.h"

#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {

constexpr int64_t kBits = 4;
constexpr int64_t kMantissaBits = 23;
constexpr int64_t kExponentBias = 127;
/// A zero point of up to this many bits is exact in f32, even added to a power.
constexpr int64_t kMostZeroBits = 16;

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

/// The narrowest integer that has the value of the signed integer or float `value`.
static std::pair<Value, bool> findNarrowest(Value value) {
  bool isSigned = true;
  while (isa_and_present<arith::ExtUIOp, arith::UIToFPOp>(value.getDefiningOp()) ||
         (isSigned && isa_and_present<arith::ExtSIOp, arith::SIToFPOp>(value.getDefiningOp()))) {
    isSigned = isa<arith::ExtSIOp, arith::SIToFPOp>(value.getDefiningOp());
    value = value.getDefiningOp()->getOperand(0);
  }
  return {value, isSigned};
}

std::optional<Nibbles> Nibbles::match(Value weights) {
  if (!getElementTypeOrSelf(weights).isF32())
    return std::nullopt;
  Nibbles found;
  if (auto cast = weights.getDefiningOp<arith::SIToFPOp>();
      cast && getWidth(cast.getIn()) > kMostZeroBits && cast.getIn().getDefiningOp<arith::SubIOp>())
    weights = cast.getIn();
  if (Operation *op = weights.getDefiningOp(); isa_and_present<arith::SubFOp, arith::SubIOp>(op)) {
    weights = op->getOperand(0);
    found.zero = op->getOperand(1);
  }
  std::tie(found.packed, found.isSigned) = findNarrowest(weights);
  if (!getElementTypeOrSelf(found.packed).isInteger(kBits))
    return std::nullopt;
  if (!found.zero)
    return found;

  APInt whole;
  APFloat number(0.0F);
  if (matchPattern(found.zero, m_ConstantInt(&whole)))
    number = APFloat(static_cast<float>(whole.signedRoundToDouble()));
  else if (!matchPattern(found.zero, m_ConstantFloat(&number)))
    number = APFloat::getNaN(number.getSemantics());
  if (number.isInteger() && llvm::ilogb(number) < kMostZeroBits) {
    found.knownZero = number.convertToFloat();
    found.zero = nullptr;
    return found;
  }
  auto broadcast = found.zero.getDefiningOp<vector::BroadcastOp>();
  if (!broadcast || isa<VectorType>(broadcast.getSourceType()))
    return std::nullopt;
  found.zero = broadcast.getSource();
  if (found.zero.getType().isF32() || getWidth(findNarrowest(found.zero).first) <= kMostZeroBits)
    return found;
  return std::nullopt;
}

Values Nibbles::unpack(Emitter &b) const {
  int64_t lanes = getLength(packed) / kVectors;
  Bits words(b, vector::BitCastOp::create(b, VectorType::get({lanes}, b.getI16Type()), packed));
  // With its top bit flipped, a signed weight is an unsigned one that is 8 too large.
  words = words.resize(32) ^ (isSigned ? 0xFFFF8888 : 0xFFFF0000);

  auto type = VectorType::get({lanes}, b.getF32Type());
  Value point =
      zero && zero.getType().isInteger() ? arith::SIToFPOp::create(b, b.getF32Type(), zero) : zero;
  Values vectors;
  for (int64_t place = 0; place < kVectors * kBits; place += kBits) {
    int64_t power = kMantissaBits - place;
    Bits kept = words & ((kExponentBias + power) << kMantissaBits | 15 << place);
    float excess = static_cast<float>((1 << power) + (isSigned ? 8 : 0)) + knownZero;
    Value weights =
        arith::SubFOp::create(b, kept.as(b.getF32Type()),
                              arith::ConstantOp::create(b, DenseElementsAttr::get(type, excess)));
    vectors.push_back(point ? arith::SubFOp::create(b, weights, repeat(b, point, lanes)) : weights);
  }
  return vectors;
}

void Nibbles::reorder(Emitter &b, Address address, int64_t count) {
  Value all = loadVector(b, address, count);
  int64_t lanes = count / kVectors;
  for (int64_t first : llvm::seq(kVectors))
    storeVector(b, slice(b, all, first, lanes, kVectors), address + first * lanes);
}

} // namespace stepwell
