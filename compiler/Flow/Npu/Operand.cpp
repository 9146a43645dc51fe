#include "compiler/Flow/Npu/Operand.h"

#include "compiler/Input/Build.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell {

Value reshape(Emitter &b, Value tensor, ArrayRef<int64_t> shape) {
  auto from = cast<RankedTensorType>(tensor.getType());
  if (from.getShape() == shape)
    return tensor;
  auto join = [](int64_t rank) {
    return SmallVector<ReassociationIndices>{llvm::to_vector<2>(llvm::seq(rank))};
  };
  RankedTensorType flat = from.clone(ArrayRef<int64_t>{from.getNumElements()});
  if (from.getRank() == 0)
    tensor = tensor::ExpandShapeOp::create(b, flat, tensor, ArrayRef<ReassociationIndices>());
  else if (from.getRank() > 1)
    tensor = tensor::CollapseShapeOp::create(b, flat, tensor, join(from.getRank()));
  if (shape.empty())
    return tensor::CollapseShapeOp::create(b, from.clone(shape), tensor,
                                           ArrayRef<ReassociationIndices>());
  if (shape.size() == 1)
    return tensor;
  return tensor::ExpandShapeOp::create(b, from.clone(shape), tensor, join(std::ssize(shape)));
}

static Value slice(Emitter &b, Value tensor, ArrayRef<int64_t> starts, ArrayRef<int64_t> sizes) {
  if (cast<ShapedType>(tensor.getType()).getShape() == sizes)
    return tensor;
  MLIRContext *context = b.getContext();
  return tensor::ExtractSliceOp::create(b, tensor, getAsIndexOpFoldResult(context, starts),
                                        getAsIndexOpFoldResult(context, sizes),
                                        SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1)));
}

/// Dimension i of the result is dimension `order[i]` of `tensor`, or a new one if there is none.
static Value permute(Emitter &b, Value tensor, ArrayRef<int64_t> order, ArrayRef<int64_t> shape,
                     Type element, bool isUnsigned) {
  SmallVector<AffineExpr> read(cast<ShapedType>(tensor.getType()).getRank());
  for (auto [loop, dimension] : llvm::enumerate(order))
    if (dimension < std::ssize(read))
      read[dimension] = b.getAffineDimExpr(loop);
  std::array maps = {AffineMap::get(order.size(), 0, read, b.getContext()),
                     b.getMultiDimIdentityMap(order.size())};
  Value empty = tensor::EmptyOp::create(b, shape, element);
  return build::generic(b, tensor, empty, maps, [&](ValueRange x) -> Values {
    return {convertScalarToDtype(b, b.getLoc(), x[0], element, isUnsigned)};
  })[0];
}

static int64_t getExtent(const Access::Dimension &dimension, ArrayRef<int64_t> loopSizes) {
  int64_t extent = 1;
  for (Access::Term term : dimension.terms)
    extent += (loopSizes[term.loop] - 1) * term.step;
  return extent;
}

HostOperand::HostOperand(Emitter &b, const Access &access, ArrayRef<int64_t> loopSizes)
    : Access(access), original(access.tensor), b(&b) {
  if (!isa<TensorType>(tensor.getType())) {
    Value empty = build::empty(b, {}, tensor.getType());
    tensor = linalg::FillOp::create(b, tensor, empty).getResult(0);
  }
  SmallVector<int64_t> starts;
  for (Dimension &dimension : dimensions) {
    llvm::erase_if(dimension.terms, [&](Term term) { return loopSizes[term.loop] == 1; });
    bool isRun = dimension.terms.size() == 1 && dimension.terms[0].step == 1;
    // A window may stop short of the end: strides pass over the rest.
    if (dimension.start != 0 || dimension.terms.empty() || isRun)
      dimension.size = getExtent(dimension, loopSizes);
    dimension.isWhole = isRun;
    starts.push_back(std::exchange(dimension.start, 0));
  }
  if (Value part = slice(b, tensor, starts, getShape()); std::exchange(tensor, part) != part)
    changes.push_back("cut to the part that is read");
  llvm::erase_if(dimensions, [](const Dimension &dimension) { return dimension.terms.empty(); });
}

SmallVector<int64_t> HostOperand::getShape() const {
  return llvm::map_to_vector(dimensions, std::mem_fn(&Dimension::size));
}

bool HostOperand::isWhole(int64_t loop) const {
  std::optional<Move> move = find(loop);
  return move && dimensions[move->dimension].isWhole;
}

bool HostOperand::endsWith(int64_t loop) const {
  return isWhole(loop) && find(loop)->dimension + 1 == std::ssize(dimensions);
}

bool HostOperand::areAdjacent(int64_t outer, int64_t inner) const {
  return isWhole(outer) && isWhole(inner) && find(outer)->dimension + 1 == find(inner)->dimension;
}

AffineMap HostOperand::getMap(int64_t loops) const {
  SmallVector<AffineExpr> indices;
  for (const Dimension &dimension : dimensions) {
    AffineExpr &index = indices.emplace_back(b->getAffineConstantExpr(0));
    for (Term term : dimension.terms)
      index = index + b->getAffineDimExpr(term.loop) * term.step;
  }
  return AffineMap::get(loops, 0, indices, b->getContext());
}

NpuOperand HostOperand::describe(int64_t loops) const {
  NpuOperand operand = {.element = getElementTypeOrSelf(tensor),
                        .strides = SmallVector<int64_t>(loops),
                        .inner = dimensions.back().terms.front().loop};
  for (auto [dimension, stride] : llvm::zip_equal(dimensions, computeStrides(getShape())))
    for (Term term : dimension.terms)
      operand.strides[term.loop] = term.step * stride;
  return operand;
}

void HostOperand::merge(int64_t outer, int64_t inner) {
  if (std::optional<Move> move = find(outer)) {
    dimensions[find(inner)->dimension].size *= dimensions[move->dimension].size;
    dimensions.erase(dimensions.begin() + move->dimension);
  }
}

void HostOperand::addDimension(int64_t loop, bool isLast) {
  dimensions.insert(isLast ? dimensions.end() : dimensions.begin(), {1, 0, {{loop, 1}}, true});
}

void HostOperand::renumber(ArrayRef<int64_t> newLoops) {
  for (Dimension &dimension : dimensions)
    for (Term &term : dimension.terms)
      term.loop = newLoops[term.loop];
}

/// Moves one of `dimensions` to their end, and gives the old position of each.
static SmallVector<int64_t> rotateToEnd(SmallVector<Access::Dimension> &dimensions, int64_t moved) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(dimensions)));
  std::rotate(order.begin() + moved, order.begin() + moved + 1, order.end());
  dimensions = applyPermutation(dimensions, order);
  return order;
}

void HostOperand::moveLast(int64_t loop, int64_t size) {
  if (endsWith(loop))
    return;
  Value source = reshape(*b, tensor, getShape());
  bool isNew = !find(loop);
  if (isNew)
    dimensions.push_back({size, 0, {{loop, 1}}, true});
  SmallVector<int64_t> order = rotateToEnd(dimensions, find(loop)->dimension);
  tensor = permute(*b, source, order, getShape(), getElementTypeOrSelf(tensor), false);
  changes.push_back(isNew ? "repeated" : "transposed");
}

void HostOperand::widen(Type element, bool isUnsigned) {
  if (getElementTypeOrSelf(tensor) == element)
    return;
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  tensor = permute(*b, tensor, llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape))), shape,
                   element, isUnsigned);
  changes.push_back("widened");
}

static std::string describePadding(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  auto spell = [](ArrayRef<int64_t> shape) {
    return llvm::join(llvm::map_range(shape, llvm::itostr), "x");
  };
  return "padded from " + spell(from) + " to " + spell(to);
}

void HostOperand::pad(ArrayRef<int64_t> loopSizes) {
  SmallVector<int64_t> before = getShape();
  for (Dimension &dimension : dimensions)
    dimension.size = std::max(dimension.size, getExtent(dimension, loopSizes));
  if (getShape() == before)
    return;
  Type element = getElementTypeOrSelf(tensor);
  Value zero = arith::ConstantOp::create(*b, b->getZeroAttr(element));
  tensor = tensor::createPadHighOp(RankedTensorType::get(getShape(), element),
                                   reshape(*b, tensor, before), zero, false, b->getLoc(), *b);
  changes.push_back(describePadding(before, getShape()) + " with zeros");
}

void HostOperand::growAsResult(int64_t lastLoop, ArrayRef<int64_t> loopSizes) {
  if (!endsWith(lastLoop)) {
    rotateToEnd(dimensions, find(lastLoop)->dimension);
    changes.push_back("transposed");
  }
  SmallVector<int64_t> before = getShape();
  for (Dimension &dimension : dimensions)
    dimension.size = getExtent(dimension, loopSizes);
  if (getShape() != before)
    changes.push_back(describePadding(before, getShape()));
}

Value HostOperand::restore(Value computed, const HostOperand &before) const {
  SmallVector<int64_t> order;
  SmallVector<int64_t> shape(dimensions.size());
  for (const Dimension &dimension : before.dimensions) {
    order.push_back(find(dimension.terms.front().loop)->dimension);
    shape[order.back()] = dimension.size;
  }
  computed = slice(*b, computed, SmallVector<int64_t>(shape.size()), shape);
  if (!isIdentityPermutation(order))
    computed = permute(*b, computed, order, before.getShape(), getElementTypeOrSelf(tensor), false);
  return reshape(*b, computed, cast<ShapedType>(tensor.getType()).getShape());
}

} // namespace stepwell
