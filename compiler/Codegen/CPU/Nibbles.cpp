#include "compiler/Codegen/CPU/Nibbles.h"

#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {

constexpr int64_t kBits = 4;
/// The vectors of floats in a span.
constexpr int64_t kVectors = 4;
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

/// The scalar in every lane of `vector`, or null.
static Value findUniform(Value vector) {
  if (auto broadcast = vector.getDefiningOp<vector::BroadcastOp>())
    return isa<VectorType>(broadcast.getSourceType()) ? nullptr : broadcast.getSource();
  SplatElementsAttr splat;
  if (!matchPattern(vector, m_Constant(&splat)))
    return nullptr;
  OpBuilder builder(vector.getDefiningOp());
  return arith::ConstantOp::create(builder, vector.getLoc(), splat.getSplatValue<TypedAttr>());
}

std::pair<Value, Value> splitScale(Value vector) {
  if (auto product = vector.getDefiningOp<arith::MulFOp>())
    for (unsigned side : {1, 0})
      if (Value scale = findUniform(product->getOperand(side)))
        return {product->getOperand(1 - side), scale};
  return {vector, nullptr};
}

namespace {
/// (packed - knownZero - zero) * scale. The last two are scalars, and may be null.
struct Weights {
  Value packed;
  bool isSigned = false;
  float knownZero = 0;
  Value zero;
  Value scale;

  /// Its bits. With its top one flipped, a signed weight is an unsigned one that is 8 too large.
  Bits getUnsigned(Emitter &b, unsigned width) const {
    auto type = VectorType::get({getLength(packed) * kBits / width}, b.getIntegerType(width));
    return Bits(b, vector::BitCastOp::create(b, type, packed)) ^ (isSigned ? 0x88888888 : 0);
  }
  float getExcess() const { return knownZero + (isSigned ? 8.0F : 0.0F); }
  Value getZero(Emitter &b) const {
    return zero.getType().isInteger() ? arith::SIToFPOp::create(b, b.getF32Type(), zero) : zero;
  }
};
} // namespace

static std::optional<Weights> readWeights(const Factor &column, int64_t span) {
  Weights found;
  Value weights;
  std::tie(weights, found.scale) = splitScale(column.gather->read({0}, {0, span}, span));
  if (!getElementTypeOrSelf(weights).isF32())
    return std::nullopt;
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
  found.zero = findUniform(found.zero);
  if (found.zero &&
      (found.zero.getType().isF32() || getWidth(findNarrowest(found.zero).first) <= kMostZeroBits))
    return found;
  return std::nullopt;
}

/// The signed bytes of a span of `row`, and any scale. Null if it is not that.
static std::pair<Value, Value> readBytes(const Factor &row, int64_t span) {
  if (!row.gather || !row.gather->input->isAlongDepth || !row.gather->input->holdsVectors(span))
    return {};
  auto [floats, scale] = splitScale(row.gather->read({0}, {0, span}, span));
  auto [bytes, isSigned] = findNarrowest(floats);
  if (!getElementTypeOrSelf(floats).isF32() || !isSigned ||
      !getElementTypeOrSelf(bytes).isInteger(8))
    return {};
  return {bytes, scale};
}

std::optional<NibbleProduct> NibbleProduct::match(const Matmul &matmul,
                                                  const CpuInstruction &given) {
  Emitter &b = matmul.b;
  if (given.operand != Scalar::F32 || !matmul.rhs.gather ||
      countPerLine(matmul.rhs.origin) <= kCacheLineBytes)
    return std::nullopt;
  // Only reading shows what the operands are made of. These reads are in a loop that never runs,
  // and at its index, so that they find nothing that holds only in some places.
  Value zero = Index(0).get(b);
  auto never = scf::ForOp::create(b, zero, zero, Index(1).get(b));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(never.getBody());
  Index anywhere(b, never.getInductionVar());
  Matmul::Block block = matmul.getBlock(anywhere, {matmul.k, 1}, anywhere);
  block.lhs = block.lhs.from(0, anywhere);
  block.rhs = block.rhs.from(anywhere, anywhere);
  auto holdsWeights = [&](int64_t span) {
    return block.rhs.gather->input->holdsVectors(span) && readWeights(block.rhs, span);
  };
  // Wider vectors would span several of the usual groups of 32.
  const CpuInstruction &narrow = *findCpuInstruction("fma.f32");
  sw::TargetAttr target = getTarget(never);
  if (int64_t span = kVectors * narrow.lanes; narrow.isAvailableOn(target) && holdsWeights(span))
    return NibbleProduct{b, narrow, span,
                         kSmallBytesInstruction.isAvailableOn(target) &&
                             readBytes(block.lhs, span).first};
  if (int64_t span = kVectors * given.lanes; holdsWeights(span))
    return NibbleProduct{b, given, span};
  return std::nullopt;
}

static Value spreadNumber(Emitter &b, float number, int64_t lanes) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(VectorType::get({lanes}, b.getF32Type()), number));
}

/// Each lane sums four products.
static Value multiplyBytes(Emitter &b, Value row, Value weights) {
  int64_t lanes = kSmallBytesInstruction.lanes;
  Value sums = emitMma(b, kSmallBytesInstruction, row, weights,
                       zeroOf(b, VectorType::get({lanes}, b.getI32Type())));
  return arith::SIToFPOp::create(b, VectorType::get({lanes}, b.getF32Type()), sums);
}

void NibbleProduct::prepare(const Factor &row, Address copy) const {
  int64_t lanes = instruction.lanes;
  Values vectors;
  if (takesBytes) {
    // The even bytes and then the odd; their scale; and what a zero point of 1 would take off.
    auto [bytes, scale] = readBytes(row, span);
    bytes = concatenate(b, {slice(b, bytes, 0, span / 2, 2), slice(b, bytes, 1, span / 2, 2)});
    scale = scale ? repeat(b, scale, lanes) : spreadNumber(b, 1, lanes);
    Value sums = multiplyBytes(b, bytes, Bits(b, bytes).like(1));
    vectors = {vector::BitCastOp::create(b, cast<VectorType>(scale.getType()), bytes), scale,
               arith::MulFOp::create(b, sums, scale)};
  } else {
    Value all = loadVector(b, copy, span);
    for (int64_t first : llvm::seq(kVectors))
      vectors.push_back(slice(b, all, first, lanes, kVectors));
  }
  for (auto [i, vector] : llvm::enumerate(vectors))
    storeVector(b, vector, copy + Index(i) * lanes);
}

static Value sumWithFloats(Emitter &b, const CpuInstruction &instruction, ArrayRef<Value> row,
                           const Weights &weights) {
  Bits words = weights.getUnsigned(b, kVectors * kBits).resize(32) | 0xFFFF0000;
  Value sum;
  for (int64_t i : llvm::seq(kVectors)) {
    int64_t power = kMantissaBits - i * kBits;
    Bits kept = words & ((kExponentBias + power) << kMantissaBits | 15 << i * kBits);
    float excess = static_cast<float>(1 << power) + weights.getExcess();
    Value vector = arith::SubFOp::create(b, kept.as(b.getF32Type()),
                                         spreadNumber(b, excess, instruction.lanes));
    if (weights.zero)
      vector = arith::SubFOp::create(b, vector, repeat(b, weights.getZero(b), instruction.lanes));
    sum = sum ? emitMma(b, instruction, row[i], vector, sum)
              : arith::MulFOp::create(b, row[i], vector);
  }
  return sum;
}

static Value sumWithBytes(Emitter &b, const CpuInstruction &instruction, ArrayRef<Value> row,
                          const Weights &weights) {
  auto bytes = VectorType::get({getLength(weights.packed)}, b.getI8Type());
  Bits words = weights.getUnsigned(b, 32);
  Bits counts(b, concatenate(b, {words.like(0), words.like(kBits)}));
  Bits halves = Bits(b, concatenate(b, {words, words})) >> counts & 0x0F0F0F0F;
  Value products = multiplyBytes(b, vector::BitCastOp::create(b, bytes, row[0]),
                                 vector::BitCastOp::create(b, bytes, halves));
  Value point = spreadNumber(b, -weights.getExcess(), instruction.lanes);
  if (weights.zero)
    point = arith::SubFOp::create(b, point, repeat(b, weights.getZero(b), instruction.lanes));
  return emitMma(b, instruction, products, row[1], arith::MulFOp::create(b, point, row[2]));
}

Value NibbleProduct::accumulate(Address prepared, const Factor &column, Value sum) const {
  int64_t lanes = instruction.lanes;
  auto row = llvm::map_to_vector(
      llvm::seq(kVectors), [&](int64_t i) { return loadVector(b, prepared + i * lanes, lanes); });
  Weights weights = *readWeights(column, span);
  Value part = (takesBytes ? sumWithBytes : sumWithFloats)(b, instruction, row, weights);
  return weights.scale ? emitMma(b, instruction, repeat(b, weights.scale, lanes), part, sum)
                       : add(b, sum, part);
}

} // namespace stepwell
