// AMD's instructions, as LLVM's intrinsics. None needs ROCm's device libraries.

#include "compiler/Codegen/Compute/Vendor.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell {
namespace {

class Amdgpu : public Vendor {
public:
  using Vendor::Vendor;

  void declareKernel(int64_t threads) override {
    shader.function.setCConv(LLVM::CConv::AMDGPU_KERNEL);
    shader.function.setPassthroughAttr(
        b.getArrayAttr({b.getStrArrayAttr({"amdgpu-flat-work-group-size",
                                           llvm::formatv("{0},{0}", threads).str()}),
                        b.getStrArrayAttr({"uniform-work-group-size", "true"})}));
  }

  Value readThread() override { return call("workitem.id.x", b.getI32Type(), {}); }
  Value readWorkgroup() override { return call("workgroup.id.x", b.getI32Type(), {}); }

  /// It orders shared memory alone, so that loads of the next step stay in flight.
  void meet() override {
    auto fence = [&](LLVM::AtomicOrdering ordering) {
      LLVM::FenceOp::create(b, ordering, "workgroup")
          ->setAttr(LLVM::LLVMDialect::getMmraAttrName(),
                    b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
    };
    fence(LLVM::AtomicOrdering::release);
    call("s.barrier", nullptr, {});
    fence(LLVM::AtomicOrdering::acquire);
  }

  void keepOrder() override { call("sched.barrier", nullptr, shader.constant(0)); }

  Value shuffle(Value word, int64_t distance) override {
    // A swizzle stays within 32 lanes. Its pattern has 5 bits each to AND, OR and XOR a lane with.
    if (distance < 32)
      return call("ds.swizzle", word.getType(), {word, shader.constant(distance << 10 | 31)});
    Value partner = (Bits(b, readThread()) ^ distance) << 2;
    return call("ds.bpermute", word.getType(), {partner, word});
  }

  Value exp2(Value x) override { return call("exp2", x.getType(), x); }

  Value dot(Value lhs, Value rhs, Value sum) override {
    return call("sdot4", sum.getType(), {lhs, rhs, sum, shader.constant(0, 1)});
  }

  Value multiply(const MatrixInstruction &instruction, sw::MmaOp op) override {
    bool isMfma = StringRef(instruction.code).starts_with("mfma");
    Type type = getOperandType(instruction, op.getLhs().getType().getNumElements(), isMfma);
    Value lhs = LLVM::BitcastOp::create(b, type, op.getLhs());
    Value rhs = LLVM::BitcastOp::create(b, type, op.getRhs());
    Values operands = {lhs, rhs, op.getAcc()};
    if (isMfma) {
      // No lanes take others' operands.
      operands.append(3, shader.constant(0));
    } else if (instruction.factor == Factor::I8) {
      Value isSigned = shader.constant(1, 1);
      operands = {isSigned, lhs, isSigned, rhs, op.getAcc(), /*clamps=*/shader.constant(0, 1)};
    }
    return call(instruction.code, op.getType(), operands);
  }

  /// In a loop, a load through a descriptor needs no vector instruction to move on: it adds a
  /// scalar offset to the lane's own.
  std::optional<Values> lowerOwn(Operation *op) override {
    if (!isa<memref::LoadOp, vector::LoadOp>(op) || !op->getParentOfType<scf::ForOp>())
      return std::nullopt;
    Value buffer = op->getOperand(0);
    std::optional<int64_t> size = ComputeShader::findSmallSize(buffer);
    if (!size)
      return std::nullopt;
    // One channel of 32 bits. RDNA also has a bit that must be set, and a mode for plain bounds.
    int64_t flags = 7 << 12 | 4 << 15 | (shader.chip.subgroup == 32 ? 1 << 24 | 3 << 28 : 0);
    // The last word may be only partly in the buffer, and would then read as zeros.
    Value descriptor = call("make.buffer.rsrc", LLVM::LLVMPointerType::get(b.getContext(), 8),
                            {shader.locate(buffer, Index(0).get(b)), shader.constant(0, 16),
                             shader.constant(static_cast<int64_t>(llvm::alignTo(*size, 4)), 64),
                             shader.constant(flags)});
    auto [shared, own] = shader.splitter->split(b, op->getOperand(1));
    int64_t bytes = getElementTypeOrSelf(buffer).getIntOrFloatBitWidth() / 8;
    return Values{call("raw.ptr.buffer.load", op->getResult(0).getType(),
                       {descriptor, shader.toWord((own * bytes).get(b)),
                        shader.toWord((shared * bytes).get(b)), shader.constant(0)})};
  }

private:
  Value call(const Twine &name, Type result, ValueRange operands) {
    return shader.callIntrinsic("amdgcn." + name, result, operands);
  }

  Type getOperandType(const MatrixInstruction &instruction, int64_t words, bool isMfma) {
    if (instruction.factor == Factor::F32)
      return b.getF32Type();
    if (getBits(instruction.factor) == 8)
      return isMfma && words <= 2 ? Type(b.getIntegerType(32 * words))
                                  : VectorType::get({words}, b.getI32Type());
    // Only the newest take bf16 by that name.
    bool takesIntegers = instruction.factor == Factor::BF16 && !(isMfma && words == 4);
    return VectorType::get(
        {2 * words}, takesIntegers ? b.getI16Type() : getType(b.getContext(), instruction.factor));
  }
};

} // namespace

std::unique_ptr<Vendor> createAmdgpu(ComputeShader &shader) {
  return std::make_unique<Amdgpu>(shader);
}

} // namespace stepwell
