// A store gives its bound tensor a new value, which control flow then carries:
//   scf.for ... { store %tile, %out, offsets = [%i] }
//   ->  scf.for ... iter_args(%t = %out) { scf.yield (insert_slice %tile into %t[%i]) }

#include "compiler/Input/Iree/Accesses.h"

#include "compiler/Dialect/Encodings.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell::iree {

bool isBindingArgument(BlockArgument argument) {
  auto opaque = dyn_cast<OpaqueType>(argument.getType());
  return isa<BoundTensorType>(argument.getType()) ||
         (opaque && opaque.getDialectNamespace() == "stream" && opaque.getTypeData() == "binding");
}

bool isDispatch(FunctionOpInterface function) {
  return !function.isExternal() &&
         (llvm::any_of(function.getArguments(), isBindingArgument) ||
          function
              .walk([](Operation *op) {
                return WalkResult(success(!isa<SubspanOp, PushConstantOp>(op)));
              })
              .wasInterrupted());
}

/// The type that a value of type `given` must have in `binding`. Once IREE has resolved a binding's
/// encoding for a target, values still have the encoding that it was resolved from.
static RankedTensorType getExpectedType(RankedTensorType given, RankedTensorType binding) {
  bool isResolved = !getOpaqueText(binding.getEncoding(), "iree_encoding.layout").empty();
  return isResolved && dropLayout(given) != given ? given : binding;
}

static LogicalResult verifyEncoding(StoreOp store) {
  RankedTensorType value = store.getValue().getType();
  RankedTensorType binding = store.getView().getType().getTensor();
  return verifyStore(store, value, getExpectedType(value, binding), [&](InFlightDiagnostic &error) {
    MLIRContext *context = store.getContext();
    auto bound = [&](bool isInput, RankedTensorType type) {
      return llvm::to_string(BoundTensorType::get(context, isInput, !isInput, type));
    };
    error.attachNote(UnknownLoc::get(context))
        << "an encoding pads a tensor and moves its elements, so it cannot change in place; use "
        << "two bindings:\n  %source = hal.interface.binding.subspan ... binding(0) : "
        << bound(true, binding) << "\n  %result = hal.interface.binding.subspan ... binding(1) : "
        << bound(false, binding.cloneWithEncoding(value.getEncoding()))
        << "\nand load from %source, but store to %result";
  });
}

static LogicalResult verifyEncoding(LoadOp load) {
  RankedTensorType binding = load.getView().getType().getTensor();
  if (getExpectedType(load.getType(), binding).getEncoding() == load.getType().getEncoding())
    return success();
  return load.emitError() << "the encodings differ: this loads " << load.getType() << " from "
                          << binding;
}

LogicalResult prepareAccesses(Block &body) {
  IRRewriter rewriter(body.getParentOp()->getContext());
  WalkResult walk = body.walk([&](Operation *op) -> WalkResult {
    if (auto forall = dyn_cast<scf::ForallOp>(op);
        forall && forall.getNumResults() == 0 && forall.getRank() > 0)
      return scf::forallToForLoop(rewriter, forall);
    if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BoundTensorType>))
      return success();
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<LoadOp, StoreOp>([](auto access) { return verifyEncoding(access); })
        .Case([&](TieShapeOp tie) {
          rewriter.replaceOp(tie, tie.getValue());
          return success();
        })
        .Default([](Operation *other) {
          return other->emitError("a binding can only be loaded from and stored to");
        });
  });
  return failure(walk.wasInterrupted());
}

llvm::MapVector<Value, bool> findAccesses(Operation *op) {
  llvm::MapVector<Value, bool> accesses;
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isa<BoundTensorType>(operand.getType()))
        accesses[operand] |= isa<StoreOp>(inner);
  });
  return accesses;
}

namespace {
struct Slice {
  template <typename Op>
  explicit Slice(Op op)
      : view(op->getOperand(isa<StoreOp>(*op) ? 1 : 0)),
        offsets(getMixedValues(op.getStaticOffsets(), op.getOffsets(), op.getContext())),
        sizes(getMixedValues(op.getStaticSizes(), op.getSizes(), op.getContext())),
        strides(getMixedValues(op.getStaticStrides(), op.getStrides(), op.getContext())) {}

  /// Whether this is all of the bound tensor, and can be given the type `type`.
  bool isWhole(RankedTensorType type) const {
    RankedTensorType whole = cast<BoundTensorType>(view.getType()).getTensor();
    auto subspan = view.getDefiningOp<SubspanOp>();
    return (subspan || whole.hasStaticShape()) && type.getRank() == whole.getRank() &&
           areAllConstantIntValue(offsets, 0) && areAllConstantIntValue(strides, 1) &&
           isEqualConstantIntOrValueArray(
               sizes, getMixedValues(whole.getShape(),
                                     subspan ? ValueRange(subspan.getSizes()) : ValueRange(),
                                     view.getContext()));
  }

  Value view;
  SmallVector<OpFoldResult> offsets;
  SmallVector<OpFoldResult> sizes;
  SmallVector<OpFoldResult> strides;
};
} // namespace

bool isWholeStore(Operation *op) {
  auto store = dyn_cast<StoreOp>(op);
  return store && Slice(store).isWhole(store.getValue().getType());
}

static void convertLoad(LoadOp load, Contents &contents) {
  Emitter b(load.getLoc(), load);
  Slice slice(load);
  RankedTensorType plain = dropLayout(load.getType());
  Value value = contents.lookup(slice.view);
  value = slice.isWhole(plain) ? build::castTo(b, value, plain)
                               : tensor::ExtractSliceOp::create(b, plain, value, slice.offsets,
                                                                slice.sizes, slice.strides);
  if (plain != load.getType())
    value = SetEncodingOp::create(b, load.getType(), value);
  load.replaceAllUsesWith(value);
  load.erase();
}

static void convertStore(StoreOp store, Contents &contents) {
  Emitter b(store.getLoc(), store);
  Slice slice(store);
  Value value = store.getValue();
  RankedTensorType plain = dropLayout(store.getValue().getType());
  if (plain != value.getType())
    value = UnsetEncodingOp::create(b, plain, value);
  Value &content = contents[slice.view];
  if (slice.isWhole(plain)) {
    for (auto [actual, size] : llvm::zip(sizesOf(b, value), slice.sizes))
      emitCheck(b, equal(actual, {b, size}), "this stores {} elements to a dimension of size {}",
                {actual, {b, size}});
    content = build::castTo(b, value,
                            dropLayout(cast<BoundTensorType>(slice.view.getType()).getTensor()));
  } else {
    content =
        tensor::InsertSliceOp::create(b, value, content, slice.offsets, slice.sizes, slice.strides);
  }
  store.erase();
}

LogicalResult convertBlock(Block &block, Contents &contents) {
  for (Operation &op : llvm::make_early_inc_range(block))
    if (failed(convertAccesses(&op, contents)))
      return failure();
  return success();
}

/// Rebuilds a branch or a loop with one more result for each of `stored`.
static LogicalResult carry(Operation *op, ArrayRef<Value> stored, Contents &contents) {
  auto valuesIn = [&](const Contents &where) {
    return llvm::map_to_vector(stored, [&](Value view) { return where.lookup(view); });
  };
  Values initial = valuesIn(contents);
  bool isLoop = !isa<scf::IfOp>(op);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  llvm::append_range(state.types, ValueRange(initial).getTypes());
  if (isLoop)
    state.addOperands(initial);
  OpBuilder b(op);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      scf::IfOp::ensureTerminator(region, b, op->getLoc());
    Contents inner = contents;
    for (auto [view, value] : llvm::zip(stored, initial))
      inner[view] = isLoop ? region.addArgument(value.getType(), op->getLoc()) : value;
    if (failed(convertBlock(region.front(), inner)))
      return failure();
    Operation *end = region.front().getTerminator();
    end->insertOperands(end->getNumOperands(), valuesIn(inner));
    state.addRegion()->takeBody(region);
  }
  ResultRange results = b.create(state)->getResults();
  op->replaceAllUsesWith(results.drop_back(stored.size()));
  for (auto [view, result] : llvm::zip(stored, results.take_back(stored.size())))
    contents[view] = result;
  op->erase();
  return success();
}

LogicalResult convertAccesses(Operation *op, Contents &contents) {
  Values stored;
  for (auto [view, isStored] : findAccesses(op)) {
    if (!contents.contains(view))
      return op->emitError("this uses a binding that is not one of its dispatch's");
    if (isStored)
      stored.push_back(view);
  }
  if (auto load = dyn_cast<LoadOp>(op))
    convertLoad(load, contents);
  else if (auto store = dyn_cast<StoreOp>(op))
    convertStore(store, contents);
  else if (!stored.empty())
    return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op)
               ? carry(op, stored, contents)
               : op->emitError("a store to a binding cannot be inside this op");
  else
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (failed(convertBlock(block, contents)))
          return failure();
  return success();
}

} // namespace stepwell::iree
