// A GPU addresses with 32 bits, but a program's `index` has 64:
//   %i = linalg.index 0;  %p = arith.muli %i, %big : index
//   ->  %i64 = arith.index_castui %i;  %p = arith.muli %i64, %big64 : i64

#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Retype.h"
#include "compiler/Target/Target.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace stepwell {

#define GEN_PASS_DEF_SEPARATEINDICESPASS
#include "compiler/Codegen/Passes.h.inc"

static void widenUse(OpOperand &use) {
  Value value = use.get();
  if (!value.getType().isIndex())
    return;
  Emitter b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  // Positions and sizes are known to have no high half.
  use.set(isa_and_present<linalg::IndexOp, tensor::DimOp>(value.getDefiningOp())
              ? b.createOrFold<arith::IndexCastUIOp>(b.getI64Type(), value)
              : b.createOrFold<arith::IndexCastOp>(b.getI64Type(), value));
}

static void narrowUse(OpOperand &use) {
  Emitter b(use.getOwner()->getLoc(), use.getOwner());
  Value value = use.get();
  // A message shows the nearest number that 32 bits hold.
  if (isa<sw::AssertOp>(use.getOwner()))
    value = Bits(b, value).atMost(INT32_MAX).atLeast(INT32_MIN);
  use.set(b.createOrFold<arith::IndexCastOp>(b.getIndexType(), value));
}

static void guard(tensor::ExtractOp extract) {
  Emitter b(extract.getLoc(), extract);
  Condition isInside = true;
  for (auto [i, index] : llvm::enumerate(extract.getIndices())) {
    Value size = tensor::DimOp::create(b, extract.getTensor(), static_cast<int64_t>(i));
    isInside = isInside &
               Condition(b, b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, index, size));
  }
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(extract.getType()));
  extract->replaceAllUsesWith(
      emitIf(b, isInside, [&] { return Values(b.clone(*extract)->getResults()); }, zero));
  extract.erase();
}

/// For an op in a body, whose operands have been widened or come from outside.
static void widen(Operation *op) {
  Type i64 = IntegerType::get(op->getContext(), 64);
  if (isa<linalg::IndexOp>(op))
    return;
  for (OpOperand &use : op->getOpOperands()) {
    bool wasIndex =
        use.getOperandNumber() > 0 && isa<tensor::ExtractOp, tensor::DimOp, sw::AssertOp>(op);
    if (wasIndex && !use.get().getType().isIndex())
      narrowUse(use);
    else if (!wasIndex)
      widenUse(use);
  }
  if (isa<tensor::DimOp>(op))
    return;

  for (Value result : op->getResults())
    if (result.getType().isIndex())
      result.setType(i64);
  if (auto constant = dyn_cast<arith::ConstantOp>(op); constant && constant.getType() == i64)
    constant.setValueAttr(IntegerAttr::get(i64, cast<IntegerAttr>(constant.getValue()).getValue()));
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
    Emitter b(op->getLoc(), op);
    Type type = op->getResult(0).getType();
    Bits source(b, op->getOperand(0));
    op->getResult(0).replaceAllUsesWith(isa<arith::IndexCastOp>(op) &&
                                                source.width() < type.getIntOrFloatBitWidth()
                                            ? b.createOrFold<arith::ExtSIOp>(type, Value(source))
                                            : source.as(type));
    op->erase();
  }
}

namespace {

struct SeparateIndices : impl::SeparateIndicesPassBase<SeparateIndices> {
  void runOnOperation() override {
    sw::KernelOp kernel = getOperation();
    if (!isGpu(getTarget(kernel)))
      return;
    RewritePatternSet patterns(&getContext());
    populateAffineToStdConversionPatterns(patterns);
    affine::populateAffineExpandIndexOpsPatterns(patterns);
    walkAndApplyPatterns(kernel, std::move(patterns));
    if (kernel.walk([](sw::AssertOp) { return WalkResult::interrupt(); }).wasInterrupted())
      kernel.walk(guard);

    Type i64 = IntegerType::get(&getContext(), 64);
    replaceTypes(kernel, [&](Type type) -> Type {
      auto array = dyn_cast<ShapedType>(type);
      return array && array.getElementType().isIndex() ? array.clone(i64) : type;
    });
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(kernel.front()))) {
      if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op))
        llvm::for_each(llvm::make_pointee_range(linalgOp.getDpsInputOperands()), widenUse);
      if (auto insert = dyn_cast<tensor::InsertOp>(op))
        widenUse(insert.getScalarMutable());

      SmallVector<Operation *> inner;
      op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
        if (nested != op)
          inner.push_back(nested);
        // Those of a pad and of an attention are positions.
        if (isa<tensor::PadOp, sw::AttentionOp>(nested))
          return;
        for (Region &region : nested->getRegions())
          for (Value argument : region.getArguments())
            if (argument.getType().isIndex())
              argument.setType(i64);
      });
      llvm::for_each(inner, widen);
    }
  }
};

} // namespace
} // namespace stepwell
