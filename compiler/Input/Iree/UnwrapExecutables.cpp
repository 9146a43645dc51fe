// Takes the functions out of executables, and applies what their exports say of them:
//   hal.executable { hal.executable.variant { hal.executable.export @f, module { func @f } } }
//   ->  func @f
//   flow.dispatch @executable::@f(%x)  ->  flow.dispatch.workgroups(%x) = the body of @f

#include "compiler/Input/Iree/Grid.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {
#define GEN_PASS_DEF_UNWRAPEXECUTABLESPASS
#include "compiler/Input/Iree/Passes.h.inc"

using namespace iree;

namespace {
struct Entry {
  EntryPointOp exported;
  func::FuncOp function;
  bool isLaunched = false;
};
} // namespace

/// By the names of the executable and of the export.
using Entries = llvm::MapVector<std::pair<StringAttr, StringAttr>, Entry>;

/// All variants compute the same, so the first that has a source serves.
static LogicalResult unwrap(ExecutableOp executable, SymbolTable &outer, Entries &entries) {
  ModuleOp source;
  executable.walk<WalkOrder::PreOrder>([&](ModuleOp module) {
    source = module;
    return WalkResult::interrupt();
  });
  if (!source)
    return executable.emitError("this executable holds no module, so there is nothing to compile");
  SymbolTable inner(source);
  for (auto exported : source->getBlock()->getOps<EntryPointOp>()) {
    auto function = inner.lookup<func::FuncOp>(exported.getFunction());
    if (!function || !function.getBody().hasOneBlock())
      return exported.emitError() << "the executable needs a function @" << exported.getFunction()
                                  << " with a body of one block";
    entries[{executable.getLabelAttr(), exported.getFunctionAttr()}] = {exported, function};
  }
  bool hasExports = !source->getBlock()->getOps<EntryPointOp>().empty();
  for (auto symbol : llvm::to_vector(source.getOps<SymbolOpInterface>())) {
    if (hasExports)
      symbol.setPrivate();
    if (outer.lookup(symbol.getNameAttr()) && failed(inner.renameToUnique(symbol, {&outer})))
      return symbol.emitError("another executable has a function of this name");
    symbol->moveBefore(executable);
    outer.insert(symbol);
  }
  return success();
}

static LogicalResult inlineEntry(DispatchOp launch, Entries &entries) {
  auto *found =
      entries.find({launch.getEntry().getRootReference(), launch.getEntry().getLeafReference()});
  if (found == entries.end())
    return launch.emitError() << "no executable exports " << launch.getEntry();
  Entry &entry = found->second;
  entry.isLaunched = true;
  Emitter b(launch.getLoc(), launch);
  auto inlined = WorkgroupsOp::create(b, launch.getResultTypes(), launch.getWorkload(),
                                      launch.getArguments(), launch.getSizes(), launch.getTied());
  IRMapping mapping;
  entry.function.getBody().cloneInto(&inlined.getBody(), mapping);
  entry.exported.getCount().cloneInto(&inlined.getCount(), mapping);
  Operation *end = inlined.getBody().front().getTerminator();
  b.setInsertionPoint(end);
  ReturnOp::create(b, ValueRange());
  end->erase();
  launch.replaceAllUsesWith(inlined.getResults());
  launch.erase();
  return success();
}

static LogicalResult publish(Entry &entry) {
  entry.function.setPublic();
  Block &body = entry.function.front();
  // Older dispatches have their layout nowhere else.
  if (uint64_t count = entry.exported.getConstants().value_or(0)) {
    auto b = Emitter::atBlockBegin(entry.exported.getLoc(), &body);
    PushConstantOp::create(b, b.getI32Type(), entry.exported.getConstantsAttr(), count - 1);
  }
  return expandGrid(body, [&](Emitter &b) {
    Region &count = entry.exported.getCount();
    Values workload(count.empty() ? 0 : count.getNumArguments());
    for (auto ordinal : body.getOps<WorkloadOrdinalOp>())
      if (ordinal.getOrdinal() < workload.size())
        workload[ordinal.getOrdinal()] = ordinal.getValue();
    return emitGridSize(b, count, workload);
  });
}

namespace {
struct UnwrapExecutables : impl::UnwrapExecutablesPassBase<UnwrapExecutables> {
  LogicalResult run() {
    SymbolTable symbols(getOperation());
    auto executables = llvm::to_vector(getOperation().getOps<ExecutableOp>());
    Entries entries;
    for (ExecutableOp executable : executables)
      if (failed(unwrap(executable, symbols, entries)))
        return failure();
    SmallVector<DispatchOp> launches;
    getOperation().walk([&](DispatchOp launch) { launches.push_back(launch); });
    for (DispatchOp launch : launches)
      if (failed(inlineEntry(launch, entries)))
        return failure();
    for (Entry &entry : llvm::make_second_range(entries))
      if (!entry.isLaunched && failed(publish(entry)))
        return failure();
    for (ExecutableOp executable : executables)
      executable.erase();
    return success();
  }

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
