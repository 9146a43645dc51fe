#include "compiler/Flow/Axes.h"

#include "compiler/Dialect/Sizes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

using Digits = Axes::Digits;
using Position = Axes::Position;
using Element = Axes::Element;

static RankedTensorType getType(Value tensor) { return cast<RankedTensorType>(tensor.getType()); }

static Digits concatenate(ArrayRef<Digits> position) {
  Digits all;
  for (const Digits &digits : position)
    all.append(digits);
  return all;
}

static Position merge(const Position &position, ArrayRef<ReassociationIndices> groups) {
  return Position(llvm::map_range(groups, [&](const ReassociationIndices &group) {
    return concatenate(ArrayRef(position).slice(group.front(), group.size()));
  }));
}

Digits Axes::add(Value tensor, unsigned dimension) {
  int64_t size = getType(tensor).getDimSize(dimension);
  if (size == 1)
    return {};
  axes.push_back({size, tensor, dimension});
  return {static_cast<unsigned>(axes.size() - 1)};
}

Digits Axes::refine(ArrayRef<unsigned> digits) const {
  Digits refined;
  for (unsigned axis : digits)
    refined.append(axes[axis].parts.empty() ? Digits{axis} : refine(axes[axis].parts));
  return refined;
}

Position Axes::refine(const Position &position) const {
  return Position(llvm::map_range(position, [&](const Digits &digits) { return refine(digits); }));
}

bool Axes::meets(const Position &position, ArrayRef<unsigned> digits) const {
  Digits all = refine(concatenate(position));
  return llvm::any_of(refine(digits), [&](unsigned axis) { return llvm::is_contained(all, axis); });
}

/// Shares out the axes of each dimension among a group of dimensions of `shape`. The first of
/// those that is not 1 takes what is left, so only it may be dynamic.
std::optional<Position> Axes::distribute(const Position &position,
                                         ArrayRef<ReassociationIndices> groups,
                                         ArrayRef<int64_t> shape, bool isKnownToDivide) {
  Position result(shape.size());
  for (auto [digits, group] : llvm::zip_equal(position, groups)) {
    Digits left = refine(digits);
    auto dimensions = llvm::filter_to_vector(group, [&](int64_t i) { return shape[i] != 1; });
    for (; dimensions.size() > 1; dimensions.pop_back()) {
      Digits &taken = result[dimensions.back()];
      for (int64_t needed = shape[dimensions.back()]; needed != 1;) {
        if (needed < 1 || left.empty())
          return std::nullopt;
        unsigned last = left.pop_back_val();
        Axis outer = axes[last];
        if (outer.size > 0 && needed % outer.size == 0) {
          taken.insert(taken.begin(), last);
          needed /= outer.size;
          continue;
        }
        bool isStatic = ShapedType::isStatic(outer.size);
        if (isStatic ? outer.size % needed != 0 : !isKnownToDivide || !left.empty())
          return std::nullopt;
        outer.size /= isStatic ? needed : 1;
        outer.divisor *= needed;
        auto first = static_cast<unsigned>(axes.size());
        axes[last].parts = {first, first + 1};
        axes.append({outer, {.size = std::exchange(needed, 1)}});
        left.push_back(first);
        taken.insert(taken.begin(), first + 1);
      }
    }
    if (!dimensions.empty())
      result[dimensions.front()] = left;
    else if (!left.empty())
      return std::nullopt;
  }
  return result;
}

Position Axes::pick(AffineMap map, const Position &loops) {
  return Position(llvm::map_range(map.getResults(), [&](AffineExpr index) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop ? loops[loop.getPosition()] : Digits();
  }));
}

std::optional<Element> Axes::project(OpOperand &operand, const Position &loops) {
  AffineMap map = cast<linalg::GenericOp>(operand.getOwner()).getMatchingIndexingMap(&operand);
  if (!isa<RankedTensorType>(operand.get().getType()) ||
      !map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return std::nullopt;
  for (auto [index, size] : llvm::zip_equal(map.getResults(), getType(operand.get()).getShape()))
    if (isa<AffineConstantExpr>(index) && size != 1)
      return std::nullopt;
  return Element{operand.get(), pick(map, loops)};
}

std::optional<Position> Axes::getLoops(const Element &element, const Digits *reduced) {
  auto op = element.tensor.getDefiningOp<linalg::GenericOp>();
  if (!op)
    return std::nullopt;
  OpOperand &destination = *op.getTiedOpOperand(cast<OpResult>(element.tensor));
  if (!project(destination, Position(op.getNumLoops())))
    return std::nullopt;
  AffineMap map = op.getMatchingIndexingMap(&destination);
  Position loops(op.getNumLoops());
  int64_t reductions = 0;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges())) {
    if (auto dimension = map.getResultPosition(getAffineDimExpr(loop, op.getContext())))
      loops[loop] = element.position[*dimension];
    else if (size != 1 && reductions++ == 0 && reduced)
      loops[loop] = *reduced;
  }
  if (reductions != (reduced && !reduced->empty() ? 1 : 0))
    return std::nullopt;
  return loops;
}

/// f64 is left out, since it would decide the type of an attention's arithmetic.
template <typename Cast>
static bool isCopy(Operation *op) {
  auto copy = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!copy || copy.getNumDpsInputs() != 1 || copy.getNumResults() != 1)
    return false;
  Block &body = *copy.getBody();
  Value yielded = body.back().getOperand(0);
  auto cast = yielded.getDefiningOp<Cast>();
  if (cast && !cast.getType().isF64() && !cast.getIn().getType().isF64() &&
      cast->getAttrs().empty())
    yielded = cast.getIn();
  return yielded == body.getArgument(0) && body.getOperations().size() == (cast ? 2 : 1);
}

/// The element at `position`, if there is one, of `tensor`.
static std::optional<Element> locate(Value tensor, std::optional<Position> position) {
  if (!position || getType(tensor).getEncoding())
    return std::nullopt;
  return Element{tensor, *position};
}

std::optional<Element> Axes::stepBack(const Element &element) {
  Operation *op = element.tensor.getDefiningOp();
  if (auto cast = dyn_cast_if_present<tensor::CastOp>(op))
    return locate(cast.getSource(), element.position);
  if (auto expand = dyn_cast_if_present<tensor::ExpandShapeOp>(op))
    return locate(expand.getSrc(), merge(element.position, expand.getReassociationIndices()));
  if (auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op))
    return locate(collapse.getSrc(),
                  distribute(element.position, collapse.getReassociationIndices(),
                             collapse.getSrcType().getShape(), /*isKnownToDivide=*/true));
  std::optional<Position> loops = isCopy<arith::ExtFOp>(op) ? getLoops(element) : std::nullopt;
  return loops ? project(op->getOpOperand(0), *loops) : std::nullopt;
}

std::optional<Element> Axes::stepForward(const Element &element, Operation *user) {
  if (auto cast = dyn_cast<tensor::CastOp>(user))
    return locate(cast, element.position);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(user))
    return locate(collapse, merge(element.position, collapse.getReassociationIndices()));
  // The check that its sizes divide comes too late to rely on.
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(user))
    return locate(expand, distribute(element.position, expand.getReassociationIndices(),
                                     expand.getResultType().getShape(), /*isKnownToDivide=*/false));
  if (!isCopy<arith::TruncFOp>(user) || user->getOperand(0) != element.tensor)
    return std::nullopt;
  SmallVector<AffineMap> maps = cast<linalg::GenericOp>(user).getIndexingMapsArray();
  if (!maps[0].isPermutation() || !maps[1].isPermutation())
    return std::nullopt;
  return locate(user->getResult(0),
                pick(maps[1].compose(inversePermutation(maps[0])), element.position));
}

SmallVector<AffineMap> Axes::getMaps(MLIRContext *context, ArrayRef<Position> positions) const {
  return compressUnusedDims(llvm::map_to_vector(positions, [&](const Position &position) {
    return AffineMap::getMultiDimMapWithTargets(axes.size(), refine(concatenate(position)),
                                                context);
  }));
}

SmallVector<OpFoldResult> Axes::getSizes(Emitter &b, const Position &position) const {
  return llvm::map_to_vector(refine(concatenate(position)), [&](unsigned number) -> OpFoldResult {
    const Axis &axis = axes[number];
    if (ShapedType::isStatic(axis.size))
      return b.getIndexAttr(axis.size);
    return (deriveSize(b, axis.tensor, axis.dimension) / axis.divisor).get(b);
  });
}

Value Axes::createEmpty(Emitter &b, const Position &position, Type element) const {
  return tensor::EmptyOp::create(b, getSizes(b, position), element);
}

namespace {
/// The two reshapes between a tensor and its spread form. The form between them has just the
/// dimensions that have axes.
struct Reshapes {
  explicit Reshapes(const Position &position) {
    int64_t count = 0;
    for (auto [dimension, digits] : llvm::enumerate(position)) {
      if (!digits.empty()) {
        llvm::append_range(toAxes.emplace_back(), llvm::seq<int64_t>(count, count + digits.size()));
        int64_t first = toUnits.empty() ? 0 : dimension;
        llvm::append_range(toUnits.emplace_back(), llvm::seq<int64_t>(first, dimension));
      }
      if (!toUnits.empty())
        toUnits.back().push_back(dimension);
      count += std::ssize(digits);
    }
  }

  SmallVector<ReassociationIndices> toUnits;
  SmallVector<ReassociationIndices> toAxes;
};
} // namespace

/// `between` with the dimensions of size 1 that `position` has.
static RankedTensorType addUnits(RankedTensorType between, const Position &position) {
  const int64_t *next = between.getShape().begin();
  return between.clone(llvm::map_to_vector(
      position, [&](const Digits &digits) { return digits.empty() ? 1 : *next++; }));
}

static Value expand(Emitter &b, Value tensor, RankedTensorType type,
                    ArrayRef<ReassociationIndices> groups, ArrayRef<OpFoldResult> sizes) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::ExpandShapeOp::create(b, type, tensor, groups, sizes);
}

static Value collapse(Emitter &b, Value tensor, ArrayRef<ReassociationIndices> groups) {
  if (std::ssize(groups) == getType(tensor).getRank())
    return tensor;
  return tensor::CollapseShapeOp::create(b, tensor, groups);
}

Value Axes::spread(Emitter &b, const Element &element) const {
  Position position = refine(element.position);
  Reshapes reshapes(position);
  SmallVector<OpFoldResult> sizes = getSizes(b, position);
  RankedTensorType type = getType(element.tensor).clone(decomposeMixedValues(sizes).first);
  RankedTensorType between = tensor::CollapseShapeOp::inferCollapsedType(type, reshapes.toAxes);
  Value tensor = b.createOrFold<tensor::CastOp>(addUnits(between, position), element.tensor);
  return expand(b, collapse(b, tensor, reshapes.toUnits), type, reshapes.toAxes, sizes);
}

Value Axes::gather(Emitter &b, Value tensor, const Position &given, Type type) const {
  Position position = refine(given);
  Reshapes reshapes(position);
  SmallVector<OpFoldResult> sizes;
  for (const Digits &digits : position) {
    Index size = 1;
    for (OpFoldResult part : getSizes(b, {digits}))
      size = size * Index(b, part);
    sizes.push_back(getAsOpFoldResult(size.get(b)));
  }
  tensor = collapse(b, tensor, reshapes.toAxes);
  tensor = expand(b, tensor, addUnits(getType(tensor), position), reshapes.toUnits, sizes);
  return b.createOrFold<tensor::CastOp>(type, tensor);
}

} // namespace stepwell
