// Holds a complex number in an integer that has the same bytes:
//   complex.im %z : complex<f32>   ->   bitcast(trunci(shrui(%z, 32) : i64)) : f32
// Upstream has already reduced complex arithmetic to making numbers and taking their parts. Every
// op that only moves elements, and every later pass, then works unchanged.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Types.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Narrow/Retype.h"

#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERCOMPLEXPASS
#include "compiler/Narrow/Passes.h.inc"

static Type getWordType(Type type) {
  return isa<ComplexType>(type) ? IntegerType::get(type.getContext(), getStoredBits(type)) : type;
}

static SmallVector<Type> listTypes(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    llvm::append_range(types, function.getArgumentTypes());
    llvm::append_range(types, function.getResultTypes());
  }
  return types;
}

static bool holdsComplex(Type type) { return isa<ComplexType>(getElementTypeOrSelf(type)); }

/// The casts vanish once the types have changed.
static Value bridge(Emitter &b, Value value, Type type) {
  return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

/// Null for an op that needs no change.
static Value lower(Emitter &b, Operation *op) {
  auto bitsOf = [&](Value value) {
    return Bits(b, bridge(b, value, getWordType(value.getType())));
  };
  auto join = [&](Value real, Value imaginary) -> Value {
    unsigned width = Bits(b, real).width();
    return Bits(b, real).resize(2 * width) | Bits(b, imaginary).resize(2 * width) << width;
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](complex::CreateOp create) { return join(create.getReal(), create.getImaginary()); })
      .Case([&](complex::ConstantOp constant) {
        auto part = [&](int i) {
          return arith::ConstantOp::create(b, cast<FloatAttr>(constant.getValue()[i]));
        };
        Value real = part(0);
        return join(real, part(1));
      })
      .Case([&](complex::ReOp part) { return bitsOf(part.getComplex()).as(part.getType()); })
      .Case([&](complex::ImOp part) {
        Bits word = bitsOf(part.getComplex());
        return (word >> word.width() / 2).as(part.getType());
      })
      .Case([&](complex::BitcastOp cast) {
        return bitsOf(cast.getOperand()).as(getWordType(cast.getType()));
      })
      .Default(Value());
}

namespace {
struct LowerComplex : impl::LowerComplexPassBase<LowerComplex> {
  void runOnOperation() override {
    bool hasComplex = false;
    WalkResult walk = getOperation().walk([&](Operation *op) -> WalkResult {
      for (Type type : listTypes(op)) {
        hasComplex |= holdsComplex(type);
        if (getElementTypeOrSelf(type).isInteger(128))
          return refuseType(op, type);
        if (isa<func::FuncOp>(op) && isa<ComplexType>(type) && getStoredBits(type) > 64)
          return op->emitError() << "pass a scalar complex<f64> as a tensor<complex<f64>>";
      }
      return success();
    });
    if (walk.wasInterrupted() || (hasComplex && failed(lowerAll())))
      signalPassFailure();
  }

  LogicalResult lowerAll() {
    ModuleOp module = getOperation();
    // A named op's meaning follows from its types.
    IRRewriter rewriter(&getContext());
    module.walk([&](linalg::LinalgOp op) {
      bool isPlainFill = isa<linalg::FillOp>(op) &&
                         op->getOperand(0).getType() == getElementTypeOrSelf(op->getOperand(1));
      rewriter.setInsertionPoint(op);
      if (!isPlainFill && llvm::any_of(op->getOperandTypes(), holdsComplex))
        (void)linalg::generalizeNamedOp(rewriter, op);
    });

    ConversionTarget target(getContext());
    target.addIllegalDialect<complex::ComplexDialect>();
    target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
    target.addLegalOp<complex::CreateOp, complex::ConstantOp, complex::ReOp, complex::ImOp,
                      complex::BitcastOp>();
    RewritePatternSet patterns(&getContext());
    populateComplexToStandardConversionPatterns(patterns);
    if (failed(applyPartialConversion(module, target, std::move(patterns))))
      return failure();

    module.walk([](Operation *op) {
      Emitter b(op->getLoc(), op);
      if (Value word = lower(b, op)) {
        op->getResult(0).replaceAllUsesWith(bridge(b, word, op->getResult(0).getType()));
        op->erase();
      }
    });
    replaceTypes(module, getWordType);
    return success();
  }
};
} // namespace

} // namespace stepwell
