// Holds each narrow integer or float in the next width that is computed with, and then splits what
// is too wide. The bits above a narrow value hold anything, until an op needs them clean:
//   arith.addi : i8  ->  arith.addi : i32        arith.divui : i8  ->  arith.divui (x & 255, y &
//   255) : i32

#include "compiler/Codegen/GPU/Retyper.h"
#include "compiler/Codegen/GPU/WideIntegers.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Target/GpuChip.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace stepwell {

#define GEN_PASS_DEF_EMULATEINTEGERSPASS
#include "compiler/Codegen/Passes.h.inc"

static bool readsAsSigned(OpOperand &use) {
  using enum arith::CmpIPredicate;
  Operation *op = use.getOwner();
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained({slt, sle, sgt, sge}, comparison.getPredicate());
  return isa<arith::DivSIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp, arith::SIToFPOp,
             arith::ExtSIOp, arith::IndexCastOp>(op) ||
         (isa<arith::ShRSIOp>(op) && use.getOperandNumber() == 0);
}

static bool ignoresHighBits(OpOperand &use) {
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp, arith::OrIOp,
             arith::XOrIOp, arith::TruncIOp, arith::BitcastOp, arith::ExtFOp, memref::StoreOp>(
             use.getOwner()) ||
         (isa<arith::ShLIOp>(use.getOwner()) && use.getOperandNumber() == 0);
}

namespace {

class Widener : public Retyper {
public:
  using Retyper::Retyper;

private:
  SmallVector<Type, 2> convert(Type type) const override {
    unsigned width = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 1;
    auto held = static_cast<unsigned>(std::max<uint64_t>(llvm::PowerOf2Ceil(width), 32));
    return SmallVector<Type, 2>(width == 1 || width == held ? 0 : 1,
                                IntegerType::get(type.getContext(), held));
  }

  Type getHeldType(Type type) const { return convert(type).empty() ? type : convert(type).front(); }

  Value read(OpOperand &use) {
    Value value = getParts(use.get()).front();
    if (value == use.get() || ignoresHighBits(use))
      return value;
    Bits held(b, value);
    unsigned width = use.get().getType().getIntOrFloatBitWidth();
    unsigned spare = held.width() - width;
    if (readsAsSigned(use))
      return (held << spare).shiftRightSigned(spare);
    return width < 64 ? held & llvm::maskTrailingOnes<uint64_t>(width) : held << spare >> spare;
  }

  Values rewrite(Operation *op) override {
    Values operands(
        llvm::map_range(op->getOpOperands(), [&](OpOperand &use) { return read(use); }));
    if (auto store = dyn_cast<memref::StoreOp>(op)) {
      Value narrow = Bits(b, operands[0]).as(store.getValue().getType());
      b.clone(*op)->setOperand(0, narrow);
      return {};
    }
    Type type = getHeldType(op->getResult(0).getType());
    if (isa<memref::LoadOp, arith::ConstantOp, arith::TruncFOp>(op))
      return {Bits(b, b.clone(*op)->getResult(0)).as(type)};
    if (auto widening = dyn_cast<arith::ExtFOp>(op))
      return {
          b.createOrFold<arith::ExtFOp>(type, Bits(b, operands[0]).as(widening.getIn().getType()))};
    if (isa<arith::ExtSIOp>(op) && operands[0].getType() != type)
      return {b.createOrFold<arith::ExtSIOp>(type, operands[0])};
    if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp>(op))
      return {Bits(b, operands[0]).as(type)};

    // Without its promises, which do not hold for the bits above.
    SmallVector<NamedAttribute> attributes;
    if (Attribute predicate = op->getAttr("predicate"))
      attributes.emplace_back("predicate", predicate);
    return b.create(b.getLoc(), op->getName().getIdentifier(), operands, type, attributes)
        ->getResults();
  }
};

struct EmulateIntegers : impl::EmulateIntegersPassBase<EmulateIntegers> {
  void runOnOperation() override {
    sw::TargetAttr target = getTarget(getOperation());
    for (gpu::LaunchOp launch : getLaunches(getOperation())) {
      GpuChip chip = getGpuChip(target);
      WalkResult walk = launch.walk([&](Operation *op) -> WalkResult {
        if (chip.float64 || llvm::none_of(op->getResultTypes(), std::mem_fn(&Type::isF64)))
          return success();
        return emitError(op->getLoc()) << "this needs f64, but the target '" << target.getName()
                                       << "' lacks the feature float64 (shaderFloat64)";
      });
      if (walk.wasInterrupted())
        return signalPassFailure();

      Widener(launch).run();
      unsigned widest = 0;
      launch.walk([&](Operation *op) {
        for (auto type : llvm::make_filter_range(op->getResultTypes(), llvm::IsaPred<IntegerType>))
          widest = std::max(widest, type.getIntOrFloatBitWidth());
      });
      for (; widest > (chip.int64 ? 64 : 32); widest /= 2)
        splitIntegers(launch, widest);

      // Not with the host, whose values would have to be passed.
      IRRewriter rewriter(&getContext());
      DominanceInfo dominance(launch);
      eliminateCommonSubExpressions(rewriter, dominance, launch);
    }
  }
};

} // namespace
} // namespace stepwell
