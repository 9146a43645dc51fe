// Puts the body of a dispatch that a program launches in the launch's place:
//   %r = flow.dispatch.workgroups(%x) = (%in, %out) { store (f (load %in)), %out }  ->  %r = f %x

#include "compiler/Dialect/Encodings.h"
#include "compiler/Input/Iree/Accesses.h"
#include "compiler/Input/Iree/Grid.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {
#define GEN_PASS_DEF_INLINEWORKGROUPSPASS
#include "compiler/Input/Iree/Passes.h.inc"

using namespace iree;

/// `value` as a tensor of `type`, which may differ in its encoding and in what sizes it knows.
static Value adapt(Emitter &b, Value value, Type type) {
  return value.getType() == type ? value : SetEncodingOp::create(b, type, value);
}

static LogicalResult inlineBody(WorkgroupsOp launch) {
  Emitter b(launch.getLoc(), launch);
  Block &body = launch.getBody().front();
  // The body takes the arguments, and then the results that update none.
  Values initial = launch.getArguments();
  SmallVector<int64_t> positions;
  ValueRange sizes = launch.getSizes();
  for (auto [type, tied] : llvm::zip(launch.getResultTypes(), launch.getTied())) {
    auto tensor = cast<RankedTensorType>(type);
    positions.push_back(tied < 0 ? std::ssize(initial) : tied);
    if (tied >= 0) {
      if (failed(verifyStore(launch, type, initial[tied].getType())))
        return failure();
      continue;
    }
    if (!tensor.getElementType().isSignlessIntOrIndexOrFloat())
      return launch.emitError() << "a binding cannot hold " << type;
    initial.push_back(emitZeros(b,
                                getSizes(b, tensor, sizes.take_front(tensor.getNumDynamicDims())),
                                tensor.getElementType()));
    sizes = sizes.drop_front(tensor.getNumDynamicDims());
  }
  if (initial.size() != body.getNumArguments())
    return launch.emitError() << "the dispatch takes " << body.getNumArguments()
                              << " values, but this gives it " << initial.size();

  Contents contents;
  for (auto [argument, value] : llvm::zip(body.getArguments(), initial)) {
    auto bound = dyn_cast<BoundTensorType>(argument.getType());
    if (bound && isa<RankedTensorType>(value.getType()))
      contents[argument] = adapt(b, value, dropLayout(bound.getTensor()));
    else if (argument.getType() == value.getType())
      argument.replaceAllUsesWith(value);
    else
      return launch.emitError() << "the dispatch takes " << argument.getType()
                                << ", but this gives it " << value.getType();
  }
  auto getSize = [&](Emitter &inside) {
    Values workload = launch.getWorkload();
    if (!launch.getCount().empty())
      return emitGridSize(inside, launch.getCount(), workload);
    workload.resize(3, Index(1).get(inside));
    return workload;
  };
  if (failed(prepareAccesses(body)) || failed(expandGrid(body, getSize)) ||
      failed(convertBlock(body, contents)))
    return failure();

  launch->getBlock()->getOperations().splice(launch->getIterator(), body.getOperations(),
                                             body.begin(), std::prev(body.end()));
  for (auto [result, position] : llvm::zip(launch.getResults(), positions)) {
    Value value = contents.lookup(body.getArgument(position));
    if (!value)
      return launch.emitError("a result must be one of the dispatch's bindings");
    result.replaceAllUsesWith(adapt(b, value, result.getType()));
  }
  launch.erase();
  return success();
}

namespace {
struct InlineWorkgroups : impl::InlineWorkgroupsPassBase<InlineWorkgroups> {
  void runOnOperation() override {
    if (getOperation()
            .walk([](WorkgroupsOp launch) { return WalkResult(inlineBody(launch)); })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
