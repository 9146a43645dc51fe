// Lowers `sw.mma` to the instruction that it names:
//   sw.mma "avx2.vpmaddwd" %a, %b, %c  ->  %c + llvm.x86.avx2.pmadd.wd(%a, %b)
// On a chip without it, the op is spelled out. So any chip's schedule runs on any other, which is
// how the tests cover chips that are not at hand. The microkernel's barriers on indices go here
// too.

#include "compiler/Codegen/Common/Vectors.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Target/CpuInstructions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERCPUMMAPASS
#include "compiler/Codegen/Passes.h.inc"

/// Hides from LLVM how a value in a register of this class came about. It costs no instruction.
static Value hide(Emitter &b, Value value, StringRef registerClass) {
  return LLVM::InlineAsmOp::create(b, value.getType(), value, "",
                                   ("=" + registerClass + ",0").str(), /*has_side_effects=*/false,
                                   /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
                                   nullptr, nullptr)
      .getRes();
}

static Value callIntrinsic(Emitter &b, sw::MmaOp op, const CpuInstruction &instruction) {
  Values operands = {op.getLhs(), op.getRhs()};
  if (instruction.unsignedRhs)
    std::swap(operands[0], operands[1]);
  if (!instruction.addsSeparately)
    operands.insert(operands.begin(), op.getAcc());
  Value result = LLVM::CallIntrinsicOp::create(b, op.getType(),
                                               b.getStringAttr(instruction.intrinsic), operands)
                     .getResult(0);
  // LLVM would regroup the additions of an unrolled loop to shorten their chain, and spill for it.
  return instruction.addsSeparately ? hide(b, add(b, op.getAcc(), result), "v") : result;
}

/// The instruction adds pairs of products in 16 bits, and another adds pairs of those.
static Value multiplySmallBytes(Emitter &b, sw::MmaOp op) {
  auto call = [&](Type type, StringRef intrinsic, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(intrinsic), operands)
        .getResult(0);
  };
  auto halves = VectorType::get({2 * op.getType().getNumElements()}, b.getI16Type());
  Value pairs = call(halves, kSmallBytesInstruction.intrinsic, {op.getRhs(), op.getLhs()});
  Value ones = repeat(b, arith::ConstantIntOp::create(b, 1, 16), halves.getNumElements());
  return add(b, op.getAcc(),
             call(op.getType(), findCpuInstruction("avx2.vpmaddwd")->intrinsic, {pairs, ones}));
}

static Value spellOut(Emitter &b, sw::MmaOp op) {
  int64_t m = op.getShape()[1];
  int64_t n = op.getShape()[2];
  int64_t depth = op.getShape()[3];
  Type element = op.getType().getElementType();
  // For each lane of the result, the operand's element that it takes at depth k.
  auto gather = [&](Value operand, bool isUnsigned, int64_t k, auto getRow) {
    auto lanes =
        llvm::map_to_vector(llvm::seq(getLength(op.getAcc())),
                            [&](int64_t lane) -> int64_t { return getRow(lane) * depth + k; });
    return widen(b, b.createOrFold<vector::ShuffleOp>(operand, operand, lanes), element,
                 isUnsigned);
  };

  Value sum = op.getAcc();
  for (int64_t k : llvm::seq(depth)) {
    Value lhs = gather(op.getLhs(), false, k, [&](int64_t lane) { return lane / n; });
    Value rhs = gather(op.getRhs(), op.getUnsignedRhs(), k,
                       [&](int64_t lane) { return lane / (m * n) * n + lane % n; });
    // `vector.fma` is fused only where the chip can.
    sum = isa<FloatType>(element) ? vector::FMAOp::create(b, lhs, rhs, sum)
                                  : add(b, sum, arith::MulIOp::create(b, lhs, rhs));
  }
  return sum;
}

namespace {
struct LowerCpuMma : impl::LowerCpuMmaPassBase<LowerCpuMma> {
  void runOnOperation() override {
    sw::TargetAttr target = getTarget(getOperation());
    getOperation().walk([](sw::BarrierOp op) {
      Emitter b(op.getLoc(), op);
      Value word = arith::IndexCastOp::create(b, b.getI64Type(), op.getValue());
      op->replaceAllUsesWith(arith::IndexCastOp::create(b, op.getType(), hide(b, word, "r")));
      op.erase();
    });
    getOperation().walk([&](sw::MmaOp op) {
      const CpuInstruction *instruction = findCpuInstruction(op.getInstruction());
      bool isNative =
          instruction && !instruction->intrinsic.empty() && instruction->isAvailableOn(target);
      Emitter b(op.getLoc(), op);
      bool isSmall = op.getInstruction() == kSmallBytesInstruction.name &&
                     kSmallBytesInstruction.isAvailableOn(target);
      op.replaceAllUsesWith(isSmall    ? multiplySmallBytes(b, op)
                            : isNative ? callIntrinsic(b, op, *instruction)
                                       : spellOut(b, op));
      op.erase();
    });
  }
};
} // namespace
} // namespace stepwell
