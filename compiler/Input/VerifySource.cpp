// Refuses, in the program as it was written, what later passes would misread or upstream's would
// crash on. Ops that merely have no lowering are left to the gate at the end of input.

#include "compiler/Input/Passes.h"
#include "compiler/Input/Types.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYSOURCEPASS
#include "compiler/Input/Passes.h.inc"

static bool isComputable(AffineMap map) {
  return llvm::none_of(map.getResults(), [](AffineExpr result) {
    return result
        .walk([](AffineExpr expr) {
          // Larger ones could overflow in the checks of its range.
          if (auto constant = dyn_cast<AffineConstantExpr>(expr))
            return WalkResult(success(llvm::isInt<32>(constant.getValue())));
          auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
          if (!binary ||
              llvm::is_contained({AffineExprKind::Add, AffineExprKind::Mul}, expr.getKind()))
            return WalkResult::advance();
          auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
          return WalkResult(success(divisor && divisor.getValue() > 0));
        })
        .wasInterrupted();
  });
}

/// Why `op` is refused, or nothing.
static StringRef findObjection(Operation *op) {
  auto unless = [](bool isFine, StringRef objection) { return isFine ? "" : objection; };
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([&](ModuleOp) { return "a file holds one module, with its functions directly inside"; })
      .Case([&](func::FuncOp function) {
        return unless(!function.getName().contains('\0') && !function.getName().starts_with("sw."),
                      "a function's name cannot start with 'sw.' or hold a NUL");
      })
      .Case<gpu::GPUModuleOp, gpu::LaunchOp, gpu::LaunchFuncOp>([&](auto) {
        return "a kernel for a GPU's threads is not compiled, but --device=sim runs it";
      })
      .Case<func::ConstantOp, func::CallIndirectOp>(
          [&](auto) { return "indirect calls are not supported"; })
      .Case([&](linalg::LinalgOp linalgOp) {
        return unless(llvm::all_of(linalgOp.getIndexingMapsArray(), isComputable),
                      "an indexing map may only divide by a positive constant, and its constants "
                      "must fit in 32 bits");
      })
      .Case([&](linalg::SoftmaxOp softmax) {
        return unless(isa<FloatType>(getElementTypeOrSelf(softmax.getInput())) &&
                          getElementTypeOrSelf(softmax.getInput()) ==
                              getElementTypeOrSelf(softmax.getOutput()),
                      "softmax takes and gives floats of one type");
      })
      .Case<linalg::WinogradFilterTransformOp, linalg::WinogradInputTransformOp,
            linalg::WinogradOutputTransformOp>([&](auto) {
        auto isStaticFloat = [](Type type) {
          return cast<ShapedType>(type).hasStaticShape() &&
                 isa<FloatType>(getElementTypeOrSelf(type));
        };
        return unless(llvm::all_of(op->getOperandTypes(), isStaticFloat),
                      "a Winograd transform takes floats, in tensors of static shape");
      })
      .Default(StringRef());
}

static LogicalResult verifySourceTypes(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(types, block.getArgumentTypes());
  return success(llvm::all_of(types, [&](Type type) {
    // Ranks are resolved later.
    return succeeded(
        verifyType(op, isa<UnrankedTensorType>(type) ? getElementTypeOrSelf(type) : type));
  }));
}

namespace {
struct VerifySource : impl::VerifySourcePassBase<VerifySource> {
  void runOnOperation() override {
    WalkResult walk = getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
      if (op == getOperation())
        return success();
      StringRef objection = findObjection(op);
      return objection.empty() ? verifySourceTypes(op) : op->emitError(objection);
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
