#include "compiler/Flow/Channels.h"

#include "compiler/Constants/Data.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"

namespace stepwell {

/// Fewer channels would leave most of a vector empty.
constexpr int64_t kFewestChannels = 8;
/// In cycles, as measured with AVX2: what one multiply-add gains in a dense and in a depthwise
/// convolution, and what one element costs to transpose.
constexpr double kDenseGain = 0.004;
constexpr double kDepthwiseGain = 0.06;
constexpr double kTransposeCost = 0.8;

ElementsAttr findKnownData(Value tensor) {
  ElementsAttr data = getConstantData(lookThroughReshapes(tensor));
  return data && !isLate(data) ? data : nullptr;
}

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

/// Dynamic sizes count as 1: those of connected tensors are mostly the same ones.
static double countElements(ArrayRef<int64_t> sizes) {
  double count = 1;
  for (int64_t size : sizes)
    count *= ShapedType::isDynamic(size) ? 1 : static_cast<double>(size);
  return count;
}

std::optional<Channels> findAcrossReshape(Operation *op, Value tensor, Channels channels) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  auto collapse = dyn_cast<tensor::CollapseShapeOp>(op);
  if (!expand && !collapse)
    return std::nullopt;
  bool isExpanded = (tensor == op->getResult(0)) == static_cast<bool>(expand);
  for (auto [i, group] : llvm::enumerate(expand ? expand.getReassociationIndices()
                                                : collapse.getReassociationIndices())) {
    Channels whole = {static_cast<int64_t>(i), 1};
    Channels parts = {group.front(), std::ssize(group)};
    if (channels == (isExpanded ? parts : whole))
      return isExpanded ? whole : parts;
  }
  return std::nullopt;
}

namespace {

struct Convolution {
  static std::optional<Convolution> match(Operation *op);

  unsigned filter;
  /// The loops along the channels of the image and of the result. A depthwise one has one for both,
  /// and a grouped one has that and then one for each.
  Loops inner;
  Loops outer;
};

/// Tensors and ops that must change together to be worth it.
class Island {
public:
  explicit Island(DenseSet<Operation *> &visited) : visited(visited) {}

  void grow(Operation *seed) {
    addConvolution(seed, *Convolution::match(seed));
    // The list grows.
    for (size_t i = 0; i < moved.size(); ++i) { // NOLINT(modernize-loop-convert)
      auto [tensor, channels] = moved.begin()[i];
      if (Operation *producer = tensor.getDefiningOp())
        visit(producer, tensor, channels);
      for (Operation *user : tensor.getUsers())
        visit(user, tensor, channels);
    }
  }

  bool isWorthMoving() const {
    auto isInside = [&](Operation *op) {
      return ops.contains(op) || isa_and_present<tensor::DimOp>(op);
    };
    double cost = 0;
    for (Value tensor : llvm::make_first_range(moved))
      if (!isInside(tensor.getDefiningOp()) || !llvm::all_of(tensor.getUsers(), isInside))
        cost += findKnownData(tensor) ? 0 : kTransposeCost * countElements(getShape(tensor));
    return gain > cost;
  }

  llvm::MapVector<Value, Channels> moved;
  DenseSet<Operation *> ops;

private:
  void addTensor(Value tensor, Channels channels) {
    auto type = cast<RankedTensorType>(tensor.getType());
    auto isOne = [](int64_t size) { return size == 1; };
    ArrayRef<int64_t> shape = type.getShape().drop_front(channels.first);
    bool isInnermost = llvm::all_of(shape.drop_front(channels.count), isOne) ||
                       llvm::all_of(shape.take_front(channels.count), isOne);
    // Ops that have nothing else in common share these, and they can be made in any layout.
    bool isBlank = isa_and_present<tensor::EmptyOp, linalg::FillOp>(tensor.getDefiningOp()) ||
                   isa_and_present<SplatElementsAttr>(findKnownData(tensor));
    if (!isInnermost && !isBlank && !type.getEncoding() &&
        getStoredBits(type.getElementType()) >= 8)
      moved.insert({tensor, channels});
  }

  void addOperand(linalg::GenericOp op, OpOperand &operand, ArrayRef<int64_t> loops) {
    auto wanted = llvm::map_to_vector(
        loops, [&](int64_t loop) { return getAffineDimExpr(loop, op.getContext()); });
    ArrayRef<AffineExpr> indices = op.getMatchingIndexingMap(&operand).getResults();
    auto found = std::ranges::search(indices, wanted);
    if (found.empty())
      return;
    Channels channels = {found.begin() - indices.begin(), std::ssize(loops)};
    if (op.isDpsInit(&operand))
      addTensor(op.getTiedOpResult(&operand), channels);
    if (op.payloadUsesValueFromOperand(&operand))
      addTensor(operand.get(), channels);
  }

  bool admit(Operation *op) { return visited.insert(op).second && ops.insert(op).second; }

  void addConvolution(Operation *operation, const Convolution &convolution) {
    if (!admit(operation))
      return;
    auto op = cast<linalg::GenericOp>(operation);
    bool isDepthwise = convolution.inner == convolution.outer;
    gain += countElements(op.getStaticLoopRanges()) * (isDepthwise ? kDepthwiseGain : kDenseGain);
    addOperand(op, op->getOpOperand(1 - convolution.filter), convolution.inner);
    addOperand(op, op->getOpOperand(Contraction::kOutput), convolution.outer);
    // Other filters are packed.
    if (isDepthwise)
      addOperand(op, op->getOpOperand(convolution.filter), convolution.inner);
  }

  void addGeneric(linalg::GenericOp op, int64_t loop) {
    if (!isRegular(op) || Contraction::matchAny(op) || !admit(op))
      return;
    for (OpOperand &operand : op->getOpOperands())
      addOperand(op, operand, loop);
    for (auto extract : op.getBody()->getOps<tensor::ExtractOp>())
      for (auto [dimension, index] : llvm::enumerate(extract.getIndices()))
        if (auto own = index.getDefiningOp<linalg::IndexOp>();
            own && std::cmp_equal(own.getDim(), loop) && admit(extract))
          addTensor(extract.getTensor(), {static_cast<int64_t>(dimension)});
  }

  void visit(Operation *op, Value tensor, Channels channels) {
    if (visited.contains(op))
      return;
    if (std::optional<Convolution> convolution = Convolution::match(op))
      return addConvolution(op, *convolution);
    if (std::optional<Channels> across = findAcrossReshape(op, tensor, channels)) {
      admit(op);
      return addTensor(tensor == op->getResult(0) ? op->getOperand(0) : op->getResult(0), *across);
    }
    if (channels.count > 1)
      return;
    int64_t dimension = channels.first;
    if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
      OpOperand *operand =
          tensor.getDefiningOp() == op
              ? generic.getTiedOpOperand(cast<OpResult>(tensor))
              : llvm::find_if(op->getOpOperands(), [&](OpOperand &x) { return x.get() == tensor; });
      if (auto loop =
              dyn_cast<AffineDimExpr>(generic.getMatchingIndexingMap(operand).getResult(dimension)))
        addGeneric(generic, loop.getPosition());
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
      if (auto index = extract.getIndices()[dimension].getDefiningOp<linalg::IndexOp>())
        addGeneric(index->getParentOfType<linalg::GenericOp>(),
                   static_cast<int64_t>(index.getDim()));
    } else if (isWindowOfSameRank(op) && admit(op)) {
      for (Value each : llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (isa<TensorType>(each.getType()))
          addTensor(each, channels);
    }
  }

  static bool isWindowOfSameRank(Operation *op) {
    if (auto pad = dyn_cast<tensor::PadOp>(op))
      return static_cast<bool>(pad.getConstantPaddingValue());
    return isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op) &&
           getShape(op->getOperand(0)).size() == getShape(op->getResult(0)).size();
  }

  DenseSet<Operation *> &visited;
  double gain = 0;
};

std::optional<Convolution> Convolution::match(Operation *op) {
  std::optional<Contraction> contraction =
      isa<linalg::GenericOp>(op) ? Contraction::matchAny(op) : std::nullopt;
  if (!contraction)
    return std::nullopt;
  for (unsigned filter : {1, 0}) {
    const Access &image = contraction->getAccess(1 - filter);
    Value weights = contraction->getOperand(filter);
    constexpr size_t kRankOfImages = 4;
    if (!getConstantData(lookThroughReshapes(weights)) ||
        contraction->getAccess(filter).hasWindow() ||
        (!image.hasWindow() && image.dimensions.size() < kRankOfImages))
      continue;
    Loops inner;
    Loops outer;
    for (auto [loop, size] : llvm::enumerate(contraction->getOp().getStaticLoopRanges())) {
      std::optional<Access::Move> move = image.find(loop);
      if (size == 1 || !contraction->indexes(loop, filter))
        continue;
      if (move && image.dimensions[move->dimension].isWhole)
        inner.push_back(loop);
      if (!contraction->isReduction(loop))
        outer.push_back(loop);
    }
    bool isGrouped =
        inner.size() == 2 && outer.size() == 2 && inner != outer && inner.front() == outer.front();
    if ((isGrouped || (inner.size() <= 1 && outer.size() == 1)) &&
        contraction->getStaticSize(outer.back()) >= kFewestChannels &&
        (inner != outer || findKnownData(weights)))
      return Convolution{filter, inner, outer};
  }
  return std::nullopt;
}

} // namespace

ChannelPlan planChannels(func::FuncOp function) {
  ChannelPlan plan;
  DenseSet<Operation *> visited;
  function.walk([&](linalg::GenericOp op) {
    if (visited.contains(op) || !Convolution::match(op))
      return;
    Island island(visited);
    island.grow(op);
    if (island.moved.empty() || !island.isWorthMoving())
      return;
    plan.moved.insert_range(island.moved);
    plan.ops.insert_range(island.ops);
  });
  return plan;
}

} // namespace stepwell
