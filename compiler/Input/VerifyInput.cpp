// The gate at the end of input. Whatever passes it compiles, so an op that has no lowering is
// refused here, in the user's terms.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Reader.h"
#include "compiler/Input/Types.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYINPUTPASS
#include "compiler/Input/Passes.h.inc"

static LogicalResult verifyData(Operation *op, Attribute value) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || isa<DenseElementsAttr, sw::ParameterAttr, sw::InitializerResultAttr>(value))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  if (!resource)
    return op->emitError("a constant must be `dense` or `dense_resource`");
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  StringRef name = resource.getRawHandle().getKey();
  if (!blob)
    return op->emitError() << "the file has no data for the resource '" << name << "'; if its "
                           << "constants were elided, export it again with them";
  if (!hasResourceSize(elements.getShapedType(), std::ssize(blob->getData())))
    return op->emitError() << "the resource '" << name << "' has " << blob->getData().size()
                           << " bytes, but " << elements.getType() << " needs "
                           << *getStaticBytes(elements.getShapedType());
  return success();
}

static bool touchesTensors(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

/// Whether `op` may stand anywhere in a function, the body of a linalg op included.
static bool isScalarOp(Operation *op) {
  if (isa<tensor::ExtractOp, tensor::DimOp>(op))
    return true;
  return !touchesTensors(op) &&
         (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
          isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp,
              affine::AffineDelinearizeIndexOp, affine::AffineLinearizeIndexOp, scf::IfOp,
              scf::ForOp, scf::WhileOp, scf::ConditionOp, scf::YieldOp, linalg::IndexOp,
              linalg::YieldOp, ub::PoisonOp, sw::AssertOp, sw::TileSizesOp>(op));
}

/// Whether `op` may stand in a function, at any depth of its control flow.
static bool isFunctionLevelOp(Operation *op) {
  return isa<linalg::GenericOp, linalg::FillOp, sw::AttentionOp, sw::BitcastOp,
             tensor::InsertSliceOp, tensor::InsertOp, tensor::ExtractSliceOp, tensor::PadOp,
             tensor::EmptyOp, tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             arith::ConstantOp, sw::ConstantOp, scf::IfOp, scf::ForOp, scf::WhileOp, sw::BarrierOp,
             sw::GlobalLoadOp, sw::GlobalStoreOp, sw::ExpectOp, sw::ExpectTrueOp>(op);
}

/// Whether `op` is in the body of an op that computes one element at a time.
static bool isInBody(Operation *op) {
  do
    op = op->getParentOp();
  while (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op));
  return !isa<func::FuncOp>(op);
}

static LogicalResult verifyOp(Operation *op) {
  if (failed(verifyTypes(op)))
    return failure();

  if (auto function = dyn_cast<func::FuncOp>(op)) {
    if (!function.getBody().hasOneBlock())
      return op->emitError("after input, a function has one block");
    return success();
  }
  if (auto global = dyn_cast<sw::GlobalOp>(op))
    return success(succeeded(verifyType(op, global.getInitial().getType())) &&
                   succeeded(verifyData(op, global.getInitial())));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (failed(verifyData(op, constant.getValue())))
      return failure();

  if (!op->getParentOfType<func::FuncOp>())
    return op->emitError() << "'" << op->getName() << "' must be inside a `func.func`";
  // A terminator is as acceptable as the op that holds it, which has been seen.
  if (isScalarOp(op) || op->hasTrait<OpTrait::IsTerminator>() ||
      (isFunctionLevelOp(op) && !isInBody(op)))
    return success();
  if (isFunctionLevelOp(op))
    return op->emitError("the body of an op that computes elements cannot make tensors, use "
                         "globals or run a test's checks");
  if (isa<linalg::LinalgDialect, tensor::TensorDialect>(op->getDialect()))
    return op->emitError() << "'" << op->getName() << "' is not supported";
  return op->emitError() << "'" << op->getName() << "' is not supported"
                         << (touchesTensors(op) ? " on tensors" : "") << "; "
                         << getExportAdvice(op->getName().getDialectNamespace());
}

namespace {
struct VerifyInput : impl::VerifyInputPassBase<VerifyInput> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    WalkResult walk = module.walk<WalkOrder::PreOrder>(
        [&](Operation *op) { return WalkResult(op == module ? success() : verifyOp(op)); });
    if (walk.wasInterrupted())
      return signalPassFailure();
    if (module.getOps<func::FuncOp>().empty()) {
      module.emitError("the program has no public function");
      signalPassFailure();
    }
  }
};
} // namespace
} // namespace stepwell
