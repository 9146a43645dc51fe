#include "compiler/Dialect/Contraction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

Widened lookThroughWidening(Value value) {
  Operation *cast = value.getDefiningOp();
  if (!isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp,
                       arith::UIToFPOp>(cast))
    return {value};

  Widened inner = lookThroughWidening(cast->getOperand(0));
  if (isa<arith::ExtUIOp, arith::UIToFPOp>(cast)) {
    // A sign extension that is then read as unsigned has changed the value.
    if (!inner.isUnsigned)
      inner.source = cast->getOperand(0);
    inner.isUnsigned = true;
  }
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(cast)) {
    auto result = dyn_cast<FloatType>(value.getType());
    if (!result || inner.source.getType().getIntOrFloatBitWidth() > result.getFPMantissaWidth())
      return {value};
  }
  return inner;
}

/// The multiplication, if `body` yields its last argument plus a product.
static Operation *matchMultiplyAdd(Block &body) {
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add))
    return nullptr;
  Value accumulator = body.getArguments().back();
  if (!llvm::is_contained(add->getOperands(), accumulator))
    return nullptr;
  Operation *multiply = add->getOperand(add->getOperand(0) == accumulator).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(multiply) ? multiply : nullptr;
}

std::optional<Contraction> Contraction::match(Operation *op) {
  auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
  if (!linalgOp || linalgOp.getNumDpsInputs() != 2 || linalgOp.getNumDpsInits() != 1 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>) ||
      linalgOp.getNumReductionLoops() == 0)
    return std::nullopt;

  Block &body = *linalgOp.getBlock();
  Operation *multiply = matchMultiplyAdd(body);
  if (!multiply || !llvm::all_of(body, [](Operation &inner) { return isMemoryEffectFree(&inner); }))
    return std::nullopt;
  std::array factors = {lookThroughWidening(multiply->getOperand(0)),
                        lookThroughWidening(multiply->getOperand(1))};
  if (factors[0].source != body.getArgument(0))
    std::swap(factors[0], factors[1]);
  if (factors[0].source != body.getArgument(0) || factors[1].source != body.getArgument(1))
    return std::nullopt;

  Contraction result;
  result.op = linalgOp;
  result.unsignedInputs = {factors[0].isUnsigned, factors[1].isUnsigned};
  result.loopSizes.assign(linalgOp.getNumLoops(), ShapedType::kDynamic);
  for (auto [operand, map] : llvm::enumerate(linalgOp.getIndexingMapsArray())) {
    if (!map.isProjectedPermutation())
      return std::nullopt;
    auto type = cast<ShapedType>(op->getOperand(operand).getType());
    for (auto [dimension, size] : llvm::enumerate(type.getShape())) {
      int64_t loop = map.getDimPosition(dimension);
      result.operandLoops[operand].push_back(loop);
      if (ShapedType::isStatic(size))
        result.loopSizes[loop] = size;
    }
  }
  for (auto [loop, iterator] : llvm::enumerate(linalgOp.getIteratorTypesArray()))
    if (result.isReduction(loop) != (iterator == utils::IteratorType::reduction))
      return std::nullopt;
  return result;
}

Type Contraction::getElementType(unsigned operand) const {
  return cast<ShapedType>(getOperand(operand).getType()).getElementType();
}

bool Contraction::indexes(int64_t loop, unsigned operand) const {
  return llvm::is_contained(operandLoops[operand], loop);
}

int64_t Contraction::getStaticSize(ArrayRef<int64_t> loops) const {
  int64_t size = 1;
  for (int64_t loop : loops)
    if (ShapedType::isDynamic(loopSizes[loop]) || llvm::MulOverflow(size, loopSizes[loop], size))
      return ShapedType::kDynamic;
  return size;
}

SmallVector<int64_t> Contraction::getLoopsThatMove(unsigned operand) const {
  return llvm::filter_to_vector(operandLoops[operand],
                                [&](int64_t loop) { return loopSizes[loop] != 1; });
}

bool Contraction::isContiguous(ArrayRef<int64_t> group, unsigned operand) const {
  SmallVector<int64_t> loops = getLoopsThatMove(operand);
  return !group.empty() && !loops.empty() && loops.back() == group.back();
}

SmallVector<Loops> Contraction::getGroups() const {
  std::array moving = {getLoopsThatMove(0), getLoopsThatMove(1), getLoopsThatMove(kOutput)};
  auto isDirectlyInside = [&](int64_t outer, int64_t inner) {
    return llvm::all_of(moving, [&](ArrayRef<int64_t> loops) {
      const int64_t *position = llvm::find(loops, inner);
      if (position == loops.end())
        return !llvm::is_contained(loops, outer);
      return position != loops.begin() && position[-1] == outer;
    });
  };

  SmallVector<Loops> groups;
  llvm::SmallDenseSet<int64_t> seen;
  for (int64_t loop : llvm::concat<int64_t>(moving[kOutput], moving[0], moving[1])) {
    if (!seen.insert(loop).second)
      continue;
    if (groups.empty() || !isDirectlyInside(groups.back().back(), loop))
      groups.emplace_back();
    groups.back().push_back(loop);
  }
  return groups;
}

} // namespace stepwell
