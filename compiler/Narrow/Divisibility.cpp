#include "compiler/Narrow/Divisibility.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

constexpr int64_t kLargestFactor = 256;

int64_t Divisibility::findFactor(Value value) {
  if (int64_t known = factors.lookup(value))
    return known;
  int64_t factor = std::min(computeFactor(value), kLargestFactor);
  factors[value] = factor;
  return factor;
}

int64_t Divisibility::computeFactor(Value value) {
  auto common = [&](Value x, Value y) { return std::min(findFactor(x), findFactor(y)); };
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return int64_t{1} << llvm::countr_zero<uint64_t>(*constant | kLargestFactor);
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return common(loop.getLowerBound(), loop.getStep());
  if (!value.getDefiningOp())
    return 1;
  return TypeSwitch<Operation *, int64_t>(value.getDefiningOp())
      .Case<arith::AddIOp, arith::SubIOp, arith::RemUIOp, arith::RemSIOp, arith::MinSIOp,
            arith::MinUIOp, arith::MaxSIOp, arith::MaxUIOp>(
          [&](auto op) { return common(op.getLhs(), op.getRhs()); })
      .Case([&](arith::SelectOp op) { return common(op.getTrueValue(), op.getFalseValue()); })
      .Case([&](arith::MulIOp op) { return findFactor(op.getLhs()) * findFactor(op.getRhs()); })
      .Case([&](arith::AndIOp op) {
        return std::max(findFactor(op.getLhs()), findFactor(op.getRhs()));
      })
      .Case([&](arith::ShLIOp op) {
        return findFactor(op.getLhs())
               << std::clamp<int64_t>(getConstantIntValue(op.getRhs()).value_or(0), 0, 8);
      })
      .Default(int64_t{1});
}

} // namespace stepwell
