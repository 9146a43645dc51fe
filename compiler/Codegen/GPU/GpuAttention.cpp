#include "compiler/Codegen/GPU/GpuAttention.h"

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Schedule/Gpu.h"

#include <numbers>

namespace stepwell {

static SmallVector<Index> getLoopSizes(Evaluator &evaluator, sw::AttentionOp op) {
  return SmallVector<Index>(llvm::map_range(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
    auto [tensor, dimension] = op.getLoopSource(loop);
    return evaluator.getSizes(tensor)[dimension];
  }));
}

GpuAttention::GpuAttention(Evaluator &evaluator, sw::AttentionOp op)
    : evaluator(evaluator), b(evaluator.b), op(op), type(op.getArithmeticType()),
      maps(op.getIndexingMapsArray()), sizes(getLoopSizes(evaluator, op)), loops(op.getNumLoops()),
      batches(flatten(Role::Batch)), rows(flatten(Role::Row)), columns(flatten(Role::Column)),
      depth(flatten(Role::Depth)), keys(flatten(Role::Key)), terms(op) {}

FlatLoops GpuAttention::flatten(Role role) { return {evaluator.math, listLoops(op, role), sizes}; }

Term GpuAttention::term(Value value) {
  terms.restoreInsertionPoint(b.saveInsertionPoint());
  return {terms, value};
}

Value GpuAttention::constant(double number) {
  return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
}

Term GpuAttention::getFactor() { return term(op.getScale()).to(type) * std::numbers::log2e; }

Term GpuAttention::isDivided(Value total) {
  return op.getZeroIfUndefined() ? term(total) > 0 : term((keys.size > 0).get(b));
}

Position GpuAttention::getPosition(unsigned operand) const {
  return Position(llvm::map_range(llvm::seq(maps[operand].getNumResults()), [&](unsigned i) {
    return loops[maps[operand].getDimPosition(i)];
  }));
}

Value GpuAttention::read(unsigned operand) {
  return evaluator.evaluate(op->getOperand(operand), getPosition(operand), {});
}

Value GpuAttention::read(unsigned operand, const Point &x, const Point &y) {
  x.enter(loops);
  y.enter(loops);
  return read(operand);
}

void GpuAttention::storeResult(unsigned result, Value value) {
  Value tensor = op.getResult(result);
  evaluator.store(tensor, getPosition(op.getOutputNumber() + result),
                  term(value).to(getElementTypeOrSelf(tensor)).get(), {});
}

Value GpuAttention::applyRegion(Value score) {
  if (op.getRegion().empty())
    return score;
  Block &block = op.getRegion().front();
  Values arguments = {term(score).to(block.getArgument(0).getType()).get()};
  for (auto [role, coordinate] : llvm::zip_equal(op.getRoles(), loops))
    arguments.push_back(
        (role == Role::Column || role == Role::Depth ? 0 : coordinate.getFirst()).get(b));
  arguments.truncate(block.getNumArguments());
  return term(runScalarBody(evaluator, block, arguments).front()).to(type).get();
}

Value GpuAttention::applyMask(Value score) {
  if (!op.getMask())
    return score;
  Term mask = term(read(op.kMask));
  if (!mask.isFloat())
    return select(mask, term(score), kMinusInfinity).get();
  mask = mask.to(type);
  double lowest = -APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
  Term scaled = atLeast(mask * std::numbers::log2e, lowest);
  return (term(score) + select(mask == kMinusInfinity, mask, scaled)).get();
}

} // namespace stepwell
