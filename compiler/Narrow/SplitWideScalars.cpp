// Passes an i128, which holds a complex<f64>, to a kernel as two words:
//   sw.dispatch @k ins(%z : i128)   ->   sw.dispatch @k ins(%low, %high : i64, i64)
// It runs on a kernel in codegen, and on host code in hal.

#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Passes.h"

namespace stepwell {
#define GEN_PASS_DEF_SPLITWIDESCALARSPASS
#include "compiler/Narrow/Passes.h.inc"

static void splitArguments(sw::KernelOp kernel) {
  Block &body = kernel.front();
  Emitter b = Emitter::atBlockBegin(kernel.getLoc(), &body);
  for (unsigned i : llvm::reverse(llvm::seq(body.getNumArguments()))) {
    if (!body.getArgument(i).getType().isInteger(128))
      continue;
    Bits low(b, body.insertArgument(i + 1, b.getI64Type(), b.getLoc()));
    Bits high(b, body.insertArgument(i + 2, b.getI64Type(), b.getLoc()));
    body.getArgument(i).replaceAllUsesWith(low.resize(128) | high.resize(128) << 64);
    body.eraseArgument(i);
    kernel.removeArgAttrsAttr();
    kernel.setFunctionType(b.getFunctionType(body.getArgumentTypes(), kernel.getResultTypes()));
  }
}

static void splitInputs(sw::DispatchOp dispatch) {
  Emitter b(dispatch.getLoc(), dispatch);
  Values inputs;
  for (Value input : dispatch.getInputs()) {
    if (input.getType().isInteger(128))
      inputs.append({Bits(b, input).resize(64), (Bits(b, input) >> 64).resize(64)});
    else
      inputs.push_back(input);
  }
  dispatch.getInputsMutable().assign(inputs);
}

namespace {
struct SplitWideScalars : impl::SplitWideScalarsPassBase<SplitWideScalars> {
  void runOnOperation() override {
    getOperation()->walk(splitArguments);
    getOperation()->walk(splitInputs);
  }
};
} // namespace

} // namespace stepwell
