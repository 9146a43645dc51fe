#include "compiler/Codegen/Compute/IndexSplitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {

IndexSplitter::IndexSplitter(Value workgroup, Value thread)
    : known{{workgroup, {true, true}}, {thread, {false, true}}} {}

IndexSplitter::Facts IndexSplitter::find(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  auto findForAll = [&](ValueRange values) {
    Facts all = {true, true};
    for (Facts each : llvm::map_range(values, [&](Value x) { return find(x); }))
      all = {all.isShared && each.isShared, all.isNatural && each.isNatural};
    return all;
  };
  Facts facts;
  Operation *op = value.getDefiningOp();
  if (std::optional<int64_t> constant = getConstantIntValue(value)) {
    facts = {true, *constant >= 0};
  } else if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
    facts = findForAll(Values{loop.getLowerBound(), loop.getStep()});
  } else if (isa_and_present<arith::AddIOp, arith::MulIOp, arith::MinSIOp, arith::SubIOp,
                             arith::DivUIOp, arith::RemUIOp>(op)) {
    facts = findForAll(op->getOperands());
    facts.isNatural =
        isa<arith::DivUIOp, arith::RemUIOp>(op) || (facts.isNatural && !isa<arith::SubIOp>(op));
  }
  return known[value] = facts;
}

IndexSplitter::Parts IndexSplitter::split(Emitter &b, Value index) {
  Facts facts = find(index);
  if (!facts.isNatural)
    return {0, {b, index}};
  if (facts.isShared)
    return {{b, index}, 0};
  if (auto sum = index.getDefiningOp<arith::AddIOp>()) {
    Parts x = split(b, sum.getLhs());
    Parts y = split(b, sum.getRhs());
    return {x.shared + y.shared, x.own + y.own};
  }
  if (auto product = index.getDefiningOp<arith::MulIOp>();
      product && find(product.getRhs()).isShared) {
    Parts x = split(b, product.getLhs());
    Index factor(b, product.getRhs());
    return {x.shared * factor, x.own * factor};
  }
  if (auto quotient = index.getDefiningOp<arith::DivUIOp>()) {
    int64_t divisor = getConstantIntValue(quotient.getRhs()).value_or(0);
    Parts x = split(b, quotient.getLhs());
    if (llvm::isPowerOf2_64(divisor) && divisor <= 256 &&
        divisibility.isMultiple(x.shared.get(b), divisor))
      return {x.shared / divisor, x.own / divisor};
  }
  return {0, {b, index}};
}

} // namespace stepwell
