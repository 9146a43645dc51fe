// Inlines every call, so that each exported function is one piece to fuse and to plan memory for.
// Upstream's inliner leaves in place what it cannot inline, and splits the caller's block at each
// call, which takes quadratic time. Here each op of the result is copied once.

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/SCCIterator.h"

namespace stepwell {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "compiler/Input/Passes.h.inc"

/// Calls that each make several calls grow a function exponentially.
constexpr int64_t kMostOpsAfterInlining = 10'000'000;
/// MLIR walks regions by recursion.
constexpr int64_t kDeepestAfterInlining = 500;

namespace {
/// Of a function with its calls inlined.
struct Extent {
  int64_t ops = 0;
  int64_t depth = 0;
};
} // namespace

static FailureOr<Extent> measure(func::FuncOp function, SymbolTable &symbols,
                                 const DenseMap<Operation *, Extent> &callees) {
  Extent extent;
  SmallVector<std::pair<Operation *, int64_t>> pending = {{function, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    Extent inner;
    if (auto call = dyn_cast<func::CallOp>(op)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (callee.isExternal())
        return call.emitError() << "@" << callee.getName() << " has no body, and a module cannot "
                                << "call outside functions";
      inner = callees.lookup(callee);
      --inner.depth;
    }
    extent = {extent.ops + 1 + inner.ops, std::max(extent.depth, depth + inner.depth)};
    for (Region &region : op->getRegions())
      for (Operation &child : region.getOps())
        pending.emplace_back(&child, depth + 1);
  }
  return extent;
}

static LogicalResult verifyCalls(ModuleOp module, SymbolTable &symbols) {
  DenseMap<Operation *, Extent> extents;
  const CallGraph graph(module);
  // Each function comes after all that it calls.
  for (auto cycle = llvm::scc_begin(&graph); !cycle.isAtEnd(); ++cycle) {
    if (cycle->front()->isExternal())
      continue;
    auto function = dyn_cast<func::FuncOp>(cycle->front()->getCallableRegion()->getParentOp());
    if (!function || function->getParentOp() != module)
      continue;
    if (cycle.hasCycle())
      return function.emitError() << "@" << function.getName() << " is recursive, and Stepwell "
                                  << "does not compile recursion; use `scf.while`";
    FailureOr<Extent> extent = measure(function, symbols, extents);
    if (failed(extent))
      return failure();
    if (extent->ops > kMostOpsAfterInlining)
      return function.emitError() << "with its calls inlined, @" << function.getName() << " has "
                                  << extent->ops << " ops; the limit is " << kMostOpsAfterInlining;
    if (extent->depth > kDeepestAfterInlining)
      return function.emitError() << "with its calls inlined, @" << function.getName() << " nests "
                                  << extent->depth << " regions deep; the limit is "
                                  << kDeepestAfterInlining;
    extents[function] = *extent;
  }
  return success();
}

static void inlineInto(func::FuncOp function, SymbolTable &symbols) {
  SmallVector<func::CallOp> calls;
  auto collect = [&](func::CallOp call) { calls.push_back(call); };
  function.walk(collect);
  while (!calls.empty()) {
    func::CallOp call = calls.pop_back_val();
    Operation *previous = call->getPrevNode();
    Emitter b(call.getLoc(), call);
    Block &body = symbols.lookup<func::FuncOp>(call.getCallee()).front();
    call.replaceAllUsesWith(build::cloneBody(b, body, call.getOperands()));
    for (Operation *copy = call->getPrevNode(); copy != previous; copy = copy->getPrevNode())
      copy->walk(collect);
    call.erase();
  }
}

namespace {
struct InlineCalls : impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    if (failed(verifyCalls(getOperation(), symbols)))
      return signalPassFailure();
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    for (func::FuncOp function : functions)
      if (function.isPublic())
        inlineInto(function, symbols);
    for (func::FuncOp function : functions)
      if (!function.isPublic())
        function.erase();
  }
};
} // namespace
} // namespace stepwell
