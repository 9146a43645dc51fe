// Gathers upstream's conversions to the LLVM dialect. Math that LLVM has no intrinsic for becomes
// a call of libm, which is exact for every type.

#include "compiler/Codegen/Common/LowerToLLVM.h"

#include "compiler/Codegen/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERKERNELSTOLLVMPASS
#include "compiler/Codegen/Passes.h.inc"

namespace {

/// Calls the f64 function of libm that has the op's name.
template <typename Op>
struct CallLibm : ConvertOpToLLVMPattern<Op> {
  explicit CallLibm(const LLVMTypeConverter &converter)
      : ConvertOpToLLVMPattern<Op>(converter, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(Op op, Op::Adaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Type f64 = rewriter.getF64Type();
    Value operand = adaptor.getOperand();
    bool isNarrow = operand.getType() != f64;
    if (isNarrow)
      operand = LLVM::FPExtOp::create(rewriter, op.getLoc(), f64, operand);
    FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
        rewriter, op->template getParentOfType<ModuleOp>(), op->getName().stripDialect(), f64, f64);
    Value result = LLVM::CallOp::create(rewriter, op.getLoc(), *callee, operand).getResult();
    if (isNarrow)
      result = LLVM::FPTruncOp::create(rewriter, op.getLoc(), op.getType(), result);
    rewriter.replaceOp(op, result);
    return success();
  }
};

template <typename Op, llvm::FPClassTest Classes>
struct TestClass : OpConversionPattern<Op> {
  using OpConversionPattern<Op>::OpConversionPattern;

  LogicalResult matchAndRewrite(Op op, Op::Adaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(op, op.getType(), adaptor.getOperand(), Classes);
    return success();
  }
};

/// LLVM's `powi` takes only an i32, and is not exact.
struct RaiseInDoubles : OpConversionPattern<math::FPowIOp> {
  explicit RaiseInDoubles(MLIRContext *context) : OpConversionPattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(math::FPowIOp op, OpAdaptor,
                                ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    auto convert = [&](Value value, Type type) {
      return convertScalarToDtype(b, op.getLoc(), value, type, /*isUnsignedCast=*/false);
    };
    Value base = convert(op.getLhs(), b.getF64Type());
    Value exponent = convert(convert(op.getRhs(), b.getI64Type()), b.getF64Type());
    rewriter.replaceOp(op, convert(math::PowFOp::create(b, base, exponent), op.getType()));
    return success();
  }
};

/// Upstream's expansion mixes up the two bounds.
struct ExpandClamp : OpConversionPattern<math::ClampFOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(math::ClampFOp op, OpAdaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(), op.getMax());
    rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin());
    return success();
  }
};

/// Squares and multiplies, once for each bit of the exponent.
struct ExpandIntegerPower : OpConversionPattern<math::IPowIOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(math::IPowIOp op, OpAdaptor,
                                ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    auto constant = [&](int64_t x) { return arith::ConstantIntOp::create(b, op.getType(), x); };
    auto compare = [&](arith::CmpIPredicate predicate, Value x, int64_t y) {
      return arith::CmpIOp::create(b, predicate, x, constant(y));
    };
    Value result = constant(1);
    Value square = op.getLhs();
    for (int64_t bit : llvm::seq<int64_t>(op.getType().getIntOrFloatBitWidth())) {
      Value shifted = arith::ShRUIOp::create(b, op.getRhs(), constant(bit));
      Value isSet =
          compare(arith::CmpIPredicate::ne, arith::AndIOp::create(b, shifted, constant(1)), 0);
      result = arith::SelectOp::create(b, isSet, arith::MulIOp::create(b, result, square), result);
      square = arith::MulIOp::create(b, square, square);
    }
    // A negative power rounds to zero, unless the base is 1 or -1.
    Value isUnit = compare(arith::CmpIPredicate::eq, math::AbsIOp::create(b, op.getLhs()), 1);
    Value keep =
        arith::OrIOp::create(b, isUnit, compare(arith::CmpIPredicate::sge, op.getRhs(), 0));
    rewriter.replaceOpWithNewOp<arith::SelectOp>(op, keep, result, constant(0));
    return success();
  }
};

/// A view of an argument is gone by now. This is for one of scratch, or of another view.
struct LowerView : ConvertOpToLLVMPattern<sw::ViewOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(sw::ViewOp op, OpAdaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Location location = op.getLoc();
    Value data = MemRefDescriptor(adaptor.getSource()).alignedPtr(rewriter, location);
    data = LLVM::GEPOp::create(rewriter, location, data.getType(), rewriter.getI8Type(), data,
                               ArrayRef<LLVM::GEPArg>{createIndexAttrConstant(
                                   rewriter, location, getIndexType(), op.getOffset())});
    SmallVector<Value> sizes;
    SmallVector<Value> strides;
    Value count;
    getMemRefDescriptorSizes(location, op.getType(), adaptor.getSizes(), rewriter, sizes, strides,
                             count, /*sizeInBytes=*/false);
    rewriter.replaceOp(op, Value(createMemRefDescriptor(location, op.getType(), data, data, sizes,
                                                        strides, rewriter)));
    return success();
  }
};

} // namespace

/// Last op first. Each splits its block, so upstream's order moves a quadratic number of ops.
static void lowerToBranches(ModuleOp module) {
  SmallVector<Operation *> structured;
  module.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect()) && op->getNumRegions() != 0)
      structured.push_back(op);
  });
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(module.getContext());
  // What does not convert is reported with all else that is left.
  for (Operation *op : structured)
    (void)applicator.matchAndRewrite(op, rewriter);
}

/// `scf` has no early return, so this waits until the function is blocks and branches.
static void lowerPropagate(sw::PropagateOp op) {
  Block *before = op->getBlock();
  Block *after = before->splitBlock(op);
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  Block *leave = b.createBlock(before->getParent(), before->getParent()->end());
  LLVM::ReturnOp::create(b, op.getStatus());
  b.setInsertionPointToEnd(before);
  Value failed = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, op.getStatus(),
                                      LLVM::ConstantOp::create(b, b.getI32IntegerAttr(0)));
  constexpr uint32_t kRarely = 1;
  constexpr uint32_t kUsually = 2000;
  LLVM::CondBrOp::create(b, failed, leave, ValueRange(), after, ValueRange(),
                         std::pair(kRarely, kUsually));
  op.erase();
}

LogicalResult convertToLLVM(ModuleOp module, const LLVMTypeConverter &converter,
                            RewritePatternSet patterns) {
  MLIRContext *context = module.getContext();
  lowerToBranches(module);
  SmallVector<sw::PropagateOp> propagations;
  module.walk([&](sw::PropagateOp op) { propagations.push_back(op); });
  // Last first, so that each split moves few ops.
  llvm::for_each(llvm::reverse(propagations), lowerPropagate);

  populateAffineToStdConversionPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false);
  patterns.add<CallLibm<math::AcoshOp>, CallLibm<math::AsinhOp>, CallLibm<math::AtanhOp>,
               CallLibm<math::CbrtOp>, CallLibm<math::ErfOp>, CallLibm<math::ErfcOp>,
               CallLibm<math::ExpM1Op>, CallLibm<math::Log1pOp>>(converter);
  patterns.add<ExpandClamp, ExpandIntegerPower, RaiseInDoubles,
               TestClass<math::IsInfOp, llvm::fcInf>, TestClass<math::IsNormalOp, llvm::fcNormal>>(
      context);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);

  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp, sw::DataOp>();
  OperationName shader("spirv.module", context);
  target.addLegalOp(shader);
  target.markOpRecursivelyLegal(shader, {});
  if (failed(applyFullConversion(module, target, std::move(patterns))))
    return failure();
  SmallVector<UnrealizedConversionCastOp> bridges;
  module.walk([&](UnrealizedConversionCastOp op) { bridges.push_back(op); });
  reconcileUnrealizedCasts(bridges);
  return success();
}

namespace {
struct LowerKernelsToLLVM : impl::LowerKernelsToLLVMPassBase<LowerKernelsToLLVM> {
  void runOnOperation() override {
    LLVMTypeConverter converter(&getContext());
    RewritePatternSet patterns(&getContext());
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    patterns.add<LowerView>(converter);
    populateVectorToLLVMConversionPatterns(converter, patterns, /*reassociateFPReductions=*/true);
    if (failed(convertToLLVM(getOperation(), converter, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

} // namespace stepwell
