#include "simulator/Logs/KernelForm.h"

#include "compiler/Input/Iree/Accesses.h"
#include "simulator/Logs/Bindings.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell::sim {

static std::optional<Grid> findWorkgroupSize(Operation *op) {
  std::string text =
      iree::getOpaqueText(op->getAttr("translation_info"), "iree_codegen.translation_info").str();
  if (Attribute size = op->getAttr("workgroup_size"))
    text = "workgroup_size = " + llvm::to_string(size);
  StringRef list = StringRef(text).split("workgroup_size = [").second.split(']').first;
  if (list.empty())
    return std::nullopt;
  Grid size = {1, 1, 1};
  for (auto [count, entry] : llvm::zip(size, llvm::to_vector(llvm::split(list, ','))))
    if (entry.ltrim().consumeInteger(10, count))
      return std::nullopt;
  return size;
}

static std::optional<int64_t> findSubgroupSize(Operation *op) {
  StringRef text =
      iree::getOpaqueText(op->getAttr("translation_info"), "iree_codegen.translation_info");
  int64_t size = 0;
  if (auto given = op->getAttrOfType<IntegerAttr>("subgroup_size"))
    size = static_cast<int64_t>(given.getValue().getLimitedValue(INT64_MAX));
  else if (text.split("subgroup_size = ").second.consumeInteger(10, size))
    return std::nullopt;
  return size > 0 && size <= 128 ? std::optional(size) : std::nullopt;
}

template <typename Op>
static bool holdsOp(Operation *root) {
  return root->walk([](Op) { return WalkResult::interrupt(); }).wasInterrupted();
}

void KernelHistory::learn(const HeldOp &kernel, ArrayRef<HeldOp> exports) {
  auto function = cast<FunctionOpInterface>(kernel.op);
  std::string now = llvm::to_string(function.getFunctionType()) +
                    KernelInterface(function).describeOpenEncodings();
  // While they are arguments, passes bring in what the host knows of a kernel's scalars.
  if (function.getNumArguments() > 0)
    now += (function.getArgAttrsAttr() ? llvm::to_string(function.getArgAttrsAttr()) : "") +
           (holdsOp<iree::AssumeIntOp>(function) ? " assumed" : "");
  if (now != std::exchange(interface, now))
    first = kernel;

  for (const HeldOp &held : llvm::concat<const HeldOp>(exports, ArrayRef(kernel))) {
    if (std::optional<Grid> size = findWorkgroupSize(held.op))
      workgroupSize = size;
    if (std::optional<int64_t> size = findSubgroupSize(held.op))
      subgroupSize = size;
    auto exported = dyn_cast<iree::EntryPointOp>(held.op);
    if (exported && givesGrid(exported.getCount()))
      counted = held;
    if (exported && first.op == kernel.op)
      declaredWords = std::min<size_t>(exported.getConstants().value_or(0), kMostPushWords);
  }
  Region &body = function.getFunctionBody();
  if (usesWorkgroupIds(body) && inferGrid(body, {}))
    looped = kernel;
}

Grid KernelHistory::findGrid(FunctionOpInterface kernel, ArrayRef<uint32_t> words) const {
  auto infer = [&](Operation *op) {
    auto function = cast<FunctionOpInterface>(op);
    return inferGrid(function.getFunctionBody(), KernelInterface(function).getFolder(words));
  };
  if (counted.op && !holdsOp<iree::CountHintOp>(kernel) &&
      usesWorkgroupIds(kernel.getFunctionBody())) {
    // Passes drop the ops that tie the workload to push constants.
    Folder folder = KernelInterface(cast<FunctionOpInterface>(first.op)).getFolder(words);
    Region &count = cast<iree::EntryPointOp>(counted.op).getCount();
    SmallVector<std::optional<int64_t>> workload(count.getNumArguments());
    first.op->walk([&](iree::WorkloadOrdinalOp op) {
      if (op.getOrdinal() < workload.size() && !workload[op.getOrdinal()])
        workload[op.getOrdinal()] = folder(op.getValue());
    });
    if (std::optional<Grid> grid = computeGrid(count, workload))
      return *grid;
  }
  std::optional<Grid> grid = infer(kernel);
  if (!grid && looped.op)
    grid = infer(looped.op);
  if (!grid)
    unsupported("nothing says how many workgroups it has");
  return *grid;
}

static std::vector<Datum> bindArguments(FunctionOpInterface kernel, const Launch &launch,
                                        ArrayRef<BindingView> views) {
  std::vector<Datum> arguments(kernel.getNumArguments());
  ArrayRef<uint32_t> words = launch.pushConstants;
  for (auto [argument, datum] : llvm::zip(kernel.getArguments(), arguments)) {
    if (!iree::isBindingArgument(argument)) {
      if (!argument.getType().isIntOrIndexOrFloat() ||
          (isa<FloatType>(argument.getType()) && argument.getType().getIntOrFloatBitWidth() > 32))
        unsupported("a kernel's argument of type " + formatType(argument.getType()));
      datum.cells = {{words.consume_front() & Element::of(argument.getType()).mask()}};
      continue;
    }
    for (const BindingView &view : views)
      if (view.key == BindingKey(0, argument.getArgNumber()))
        datum.array = Array::over(launch.bindings.at(view.key), 0, view.element, view.sizes);
    if (!datum.array.buffer && !argument.use_empty())
      unsupported("a binding that is used with no sizes");
  }
  return arguments;
}

static std::vector<Port> listPorts(ArrayRef<BindingView> views, bool BindingView::*isWanted) {
  std::vector<Port> ports;
  for (const BindingView &view : views) {
    std::string set = view.key.first ? "set_" + std::to_string(view.key.first) + "_" : "";
    if (view.*isWanted)
      ports.push_back({set + "binding_" + std::to_string(view.key.second),
                       RankedTensorType::get(view.sizes, view.element.type)});
  }
  return ports;
}

void KernelHistory::run(Machine &machine, Inputs &inputs, FunctionOpInterface kernel) const {
  // Before any inputs are made for what cannot run.
  machine.program.getFunction(kernel.getFunctionBody());
  KernelInterface taken(cast<FunctionOpInterface>(first.op));
  size_t count = std::max(declaredWords, taken.countPushConstants());
  ArrayRef<uint32_t> words = inputs.getPushConstants(count, [&](int attempt) {
    std::vector<uint32_t> chosen = taken.choosePushConstants(attempt);
    chosen.resize(count);
    return chosen;
  });
  std::vector<BindingView> views = taken.getViews(words);
  if (isProgram)
    views = mergeViews(views);
  run(machine, kernel, words, views, inputs.get(listPorts(views, &BindingView::isReadable)));
}

void KernelHistory::run(Machine &machine, FunctionOpInterface kernel, ArrayRef<uint32_t> words,
                        ArrayRef<BindingView> views, ArrayRef<Array> values) const {
  Launch launch = {
      .pushConstants = words, .workgroupSize = workgroupSize, .subgroupSize = subgroupSize};
  std::map<BindingKey, int64_t> ends;
  for (const BindingView &view : views)
    ends[view.key] = std::max(ends[view.key], view.getEnd());
  // Narrow elements are reached through whole words.
  for (auto [key, end] : ends)
    launch.bindings[key] = Buffer::allocate(
        llvm::alignTo(end, 4), isProgram ? Buffer::Contents::Zeros : Buffer::Contents::Undefined);
  auto getArray = [&](const BindingView &view) {
    return Array::over(launch.bindings[view.key], view.offset, view.element, view.sizes);
  };
  for (const BindingView &view : views)
    if (view.isReadable)
      view.layout.write(values.consume_front(), getArray(view));
  for (auto &[key, buffer] : launch.bindings)
    buffer->isReadOnly = llvm::none_of(
        views, [&](const BindingView &view) { return view.key == key && view.isWritable; });

  launch.grid = findGrid(kernel, words);
  try {
    runDispatch(machine, kernel.getFunctionBody(), bindArguments(kernel, launch, views), launch);
  } catch (Fault &fault) {
    // A pass may rightly assume what is true of the host's push constants, and not of ours.
    if (isa_and_present<iree::AssumeIntOp>(fault.op) && kernel != first.op)
      fault.kind = Fault::Unsupported;
    throw;
  }
  int number = 0;
  for (const BindingView &view : views)
    if (view.isWritable)
      machine.observe("result " + std::to_string(number++), view.layout.read(getArray(view)));
}

Form KernelHistory::makeForm(std::shared_ptr<Program> program, FunctionOpInterface kernel,
                             ArrayRef<HeldOp> exports) {
  Form form = {.subject = "@" + kernel.getName().str(), .op = kernel};
  try {
    learn({program, kernel}, exports);
  } catch (const Fault &fault) {
    return {.subject = form.subject, .skipped = fault.describe()};
  }
  form.interface = interface;
  form.fingerprint = fingerprint(kernel);
  if (usesWorkgroupIds(kernel.getFunctionBody()) && counted.op)
    form.fingerprint = llvm::hash_combine(form.fingerprint, fingerprint(counted.op));
  if (workgroupSize && holdsOp<gpu::ThreadIdOp>(kernel))
    form.fingerprint =
        llvm::hash_combine(form.fingerprint, llvm::hash_combine_range(*workgroupSize));
  form.program = std::move(program);
  form.run = [known = *this, kernel](Machine &machine, Inputs &inputs) {
    known.run(machine, inputs, kernel);
  };
  return form;
}

static SmallVector<iree::EntryPointOp> findExports(FunctionOpInterface kernel) {
  SmallVector<iree::EntryPointOp> exports;
  for (Operation *op = kernel; op && op->getBlock() && (op == kernel || isa<ModuleOp>(op));
       op = op->getParentOp())
    for (auto exported : op->getBlock()->getOps<iree::EntryPointOp>())
      if (exported.getFunction() == kernel.getName())
        exports.push_back(exported);
  return exports;
}

SmallVector<FunctionOpInterface> findDispatches(ModuleOp module) {
  // An executable's variants all compute the same, and the first is compiled.
  llvm::StringSet<> done;
  module.walk([&](iree::DispatchOp op) { done.insert(op.getEntry().getLeafReference()); });
  SmallVector<FunctionOpInterface> dispatches;
  module.walk([&](FunctionOpInterface function) {
    bool isPublic = SymbolTable::getSymbolVisibility(function) == SymbolTable::Visibility::Public;
    if ((isPublic || !findExports(function).empty()) && iree::isDispatch(function) &&
        done.insert(function.getName()).second)
      dispatches.push_back(function);
  });
  return dispatches;
}

OpenDispatch openDispatch(FunctionOpInterface kernel) {
  KernelHistory history;
  history.isProgram = true;
  history.learn({nullptr, kernel}, llvm::map_to_vector(findExports(kernel), [](Operation *op) {
                  return HeldOp{nullptr, op};
                }));
  KernelInterface taken(kernel);
  if (taken.countPushConstants() > 0)
    unsupported(
        "@" + kernel.getName() +
        " has per-thread code and push constants; only 'stepwell bisect' runs such a dispatch");
  std::vector<BindingView> views = mergeViews(taken.getViews({}));
  // What is only written starts as zeros.
  for (BindingView &view : views)
    view.isReadable = view.isLoaded;
  return {listPorts(views, &BindingView::isReadable), listPorts(views, &BindingView::isWritable),
          [history, kernel, views](Machine &machine, ArrayRef<Array> inputs) {
            history.run(machine, kernel, {}, views, inputs);
          }};
}

Form makeKernelForm(std::shared_ptr<Program> program, FunctionOpInterface kernel) {
  KernelHistory history;
  history.isProgram = true;
  auto exports =
      llvm::map_to_vector(findExports(kernel), [&](Operation *op) { return HeldOp{program, op}; });
  Form form = history.makeForm(program, kernel, exports);
  if (!form.skipped.empty())
    return form;
  if (!llvm::all_of(kernel.getArguments(), iree::isBindingArgument))
    form.skipped = "its scalars are arguments, which come after bindings that they give sizes to";
  else if (!KernelInterface(kernel).describeOpenEncodings().empty())
    form.skipped = "the tiles in its bindings are the target's to choose";
  return form;
}

} // namespace stepwell::sim
