// Gives the globals of `util` and `ml_program` one form:
//   util.global @w = dense<..>, only loaded  ->  arith.constant dense<..> at each load
//   util.global mutable @count = 0 : i32     ->  sw.global @count = dense<0> : tensor<i32>
// Weights usually come as globals, and must be constants to be packed at compile time.

#include "compiler/Constants/Passes.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Input/Iree/IreeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTGLOBALSPASS
#include "compiler/Constants/Passes.h.inc"

namespace {
struct Global {
  Operation *definition = nullptr;
  Type type;
  Attribute initial;
  SmallVector<Operation *> loads;
  SmallVector<Operation *> stores;
};
} // namespace

static FailureOr<TypedAttr> getInitialValue(const Global &global) {
  auto tensor = dyn_cast<RankedTensorType>(global.type);
  if (!isSupportedElementType(tensor ? tensor.getElementType() : global.type) ||
      (tensor && !tensor.hasStaticShape()))
    return global.definition->emitError()
           << "a global must be a number or a tensor of static shape, but this is " << global.type;
  if (!global.initial)
    return Builder(global.type.getContext()).getZeroAttr(global.type);
  auto initial = dyn_cast<TypedAttr>(global.initial);
  if (!isa<ElementsAttr, IntegerAttr, FloatAttr>(global.initial) ||
      initial.getType() != global.type)
    return global.definition->emitError()
           << "the initial value of this global must be a literal or a resource of type "
           << global.type;
  return initial;
}

static LogicalResult convert(StringAttr name, const Global &global) {
  FailureOr<TypedAttr> initial = getInitialValue(global);
  if (failed(initial))
    return failure();
  bool isScalar = !isa<TensorType>(global.type);
  auto held =
      isScalar ? RankedTensorType::get({}, global.type) : cast<RankedTensorType>(global.type);

  Emitter b(global.definition->getLoc(), global.definition);
  if (!global.stores.empty())
    sw::GlobalOp::create(b, name,
                         isScalar ? DenseElementsAttr::get(held, ArrayRef<Attribute>(*initial))
                                  : cast<ElementsAttr>(*initial));
  for (Operation *load : global.loads) {
    b = Emitter(load->getLoc(), load);
    Value value;
    if (global.stores.empty()) {
      value = arith::ConstantOp::create(b, *initial);
    } else {
      value = sw::GlobalLoadOp::create(b, held, name);
      if (isScalar)
        value = tensor::ExtractOp::create(b, value, ValueRange());
    }
    load->getResult(0).replaceAllUsesWith(value);
    load->erase();
  }
  for (Operation *store : global.stores) {
    b = Emitter(store->getLoc(), store);
    Value value = store->getOperand(0);
    sw::GlobalStoreOp::create(b, name,
                              isScalar ? tensor::FromElementsOp::create(b, held, value) : value);
    store->erase();
  }
  global.definition->erase();
  return success();
}

namespace {
struct ConvertGlobals : impl::ConvertGlobalsPassBase<ConvertGlobals> {
  void runOnOperation() override {
    llvm::MapVector<StringAttr, Global> globals;
    for (auto op : getOperation().getOps<iree::GlobalOp>())
      globals[op.getSymNameAttr()] = {op, op.getType(), op.getInitialValueAttr()};
    for (auto op : getOperation().getOps<ml_program::GlobalOp>())
      globals[op.getSymNameAttr()] = {op, op.getType(), op.getValueAttr()};

    WalkResult walk = getOperation().walk([&](Operation *op) -> WalkResult {
      bool isStore = isa<iree::GlobalStoreOp, ml_program::GlobalStoreOp>(op);
      if (!isStore &&
          !isa<iree::GlobalLoadOp, ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(op))
        return success();
      auto symbol = op->getAttrOfType<SymbolRefAttr>("global");
      auto *found = globals.find(symbol.getLeafReference());
      if (found == globals.end())
        return op->emitError() << "there is no global named " << symbol;
      Global &global = found->second;
      Type type = isStore ? op->getOperand(0).getType() : op->getResult(0).getType();
      if (type != global.type)
        return op->emitError() << "this uses " << type << ", but " << symbol << " holds "
                               << global.type;
      (isStore ? global.stores : global.loads).push_back(op);
      return success();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();
    for (auto &[name, global] : globals)
      if (failed(convert(name, global)))
        return signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
