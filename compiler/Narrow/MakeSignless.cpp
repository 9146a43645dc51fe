// Drops the signs of integer types, which no op that is left here looks at:
//   @f(%a: tensor<4xui8>) { %b = unrealized_conversion_cast %a to tensor<4xi8> ... }
//   ->  @f(%b: tensor<4xi8>) attributes {declared_type = (tensor<4xui8>) -> ...} { ... }

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Narrow/Retype.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {
#define GEN_PASS_DEF_MAKESIGNLESSPASS
#include "compiler/Narrow/Passes.h.inc"

/// What is left of a `tensor.bitcast` is an elementwise op, which can fuse.
static void lowerBitcast(tensor::BitcastOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value source = op.getSource();
  Type type = op.getSource().getType().clone(op.getType().getElementType());
  if (type != source.getType())
    source = arith::BitcastOp::create(b, type, source);
  if (type != op.getType())
    source = tensor::CastOp::create(b, op.getType(), source);
  op.replaceAllUsesWith(source);
  op.erase();
}

namespace {
struct MakeSignless : impl::MakeSignlessPassBase<MakeSignless> {
  void runOnOperation() override {
    replaceTypes(getOperation(), dropSign);
    getOperation().walk(lowerBitcast);
    WalkResult walk = getOperation().walk([](UnrealizedConversionCastOp cast) -> WalkResult {
      if (cast.getOperandTypes() != cast.getResultTypes())
        return cast.emitOpError("may only add, change or drop the sign of an integer type");
      cast.replaceAllUsesWith(cast.getOperands());
      cast.erase();
      return success();
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace

} // namespace stepwell
