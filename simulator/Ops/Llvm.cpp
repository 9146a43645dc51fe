// The few ops of the `llvm` dialect that stand among vector code before it is lowered.

#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Sw.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell::sim {

/// From Intel's and Arm's descriptions of the instructions, and not from the compiler's table.
static void translateIntrinsic(Translator &t, LLVM::CallIntrinsicOp op) {
  StringRef name = op.getIntrin();
  OperandRange in = op.getArgs();
  if (op.getNumResults() != 1 || in.size() < 2 || !isa<VectorType>(op.getResult(0).getType()))
    unsupported("the intrinsic " + name + " cannot be run");
  Value result = op.getResult(0);
  int64_t lanes = t.cells(result).count;
  if (name.starts_with("llvm.x86.") && (name.contains(".pmadd.wd") || name.contains(".pmaddw.d")))
    return MultiplyAccumulate{{lanes, 1, 1, 2}}.emit(t, in[0], in[1], nullptr, result);
  if (in.size() == 3 && name.starts_with("llvm.x86.avx512.vpdpbusd."))
    return MultiplyAccumulate{{lanes, 1, 1, 4}, true}.emit(t, in[2], in[1], in[0], result);
  if (in.size() == 3 && name.starts_with("llvm.x86.avx512bf16.dpbf16ps."))
    return MultiplyAccumulate{{lanes, 1, 1, 2}}.emit(t, in[1], in[2], in[0], result);
  if (in.size() == 3 && name.starts_with("llvm.aarch64.neon.sdot"))
    return MultiplyAccumulate{{lanes, 1, 1, 4}}.emit(t, in[1], in[2], in[0], result);
  if (in.size() == 3 && name.starts_with("llvm.aarch64.neon.smmla"))
    return MultiplyAccumulate{{1, 2, 2, 8}}.emit(t, in[1], in[2], in[0], result);
  unsupported("the intrinsic " + name + " cannot be run");
}

void addLlvmRules(Rules &rules) {
  rules.add(translateIntrinsic);
  rules.add([](Translator &t, LLVM::InlineAsmOp op) {
    if (!op.getAsmString().empty() || !op.getConstraints().ends_with(",0"))
      unsupported("only empty assembly that passes a value through can be run");
    t.emitMoves(op.getOperands(), op->getResults());
  });
}

} // namespace stepwell::sim
