#include "simulator/Interpreter/AffineFunction.h"

namespace stepwell::sim {

static int64_t wrappingProduct(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * b);
}

static int64_t wrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
}

/// Adds `scale * expression` to `result`, or finds that it is not linear.
static void addTerms(AffineExpr expression, int64_t scale, unsigned dimensionCount,
                     AffineFunction::Result &result) {
  auto add = [&](int64_t &sum, int64_t term) { sum = wrappingSum(sum, term); };
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return add(result.constant, wrappingProduct(scale, constant.getValue()));
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return add(result.factors[dimension.getPosition()], scale);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return add(result.factors[dimensionCount + symbol.getPosition()], scale);
  auto binary = cast<AffineBinaryOpExpr>(expression);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (expression.getKind() == AffineExprKind::Add) {
    addTerms(binary.getLHS(), scale, dimensionCount, result);
    addTerms(binary.getRHS(), scale, dimensionCount, result);
  } else if (expression.getKind() == AffineExprKind::Mul && factor) {
    addTerms(binary.getLHS(), wrappingProduct(scale, factor.getValue()), dimensionCount, result);
  } else {
    result.isLinear = false;
  }
}

AffineFunction::AffineFunction(AffineMap map) : dimensionCount(map.getNumDims()) {
  for (AffineExpr expression : map.getResults()) {
    results.push_back({.expression = expression, .factors = Sizes(map.getNumInputs())});
    addTerms(expression, 1, dimensionCount, results.back());
  }
}

int64_t AffineFunction::evaluate(AffineExpr expression, ArrayRef<int64_t> operands) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return operands[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return operands[dimensionCount + symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  int64_t a = evaluate(binary.getLHS(), operands);
  int64_t b = evaluate(binary.getRHS(), operands);
  AffineExprKind kind = expression.getKind();
  if (kind == AffineExprKind::Add)
    return wrappingSum(a, b);
  if (kind == AffineExprKind::Mul)
    return wrappingProduct(a, b);
  if (b <= 0)
    illegal("an affine expression divides by " + Twine(b));
  return kind == AffineExprKind::Mod        ? llvm::mod(a, b)
         : kind == AffineExprKind::FloorDiv ? llvm::divideFloorSigned(a, b)
                                            : llvm::divideCeilSigned(a, b);
}

int64_t AffineFunction::evaluate(size_t result, ArrayRef<int64_t> operands) const {
  const Result &chosen = results[result];
  if (!chosen.isLinear)
    return evaluate(chosen.expression, operands);
  int64_t sum = chosen.constant;
  for (size_t i = 0; i < chosen.factors.size(); ++i)
    sum = wrappingSum(sum, wrappingProduct(chosen.factors[i], operands[i]));
  return sum;
}

Sizes AffineFunction::operator()(ArrayRef<int64_t> operands) const {
  Sizes values;
  for (size_t i = 0; i < results.size(); ++i)
    values.push_back(evaluate(i, operands));
  return values;
}

bool AffineFunction::isLinear() const {
  return llvm::all_of(results, [](const Result &result) { return result.isLinear; });
}

} // namespace stepwell::sim
