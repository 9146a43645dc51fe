#include "compiler/Dialect/Contraction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "llvm/ADT/TypeSwitch.h"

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

Operation *matchMultiplyAdd(linalg::LinalgOp op) {
  if (!op || op.getNumDpsInits() != 1 || op.getNumReductionLoops() == 0)
    return nullptr;
  Block &body = *op.getBlock();
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add))
    return nullptr;
  Value accumulator = body.getArguments().back();
  if (!llvm::is_contained(add->getOperands(), accumulator) ||
      !llvm::all_of(body, [](Operation &inner) { return isMemoryEffectFree(&inner); }))
    return nullptr;
  Operation *multiply = add->getOperand(add->getOperand(0) == accumulator).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(multiply) ? multiply : nullptr;
}

Value lookThroughReshapes(Value tensor) {
  while (isReshape(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

std::optional<Access::Move> Access::find(int64_t loop) const {
  for (auto [position, dimension] : llvm::enumerate(dimensions))
    for (Term term : dimension.terms)
      if (term.loop == loop)
        return Move{static_cast<int64_t>(position), term.step};
  return std::nullopt;
}

bool Access::hasWindow() const {
  return llvm::any_of(dimensions, [](const Dimension &each) { return each.terms.size() > 1; });
}

/// Adds `factor * expression` to the index of the last dimension. Fails if that is not linear, or
/// has a loop that `access` has already.
static bool addToIndex(Access &access, AffineExpr expression, int64_t factor) {
  Access::Dimension &dimension = access.dimensions.back();
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return !llvm::MulOverflow(factor, constant.getValue(), factor) &&
           !llvm::AddOverflow(dimension.start, factor, dimension.start);
  if (auto loop = dyn_cast<AffineDimExpr>(expression)) {
    if (access.find(loop.getPosition()))
      return false;
    dimension.terms.push_back({loop.getPosition(), factor});
    return true;
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
  if (expression.getKind() == AffineExprKind::Add)
    return addToIndex(access, binary.getLHS(), factor) &&
           addToIndex(access, binary.getRHS(), factor);
  auto constant = binary ? dyn_cast<AffineConstantExpr>(binary.getRHS()) : nullptr;
  return expression.getKind() == AffineExprKind::Mul && constant &&
         !llvm::MulOverflow(factor, constant.getValue(), factor) &&
         addToIndex(access, binary.getLHS(), factor);
}

static bool isBroadcast(Value tensor) {
  auto op = lookThroughReshapes(tensor).getDefiningOp<linalg::GenericOp>();
  return op && llvm::all_of(op.getDpsInputOperands(),
                            [&](OpOperand *input) { return op.getRank(input) < op.getNumLoops(); });
}

/// Moves `source` to the largest input of the elementwise `op` that defines it, if there is one.
static bool stepAbove(Source &source, linalg::GenericOp op) {
  AffineMap written = op.getIndexingMapMatchingResult(cast<OpResult>(source.tensor));
  auto size = [&](OpOperand *input) {
    return std::pair(op.getRank(input), !isBroadcast(input->get()));
  };
  OpOperand *largest = nullptr;
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.getRank(input) > 0 && op.getMatchingIndexingMap(input).isProjectedPermutation() &&
        (!largest || size(input) > size(largest)))
      largest = input;
  if (!largest || !written.isPermutation())
    return false;
  SmallVector<Access::Dimension> dimensions;
  for (AffineExpr loop : op.getMatchingIndexingMap(largest).getResults())
    dimensions.push_back(source.dimensions[*written.getResultPosition(loop)]);
  source.tensor = largest->get();
  source.dimensions = dimensions;
  return true;
}

static bool stepAbove(Source &source, tensor::PadOp op) {
  source.isPadded = true;
  source.tensor = op.getSource();
  for (auto [dimension, size] : llvm::zip_equal(source.dimensions, op.getSourceType().getShape())) {
    dimension.isWhole &= ShapedType::isStatic(size) && size == dimension.size;
    dimension.size = size;
  }
  return true;
}

static bool stepAbove(Source &source, tensor::ExtractSliceOp op) {
  if (source.slice || ShapedType::isDynamicShape(op.getStaticStrides()))
    return false;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<Access::Dimension> dimensions;
  const Access::Dimension *next = source.dimensions.begin();
  for (auto [i, size, stride] :
       llvm::enumerate(op.getSourceType().getShape(), op.getStaticStrides())) {
    Access::Dimension dimension = dropped[i] ? Access::Dimension{1} : *next++;
    dimension.isWhole &= ShapedType::isStatic(size) && size == dimension.size && stride == 1;
    dimension.size = size;
    if (llvm::MulOverflow(dimension.start, stride, dimension.start))
      return false;
    for (Access::Term &term : dimension.terms)
      if (llvm::MulOverflow(term.step, stride, term.step))
        return false;
    dimensions.push_back(dimension);
  }
  source.tensor = op.getSource();
  source.dimensions = dimensions;
  source.slice = op;
  return true;
}

/// The product of the sizes of `dimensions`, times `factor`. Empty if it is not known.
static std::optional<int64_t> countElements(ArrayRef<Access::Dimension> dimensions,
                                            int64_t factor = 1) {
  for (const Access::Dimension &dimension : dimensions)
    if (ShapedType::isDynamic(dimension.size) || llvm::MulOverflow(factor, dimension.size, factor))
      return std::nullopt;
  return factor;
}

/// Starts are left out: above a reshape, they only matter to prefetching.
static bool stepAbove(Source &source, tensor::ExpandShapeOp op) {
  SmallVector<Access::Dimension> dimensions;
  for (auto [group, size] : llvm::zip(op.getReassociationIndices(), op.getSrcType().getShape())) {
    Access::Dimension &merged = dimensions.emplace_back(Access::Dimension{size});
    ArrayRef parts = ArrayRef(source.dimensions).slice(group.front(), group.size());
    for (auto [i, part] : llvm::enumerate(parts)) {
      for (auto [loop, step] : part.terms) {
        std::optional<int64_t> scaled = countElements(parts.drop_front(i + 1), step);
        if (!scaled)
          return false;
        merged.terms.push_back({loop, *scaled});
      }
    }
  }
  source.tensor = op.getSrc();
  source.dimensions = dimensions;
  return true;
}

/// Only one that drops dimensions of size 1 leaves the indices linear.
static bool stepAbove(Source &source, tensor::CollapseShapeOp op) {
  SmallVector<Access::Dimension> dimensions(op.getSrcType().getRank(), {1});
  for (auto [group, dimension] : llvm::zip(op.getReassociationIndices(), source.dimensions)) {
    auto moving = llvm::filter_to_vector(
        group, [&](int64_t part) { return op.getSrcType().getDimSize(part) != 1; });
    if (moving.size() > 1)
      return false;
    dimensions[moving.empty() ? group.back() : moving.front()] = dimension;
  }
  source.tensor = op.getSrc();
  source.dimensions = dimensions;
  return true;
}

bool isInMemory(Value tensor) {
  Operation *root = lookThroughReshapes(tensor).getDefiningOp();
  return !root || isa<bufferization::ToTensorOp>(root);
}

static Source findSource(const Access &access) {
  // Before fusion, the ops above can be the whole program.
  constexpr int64_t kMostSteps = 16;
  Source source = {access};
  Type element = getElementTypeOrSelf(access.tensor);
  // An element of less than a byte has no address of its own.
  source.isPlain = !element.isIntOrFloat() || element.getIntOrFloatBitWidth() >= 8;
  for (int64_t step = 0; step < kMostSteps; ++step) {
    Operation *op = source.tensor.getDefiningOp();
    if (isInMemory(source.tensor) ||
        !TypeSwitch<Operation *, bool>(op)
             .Case<linalg::GenericOp, tensor::PadOp, tensor::ExtractSliceOp, tensor::ExpandShapeOp,
                   tensor::CollapseShapeOp>([&](auto above) { return stepAbove(source, above); })
             .Default(false))
      break;
    source.isPlain &= isa<tensor::ExtractSliceOp>(op);
  }
  source.isInMemory = isInMemory(source.tensor);
  source.isPlain &= source.isInMemory;
  return source;
}

bool isWidened(Value tensor) {
  tensor = lookThroughReshapes(tensor);
  auto type = cast<ShapedType>(tensor.getType());
  Access whole = {tensor, SmallVector<Access::Dimension>(type.getRank(), {ShapedType::kDynamic})};
  Type stored = getElementTypeOrSelf(findSource(whole).tensor);
  return stored.isIntOrFloat() && type.getElementType().isIntOrFloat() &&
         stored.getIntOrFloatBitWidth() < type.getElementTypeBitWidth();
}

std::optional<Contraction> Contraction::matchAny(Operation *op) {
  auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op);
  Operation *multiply = matchMultiplyAdd(linalgOp);
  if (!multiply || linalgOp.getNumDpsInputs() != 2 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return std::nullopt;

  Block &body = *linalgOp.getBlock();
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
  SmallVector<AffineMap> maps = linalgOp.getIndexingMapsArray();
  if (!maps[kOutput].isProjectedPermutation())
    return std::nullopt;
  for (auto [access, map, tensor] : llvm::zip_equal(result.accesses, maps, op->getOperands())) {
    access.tensor = tensor;
    for (auto [index, size] :
         llvm::zip_equal(map.getResults(), cast<ShapedType>(tensor.getType()).getShape())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      access.dimensions.push_back({.size = size, .isWhole = static_cast<bool>(loop)});
      if (!addToIndex(access, index, 1))
        return std::nullopt;
      if (loop && ShapedType::isStatic(size))
        result.loopSizes[loop.getPosition()] = size;
    }
  }
  for (auto [loop, iterator] : llvm::enumerate(linalgOp.getIteratorTypesArray()))
    if (result.isReduction(loop) != (iterator == utils::IteratorType::reduction))
      return std::nullopt;

  for (Access &access : result.accesses) {
    for (Access::Dimension &dimension : access.dimensions) {
      if (dimension.isWhole)
        dimension.size = result.loopSizes[dimension.terms.front().loop];
      else
        llvm::erase_if(dimension.terms,
                       [&](Access::Term term) { return result.loopSizes[term.loop] == 1; });
    }
  }
  result.sources = {findSource(result.accesses[0]), findSource(result.accesses[1]),
                    Source{result.accesses[kOutput]}};
  return result;
}

std::optional<Contraction> Contraction::match(Operation *op) {
  std::optional<Contraction> result = matchAny(op);
  if (!result)
    return std::nullopt;
  // Each pixel is copied once for each place in the window, which too few filters do not repay.
  constexpr int64_t kFewestFilters = 4;
  for (unsigned image : {0, 1}) {
    int64_t filters = result->getStaticSize(
        llvm::filter_to_vector(llvm::seq<int64_t>(result->op.getNumLoops()),
                               [&](int64_t loop) { return result->belongsTo(loop, 1 - image); }));
    if (result->accesses[image].hasWindow() && ShapedType::isStatic(filters) &&
        filters < kFewestFilters)
      return std::nullopt;
  }
  return result;
}

Type Contraction::getElementType(unsigned operand) const {
  return cast<ShapedType>(getOperand(operand).getType()).getElementType();
}

bool Contraction::indexes(int64_t loop, unsigned operand) const {
  return accesses[operand].find(loop).has_value();
}

bool Contraction::belongsTo(int64_t loop, unsigned input) const {
  return !isReduction(loop) && indexes(loop, input) && !indexes(loop, 1 - input);
}

int64_t Contraction::getStaticSize(ArrayRef<int64_t> loops) const {
  int64_t size = 1;
  for (int64_t loop : loops)
    if (ShapedType::isDynamic(loopSizes[loop]) || llvm::MulOverflow(size, loopSizes[loop], size))
      return ShapedType::kDynamic;
  return size;
}

bool Contraction::isContiguous(ArrayRef<int64_t> loops, unsigned operand) const {
  const Source &source = sources[operand];
  std::optional<Access::Move> move = loops.empty() ? std::nullopt : source.find(loops.back());
  return move && countElements(ArrayRef(source.dimensions).drop_front(move->dimension + 1),
                               move->step) == 1;
}

bool Contraction::isDirectlyInside(int64_t outer, int64_t inner, const Access &access) const {
  std::optional<Access::Move> slow = access.find(outer);
  std::optional<Access::Move> fast = access.find(inner);
  if (!slow || !fast)
    return !slow && !fast;
  if (slow->dimension > fast->dimension)
    return false;
  ArrayRef<Access::Dimension> inside =
      ArrayRef(access.dimensions).slice(slow->dimension + 1, fast->dimension - slow->dimension);
  if (access.dimensions[fast->dimension].isWhole)
    return countElements(inside.drop_back(), slow->step) == 1;
  int64_t span = 0;
  return ShapedType::isStatic(loopSizes[inner]) &&
         !llvm::MulOverflow(loopSizes[inner], fast->step, span) &&
         countElements(inside, slow->step) == span;
}

bool Contraction::isFlat(ArrayRef<int64_t> loops, unsigned operand) const {
  for (size_t i = 1; i < loops.size(); ++i)
    if (!isDirectlyInside(loops[i - 1], loops[i], sources[operand]))
      return false;
  return true;
}

SmallVector<Loops> Contraction::getGroups() const {
  SmallVector<Loops> groups;
  llvm::SmallDenseSet<int64_t> seen;
  auto joins = [&](int64_t outer, int64_t inner) {
    return llvm::all_of(llvm::seq(3U), [&](unsigned operand) {
      return indexes(outer, operand) == indexes(inner, operand) && isFlat({outer, inner}, operand);
    });
  };
  for (unsigned operand : {kOutput, 0U, 1U}) {
    for (const Access::Dimension &dimension : accesses[operand].dimensions) {
      for (auto [loop, step] : dimension.terms) {
        if (loopSizes[loop] == 1 || !seen.insert(loop).second)
          continue;
        if (groups.empty() || !joins(groups.back().back(), loop))
          groups.emplace_back();
        groups.back().push_back(loop);
      }
    }
  }
  return groups;
}

} // namespace stepwell
