// Replaces a kernel's ops on tensors by the design that its schedule describes, and that by its
// text, which no later pass can then disturb:
//   sw.kernel @k(%a, %b, %c) { linalg.generic }
//   ->  sw.design %a, %b, %c { aie.device(npu1) { ... } }  ->  sw.run_design %a, %b, %c "module
//   ..."

#include "compiler/Codegen/NPU/Design.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Aie/Aie.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

namespace stepwell {
#define GEN_PASS_DEF_EXPANDNPUSCHEDULEPASS
#define GEN_PASS_DEF_SERIALIZEDESIGNSPASS
#include "compiler/Codegen/Passes.h.inc"

namespace {

struct ExpandNpuSchedule : impl::ExpandNpuSchedulePassBase<ExpandNpuSchedule> {
  void runOnOperation() override {
    sw::KernelOp kernel = getOperation();
    auto schedule = dyn_cast_if_present<sw::NpuScheduleAttr>(kernel.getScheduleAttr());
    if (!schedule)
      return;
    if (!fits(schedule, kernel) || kernel.getNumResults() > 0) {
      kernel.emitOpError("needs buffers, and a schedule that fits its computation");
      return signalPassFailure();
    }
    NpuKernel computation = *NpuKernel::read(kernel);
    Emitter b = Emitter::atBlockTerminator(kernel.getLoc(), &kernel.front());
    auto design = sw::DesignOp::create(b, kernel.getArguments());
    b.setInsertionPointToStart(&design.getBodyRegion().emplaceBlock());
    npu::emitDesign(b, NpuPlan::get(computation, *findNpuChip(getTarget(kernel)), schedule),
                    kernel.getArgumentTypes());
    while (Operation *before = design->getPrevNode())
      before->erase();
    kernel.removeScheduleAttr();

    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    design.walk(
        [&](aie::CoreOp core) { eliminateCommonSubExpressions(rewriter, dominance, core); });
  }
};

struct SerializeDesigns : impl::SerializeDesignsPassBase<SerializeDesigns> {
  void runOnOperation() override {
    for (sw::DesignOp design : llvm::to_vector(getOperation().getOps<sw::DesignOp>())) {
      Emitter b(design.getLoc(), design);
      sw::RunDesignOp::create(b, design.getBuffers(),
                              npu::printDesigns({&design.getBody()->front()}));
      design.erase();
    }
  }
};

} // namespace
} // namespace stepwell
