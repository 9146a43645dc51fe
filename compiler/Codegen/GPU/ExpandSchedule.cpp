// Replaces a kernel's ops on tensors by launches, each with the scalar code of one thread. What is
// left outside them runs on the host.

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Target/GpuChip.h"

#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

#define GEN_PASS_DEF_EXPANDGPUSCHEDULEPASS
#include "compiler/Codegen/Passes.h.inc"

/// Positions have 32 bits, and a tile may start near the end. Wide elements are reached by words.
constexpr int64_t kMostElements = 2'000'000'000;

static void checkSizes(Evaluator &evaluator, sw::KernelOp kernel) {
  auto check = [&](ArrayRef<Index> sizes, int64_t words = 1) {
    int64_t most = kMostElements / words;
    Index count = 1;
    for (Index size : sizes)
      count = min(count, most + 1) * min(size, most + 1);
    emitCheck(evaluator.b, count <= most,
              "on a GPU, a tensor " + Twine(words > 1 ? "of this type" : "or a reduction") +
                  " has at most " + Twine(most) + " elements",
              {});
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(kernel.front()))) {
    for (Value result : op->getResults())
      if (isa<TensorType>(result.getType()) && !result.use_empty())
        check(evaluator.getSizes(result),
              std::max<int64_t>(getElementBytes(getElementTypeOrSelf(result)) / 4, 1));
    if (isReduction(op))
      check(llvm::map_to_vector(getReducedLoops(cast<linalg::GenericOp>(op)),
                                [&](int64_t loop) { return evaluator.getLoopSizes(op)[loop]; }));
  }
}

/// Gives `tensor`'s buffer the fills and insertions that it starts as.
static void emitStart(Evaluator &evaluator, Value tensor) {
  Emitter &b = evaluator.b;
  SmallVector<tensor::InsertOp> insertions;
  while (auto insert = tensor.getDefiningOp<tensor::InsertOp>()) {
    insertions.push_back(insert);
    tensor = insert.getDest();
  }
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>()) {
    Index count = product(evaluator.getSizes(tensor));
    Address target = viewFlat(b, getBuffer(tensor), count);
    int64_t run = std::gcd(count.known().value_or(1),
                           std::min<int64_t>(128 / getStoredBits(fill.value().getType()), 16));
    launchEach(b, count / run, GpuFeatures().threads, [&](Index item) {
      for (int64_t i : llvm::seq(run))
        storeAt(evaluator.math, b, fill.value(), target, item * run + i, {});
    });
  }
  launchEach(b, insertions.empty() ? 0 : 1, 1, [&](Index) {
    for (tensor::InsertOp insert : llvm::reverse(insertions))
      storeInsertion(b, insert);
  });
}

namespace {

struct ExpandGpuSchedule : impl::ExpandGpuSchedulePassBase<ExpandGpuSchedule> {
  void runOnOperation() override {
    sw::KernelOp kernel = getOperation();
    if (!isGpu(getTarget(kernel)))
      return;
    Operation *root = getRootOp(kernel);
    if (!root || !kernel.getSchedule()) {
      kernel.emitOpError("needs a computation and its schedule");
      return signalPassFailure();
    }

    Emitter b(root->getLoc(), kernel.front().getTerminator());
    Evaluator evaluator(b, kernel);
    evaluator.clampsPads = true;
    checkSizes(evaluator, kernel);
    if (isa<tensor::InsertOp>(root)) {
      emitStart(evaluator, root->getResult(0));
    } else {
      if (updatesInMemory(root))
        for (Value destination : cast<DestinationStyleOpInterface>(root).getDpsInits())
          emitStart(evaluator, destination);
      TypeSwitch<Attribute>(kernel.getScheduleAttr())
          .Case<sw::GpuLoopsAttr, sw::GpuTransposeAttr, sw::GpuMatmulAttr, sw::GpuAttentionAttr,
                sw::GpuMmaAttr, sw::GpuMmaAttentionAttr>(
              [&](auto schedule) { expand(evaluator, kernel, schedule); });
    }
    eraseComputation(kernel);
  }
};

} // namespace
} // namespace stepwell
