// Stores one number where the program spelled a whole tensor of it:
//   arith.constant dense<0.0> : tensor<1024x1024xf32>  ->  linalg.fill(0.0, tensor.empty)
// The module stays small, and an accumulator that starts so costs no pass over memory.

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {
#define GEN_PASS_DEF_SPLATTOFILLPASS
#include "compiler/Flow/Passes.h.inc"

constexpr int64_t kLargestStoredSplat = 256 << 20;

namespace {
struct SplatToFill : impl::SplatToFillPassBase<SplatToFill> {
  void runOnOperation() override {
    for (auto constant : llvm::to_vector(getOperation().getOps<arith::ConstantOp>())) {
      auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
      if (!splat || !splat.getElementType().isSignlessIntOrIndexOrFloat())
        continue;
      Emitter b(constant.getLoc(), constant);
      Value scalar = arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
      Value empty = tensor::EmptyOp::create(b, splat.getType(), ValueRange());
      Value filled = linalg::FillOp::create(b, scalar, empty).getResult(0);

      bool isSmall = *getStaticBytes(splat.getType()) <= kLargestStoredSplat;
      constant.getResult().replaceUsesWithIf(filled, [&](OpOperand &use) {
        return !isSmall || use.getOperandNumber() == Contraction::kOutput ||
               !Contraction::match(use.getOwner());
      });
    }
  }
};
} // namespace
} // namespace stepwell
