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

namespace {

struct Convolution {
  static std::optional<Convolution> match(Operation *op);

  unsigned filter;
  /// The loops along the channels of the image and of the result. A depthwise one has one for both.
  int64_t inner;
  int64_t outer;
};

/// Tensors and ops that must change together to be worth it.
class Island {
public:
  explicit Island(DenseSet<Operation *> &visited) : visited(visited) {}

  void grow(Operation *seed) {
    addConvolution(seed, *Convolution::match(seed));
    // The list grows.
    for (size_t i = 0; i < moved.size(); ++i) { // NOLINT(modernize-loop-convert)
      auto [tensor, dimension] = moved.begin()[i];
      if (Operation *producer = tensor.getDefiningOp())
        visit(producer, tensor, dimension);
      for (Operation *user : tensor.getUsers())
        visit(user, tensor, dimension);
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

  llvm::MapVector<Value, int64_t> moved;
  DenseSet<Operation *> ops;

private:
  void addTensor(Value tensor, int64_t dimension) {
    auto type = cast<RankedTensorType>(tensor.getType());
    bool isInnermost = llvm::all_of(type.getShape().drop_front(dimension + 1),
                                    [](int64_t size) { return size == 1; });
    // Ops that have nothing else in common share these, and they can be made in any layout.
    bool isBlank = isa_and_present<tensor::EmptyOp, linalg::FillOp>(tensor.getDefiningOp()) ||
                   isa_and_present<SplatElementsAttr>(findKnownData(tensor));
    if (!isInnermost && !isBlank && type.getDimSize(dimension) != 1 && !type.getEncoding() &&
        getStoredBits(type.getElementType()) >= 8)
      moved.insert({tensor, dimension});
  }

  void addOperand(linalg::GenericOp op, OpOperand &operand, int64_t loop) {
    std::optional<unsigned> dimension = op.getMatchingIndexingMap(&operand).getResultPosition(
        getAffineDimExpr(loop, op.getContext()));
    if (!dimension)
      return;
    if (op.isDpsInit(&operand))
      addTensor(op.getTiedOpResult(&operand), *dimension);
    if (op.payloadUsesValueFromOperand(&operand))
      addTensor(operand.get(), *dimension);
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
          addTensor(extract.getTensor(), static_cast<int64_t>(dimension));
  }

  void visit(Operation *op, Value tensor, int64_t dimension) {
    if (visited.contains(op))
      return;
    if (std::optional<Convolution> convolution = Convolution::match(op))
      return addConvolution(op, *convolution);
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
          addTensor(each, dimension);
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

/// Grouped convolutions are left out: a group has too few channels.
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
    // With one channel, any order of the image is the same.
    if (inner.size() <= 1 && outer.size() == 1 &&
        contraction->getStaticSize(outer) >= kFewestChannels &&
        (inner != outer || findKnownData(weights)))
      return Convolution{filter, inner.empty() ? contraction->getOp().getNumLoops() : inner.front(),
                         outer.front()};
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
