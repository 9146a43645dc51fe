// What differs between AMD and NVIDIA in the lowering to LLVM.

#ifndef STEPWELL_COMPILER_CODEGEN_COMPUTE_VENDOR_H
#define STEPWELL_COMPILER_CODEGEN_COMPUTE_VENDOR_H

#include "compiler/Codegen/Compute/IndexSplitter.h"
#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Target/GpuChip.h"
#include "compiler/Target/MatrixInstructions.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell {

/// LLVM numbers them alike for both.
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kSharedSpace = 3;

/// One shader, as it is being built.
struct ComputeShader {
  Bits toWord(Value index) {
    return {b, b.createOrFold<arith::IndexCastOp>(b.getI32Type(), index)};
  }
  Value constant(int64_t number, unsigned bits = 32) {
    return arith::ConstantIntOp::create(b, number, bits);
  }
  /// The address of an element of a buffer or of a shared array.
  Value locate(Value buffer, Value index);
  /// The size of a buffer, if its offsets are known to fit in 31 bits.
  static std::optional<int64_t> findSmallSize(Value buffer);
  /// A null `result` is `void`.
  Value callIntrinsic(const Twine &name, Type result, ValueRange operands);

  Emitter b;
  GpuChip chip;
  LLVM::LLVMFuncOp function = nullptr;
  std::optional<IndexSplitter> splitter = std::nullopt;
  /// Of whole buffers and of shared arrays.
  DenseMap<Value, Value> pointers = DenseMap<Value, Value>();
  DenseMap<Operation *, Value> tensorMaps = DenseMap<Operation *, Value>();
};

/// Emits at the shader's insertion point. Words are i32.
class Vendor {
public:
  explicit Vendor(ComputeShader &shader) : shader(shader), b(shader.b) {}
  virtual ~Vendor() = default;

  /// Makes the function a kernel for so many threads.
  virtual void declareKernel(int64_t threads) = 0;
  virtual Value readThread() = 0;
  virtual Value readWorkgroup() = 0;
  virtual void meet() = 0;
  virtual void keepOrder() {}
  /// The word of the lane whose number is this one's XOR `distance`.
  virtual Value shuffle(Value word, int64_t distance) = 0;
  /// To about 2 units in the last place.
  virtual Value exp2(Value x) = 0;
  /// `sum` plus the products of the signed bytes of two words.
  virtual Value dot(Value lhs, Value rhs, Value sum) = 0;
  virtual Value multiply(const MatrixInstruction &instruction, sw::MmaOp op) = 0;
  /// What stands for an op that only this vendor has, or has its own way for.
  virtual std::optional<Values> lowerOwn(Operation *op) { return std::nullopt; }

protected:
  ComputeShader &shader;
  Emitter &b;
};

std::unique_ptr<Vendor> createAmdgpu(ComputeShader &shader);
std::unique_ptr<Vendor> createNvptx(ComputeShader &shader);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMPUTE_VENDOR_H
