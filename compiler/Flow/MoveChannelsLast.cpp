// Carries out the plan of Channels.h:
//   %y = conv(%x : 1x3x8x8);  %z = pool(relu(%y))
//   ->  %y = conv(transpose(%x) : 1x8x8x3);  %z = transpose(pool(relu(%y)))
// Each op of the plan is rewritten between transposes, and reads from before those of its inputs.

#include "compiler/Constants/Data.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Flow/Channels.h"
#include "compiler/Flow/Passes.h"
#include "compiler/Input/Build.h"
#include "compiler/Target/Target.h"
#include "runtime/Packing.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_MOVECHANNELSLASTPASS
#include "compiler/Flow/Passes.h.inc"

/// For each new dimension, the old one.
using Order = SmallVector<int64_t>;

static Order moveLast(Value value, Channels channels) {
  auto type = dyn_cast<ShapedType>(value.getType());
  Order order = llvm::to_vector(llvm::seq(type ? type.getRank() : 0));
  auto *first = order.begin() + channels.first;
  std::rotate(first, first + channels.count, order.end());
  return order;
}

static RankedTensorType permute(Type type, const Order &order) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(applyPermutation(tensor.getShape(), order));
}

static Value createEmpty(Emitter &b, Value like, const Order &order) {
  auto sizes = llvm::map_to_vector(applyPermutation(deriveSizes(b, like), order),
                                   [&](Index size) { return size.get(b); });
  RankedTensorType type = permute(like.getType(), order);
  Values dynamic;
  for (auto [i, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(i))
      dynamic.push_back(size);
  return tensor::EmptyOp::create(b, type, dynamic);
}

static Value transpose(Emitter &b, Value tensor, const Order &order) {
  AffineMap map = AffineMap::getPermutationMap(invertPermutationVector(order), b.getContext());
  return build::generic(b, tensor, createEmpty(b, tensor, order),
                        {map, b.getMultiDimIdentityMap(order.size())},
                        [](ValueRange x) { return Values{x.front()}; })[0];
}

static ElementsAttr transposeData(ElementsAttr data, RankedTensorType type, const Order &order) {
  RankedTensorType result = permute(type, order);
  if (auto splat = dyn_cast<SplatElementsAttr>(data))
    return splat.resizeSplat(result);
  std::string storage;
  ArrayRef<char> from = readElements(data, storage);
  std::string to(from.size(), '\0');
  pack({.shape = type.getShape().vec(),
        .depth = {order.begin(), order.end()},
        .tile = 1,
        .group = 1},
       getStoredBits(type.getElementType()), from.data(), to.data());
  return DenseElementsAttr::getFromRawBuffer(result, {to.data(), to.size()});
}

/// The groups of a reshape, once the dimensions that they join have been given `order`.
static ArrayAttr regroup(Emitter &b, ArrayRef<ReassociationIndices> groups, const Order &order) {
  SmallVector<ReassociationIndices> moved = applyPermutation(groups, order);
  int64_t next = 0;
  for (ReassociationIndices &group : moved)
    for (int64_t &dimension : group)
      dimension = next++;
  return getReassociationIndicesAttribute(b, moved);
}

namespace {

class Mover {
public:
  explicit Mover(ChannelPlan plan) : plan(std::move(plan)) {}

  void run(func::FuncOp function) {
    SmallVector<Operation *> ops;
    function.walk([&](Operation *op) {
      if (plan.ops.contains(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      if (isReshape(op) && !findInSource(op))
        continue;
      Emitter b(op->getLoc(), op);
      SmallVector<Order> orders(
          llvm::map_range(op->getResults(), [&](Value x) { return getOrder(x); }));
      TypeSwitch<Operation *>(op)
          .Case<linalg::GenericOp, tensor::ExtractOp, tensor::PadOp, tensor::ExpandShapeOp,
                tensor::CollapseShapeOp>([&](auto own) { rewrite(b, own); })
          .Default([&](Operation *) { rewriteSlice(b, op); });
      b.setInsertionPointAfter(op);
      for (auto [result, order] : llvm::zip_equal(op->getResults(), orders))
        restore(b, result, order);
    }
  }

private:
  Order getOrder(Value value) const {
    return moveLast(value, plan.moved.lookup_or(value, Channels{0, 0}));
  }

  /// The channels of a reshape's source, if those of its result move.
  std::optional<Channels> findInSource(Operation *reshape) const {
    auto found = plan.moved.find(reshape->getResult(0));
    return found == plan.moved.end() ? std::nullopt
                                     : findAcrossReshape(reshape, found->first, found->second);
  }

  /// `result` has been given `order`. Its users get it back as it was.
  void restore(Emitter &b, Value result, const Order &order) {
    if (isIdentityPermutation(order))
      return;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    result.setType(permute(result.getType(), order));
    Value restored = transpose(b, result, invertPermutationVector(order));
    for (OpOperand *use : uses)
      use->set(restored);
    plan.moved[restored] = plan.moved.lookup(result);
    reordered[{restored, order}] = result;
  }

  Value read(Emitter &b, Value tensor, const Order &order) {
    if (isIdentityPermutation(order))
      return tensor;
    if (Value known = reordered.lookup({tensor, order}))
      return known;
    auto type = cast<RankedTensorType>(tensor.getType());
    if (tensor.getDefiningOp<tensor::EmptyOp>())
      return createEmpty(b, tensor, order);
    if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
      return linalg::FillOp::create(b, fill.value(), createEmpty(b, tensor, order)).getResult(0);
    // MLIR packs the bits of booleans, and memory does not.
    if (ElementsAttr data = findKnownData(tensor);
        data && type.hasStaticShape() && type.getElementType().isIntOrFloat() &&
        type.getElementTypeBitWidth() == getStoredBits(type.getElementType()))
      return createConstant(b, transposeData(data, type, order));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(tensor);
    return reordered[{tensor, order}] = transpose(b, tensor, order);
  }

  void rewrite(Emitter &b, linalg::GenericOp op) {
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    for (auto [operand, map] : llvm::zip_equal(op->getOpOperands(), maps)) {
      bool isDestination = op.isDpsInit(&operand);
      Order order = getOrder(isDestination ? op.getTiedOpResult(&operand) : operand.get());
      if (isIdentityPermutation(order))
        continue;
      operand.set(isDestination && !readsDestination(operand) ? createEmpty(b, operand.get(), order)
                                                              : read(b, operand.get(), order));
      map = AffineMap::get(map.getNumDims(), 0, applyPermutation(map.getResults(), order),
                           b.getContext());
    }
    op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
  }

  void rewrite(Emitter &b, tensor::ExtractOp op) {
    Order order = getOrder(op.getTensor());
    Values indices = applyPermutation(Values(op.getIndices()), order);
    b.setInsertionPoint(op->getParentOp());
    op.getTensorMutable().set(read(b, op.getTensor(), order));
    op.getIndicesMutable().assign(indices);
  }

  static void assign(ArrayRef<OpFoldResult> mixed, const Order &order, Operation *op,
                     StringRef name, Values &operands) {
    auto [numbers, values] = decomposeMixedValues(applyPermutation(mixed, order));
    op->setAttr(name, DenseI64ArrayAttr::get(op->getContext(), numbers));
    operands.append(values);
  }

  void rewrite(Emitter &b, tensor::PadOp op) {
    Order order = getOrder(op);
    Values operands = {read(b, op.getSource(), order)};
    assign(op.getMixedLowPad(), order, op, op.getStaticLowAttrName(), operands);
    assign(op.getMixedHighPad(), order, op, op.getStaticHighAttrName(), operands);
    op->setOperands(operands);
  }

  void rewrite(Emitter &b, tensor::ExpandShapeOp op) {
    Order order = moveLast(op.getSrc(), *findInSource(op));
    Values operands = {read(b, op.getSrc(), order)};
    assign(op.getMixedOutputShape(), getOrder(op), op, op.getStaticOutputShapeAttrName(), operands);
    op->setOperands(operands);
    op.setReassociationAttr(regroup(b, op.getReassociationIndices(), order));
  }

  void rewrite(Emitter &b, tensor::CollapseShapeOp op) {
    op.getSrcMutable().set(read(b, op.getSrc(), moveLast(op.getSrc(), *findInSource(op))));
    op.setReassociationAttr(regroup(b, op.getReassociationIndices(), getOrder(op)));
  }

  void rewriteSlice(Emitter &b, Operation *op) {
    Order order = getOrder(op->getResult(0));
    Values operands;
    for (Value operand : op->getOperands())
      if (isa<TensorType>(operand.getType()))
        operands.push_back(read(b, operand, order));
    auto slice = cast<OffsetSizeAndStrideOpInterface>(op);
    assign(slice.getMixedOffsets(), order, op, "static_offsets", operands);
    assign(slice.getMixedSizes(), order, op, "static_sizes", operands);
    assign(slice.getMixedStrides(), order, op, "static_strides", operands);
    op->setOperands(operands);
  }

  ChannelPlan plan;
  DenseMap<std::pair<Value, Order>, Value> reordered;
};

struct MoveChannelsLast : impl::MoveChannelsLastPassBase<MoveChannelsLast> {
  void runOnOperation() override {
    ChannelPlan plan = getFamily(getTarget(getOperation())) == Family::Cpu
                           ? planChannels(getOperation())
                           : ChannelPlan();
    if (plan.ops.empty())
      return markAllAnalysesPreserved();
    Mover(std::move(plan)).run(getOperation());
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }
};

} // namespace
} // namespace stepwell
