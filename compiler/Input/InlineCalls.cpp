// Inlines every call, callees first, so that each exported function is one piece to fuse and to
// plan memory for. Upstream's inliner leaves in place what it cannot inline; here that is an error.

#include "compiler/Input/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

namespace stepwell {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "compiler/Input/Passes.h.inc"

/// Calls that each make several calls grow a function exponentially.
constexpr int64_t kMostOpsAfterInlining = 10'000'000;

static SmallVector<func::CallOp> getCalls(Operation *function) {
  SmallVector<func::CallOp> calls;
  function->walk([&](func::CallOp call) { calls.push_back(call); });
  return calls;
}

/// The functions with bodies, each after all that it calls.
static FailureOr<SmallVector<func::FuncOp>> orderFunctions(ModuleOp module, SymbolTable &symbols) {
  SmallVector<func::FuncOp> order;
  DenseMap<Operation *, int64_t> inlinedSizes;
  const CallGraph graph(module);
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
    if (cycle->front()->isExternal())
      continue;
    auto function = dyn_cast<func::FuncOp>(cycle->front()->getCallableRegion()->getParentOp());
    if (!function || function->getParentOp() != module)
      continue;
    if (cycle.hasCycle())
      return function.emitError() << "@" << function.getName() << " is recursive, and Stepwell "
                                  << "does not compile recursion";
    int64_t size = 0;
    function.walk([&](Operation *) { ++size; });
    for (func::CallOp call : getCalls(function)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (callee.isExternal())
        return call.emitError() << "@" << callee.getName() << " has no body, and a module cannot "
                                << "call outside functions";
      size += inlinedSizes.lookup(callee);
    }
    if (size > kMostOpsAfterInlining)
      return function.emitError() << "with its calls inlined, @" << function.getName() << " has "
                                  << size << " ops; the limit is " << kMostOpsAfterInlining;
    inlinedSizes[function] = size;
    order.push_back(function);
  }
  return order;
}

namespace {
struct InlineCalls : impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    FailureOr<SmallVector<func::FuncOp>> order = orderFunctions(getOperation(), symbols);
    if (failed(order))
      return signalPassFailure();

    InlinerInterface inliner(&getContext());
    InlinerConfig config;
    for (func::FuncOp function : *order) {
      for (func::CallOp call : getCalls(function)) {
        auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
        callee.setNoInline(false);
        call.setNoInline(false);
        if (failed(
                inlineCall(inliner, config.getCloneCallback(), call, callee, &callee.getBody()))) {
          call.emitError() << "@" << callee.getName() << " holds an op that cannot be inlined";
          return signalPassFailure();
        }
        call.erase();
      }
    }
    for (auto function : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
      if (!function.isPublic())
        function.erase();
  }
};
} // namespace
} // namespace stepwell
