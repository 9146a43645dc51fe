#include "simulator/Reference.h"

#include "compiler/Compilation.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Diagnostics.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Reader.h"
#include "compiler/Pipeline.h"
#include "simulator/GpuProgram.h"
#include "simulator/Logs/KernelForm.h"
#include "simulator/Parameters.h"
#include "simulator/SimulatedProgram.h"
#include "simulator/UserKernels.h"

namespace stepwell::sim {

/// For a function that the compiler would not take. Its memref arguments are results too.
static sw::SignatureAttr describeAsWritten(FunctionOpInterface function) {
  std::vector<Port> ports = getInputPorts(function);
  size_t count = ports.size();
  if (Operation *exit = findReturn(function))
    for (Value result : exit->getOperands())
      ports.push_back({"", getPortType(result)});
  for (const Port &port : ports)
    if (!isSupportedElementType(getElementTypeOrSelf(port.type)))
      unsupported("a value of type " + formatType(port.type) +
                  " cannot be passed to or from a function");
  SmallVector<sw::ValueSignatureAttr> all = describePorts(ports);
  ArrayRef<sw::ValueSignatureAttr> arguments = ArrayRef(all).take_front(count);
  auto results = llvm::to_vector(llvm::drop_begin(all, count));
  if (function.getNumResults() == 0)
    for (auto [argument, type] : llvm::zip(arguments, function.getArgumentTypes()))
      if (isa<MemRefType>(type))
        results.push_back(argument);
  return sw::SignatureAttr::get(function.getContext(), function.getName(), arguments, results);
}

/// It has no signature until Input gives it one.
static bool usesBindings(Operation *function) {
  return function
      ->walk([](Operation *op) {
        return WalkResult(failure(isa<iree::SubspanOp, iree::ArgumentSubspanOp>(op)));
      })
      .wasInterrupted();
}

namespace {

class InterpretedProgram : public SimulatedProgram {
public:
  explicit InterpretedProgram(const ReferenceOptions &given) : SimulatedProgram(given) {
    options.limitsEachWorkgroup = !given.target.empty();
    options.counters = given.counters;
    options.supply = [this](Attribute value, ShapedType type) {
      if (std::optional<Array> found = findParameter(parameters, value, type))
        return *found;
      unsupported("the program lacks the elements of this constant, which may have been elided");
    };
  }

  LogicalResult read(StringRef source, StringRef name, const PinnedSizes &pinned,
                     std::string &diagnostics) {
    DiagnosticCollector collector(&context, sources, diagnostics);
    written = readProgram(source, name, sources, &context, pinned);
    if (!written)
      return failure();
    std::string complaint;
    runInput(complaint);
    try {
      std::string readers;
      if (OwningOpRef<ModuleOp> converted = convertForeignOps(*written, readers))
        written = std::move(converted);
      if (!checked && usesBindings(*written))
        unsupported("a dispatch must be one that the compiler takes");
      checked ? listCheckedFunctions() : listWrittenFunctions();
    } catch (const Fault &fault) {
      // The compiler's words point at the cause.
      if (!complaint.empty())
        diagnostics += complaint;
      else
        emitError(UnknownLoc::get(&context)) << fault.describe();
      return failure();
    }
    return success();
  }

  LogicalResult compile(StringRef source, StringRef name, const ReferenceOptions &given,
                        std::string &diagnostics) {
    written = compileToThreads(
        context, source, name,
        {.targets = {given.target}, .pinned = given.pinned, .tuning = given.tuning}, diagnostics);
    if (!written)
      return failure();
    try {
      bool isUsers = llvm::none_of(written->getOps<ModuleOp>(),
                                   [](ModuleOp variant) { return !!getTarget(variant); });
      if (isUsers) {
        options.gpu = chooseGpu(*written, given.target);
        options.refusesUninitialised = true;
      }
      addLaunches(*written, given.grid, given.block, cast_if_present<sw::TargetAttr>(options.gpu));
      isUsers &&usesBindings(*written) ? listDispatches() : listWrittenFunctions();
    } catch (const Fault &fault) {
      diagnostics = "error: " + fault.describe() + "\n";
      return failure();
    }
    return success();
  }

  Status addParameters(const std::string &scope, const std::string &path) override {
    return parameters.add(scope, path);
  }

  Caller open(size_t function) override {
    const Entry &entry = entries[function];
    return [&entry, machine = std::make_shared<Machine>(*entry.program, options)](
               std::span<const sw_input> inputs, std::vector<HostTensor> &results) -> Status {
      return reportFaults(*machine, [&] { return call(*machine, entry, inputs, results); });
    };
  }

private:
  struct Entry {
    Program *program;
    FunctionOpInterface function;
    sw::SignatureAttr declared;
    const Signature *signature;
    /// Set for a dispatch, whose arguments are not its function's.
    decltype(OpenDispatch::call) callDispatch = nullptr;
  };

  /// The compiler's first phase gives the signatures that every other device has.
  void runInput(std::string &complaint) {
    if (written.get()->hasAttr(sw::SwDialect::kPhaseAttr))
      return;
    DiagnosticCollector collector(&context, sources, complaint);
    checked = written->clone();
    PassManager pm(&context);
    pm.enableVerifier(false);
    addPhases(pm, getPhases().take_front(), {});
    if (failed(pm.run(*checked)))
      checked = nullptr;
  }

  void addEntry(FunctionOpInterface function, sw::SignatureAttr declared) {
    Operation *module = function->getParentOfType<ModuleOp>();
    FunctionSignature signature{declared.getName().str(), describeValues(declared.getArguments()),
                                describeValues(declared.getResults())};
    entries.push_back({&programs.try_emplace(module, cast<ModuleOp>(module)).first->second,
                       function, declared, declare(std::move(signature))});
  }

  void listCheckedFunctions() {
    SymbolTable symbols(*written);
    for (auto function : checked->getOps<func::FuncOp>()) {
      if (function.getName() == "sw.initializer")
        continue;
      auto original = symbols.lookup<FunctionOpInterface>(function.getName());
      addEntry(original && !usesBindings(original) ? original : function,
               getCallersSignature(function));
    }
  }

  void listDispatches() {
    for (FunctionOpInterface kernel : findDispatches(*written)) {
      OpenDispatch dispatch = openDispatch(kernel);
      addEntry(kernel,
               sw::SignatureAttr::get(&context, kernel.getName(), describePorts(dispatch.inputs),
                                      describePorts(dispatch.results)));
      entries.back().callDispatch = std::move(dispatch.call);
    }
  }

  void listWrittenFunctions() {
    // After flow, the first target's functions.
    ModuleOp module = *written;
    if (auto variants = module.getOps<ModuleOp>();
        !variants.empty() && getTarget(*variants.begin()))
      module = *variants.begin();
    for (auto function : module.getOps<FunctionOpInterface>()) {
      if (!function.isPublic() || function.isExternal() || function.getName() == "sw.initializer")
        continue;
      sw::SignatureAttr recorded = getCallersSignature(function);
      addEntry(function, recorded ? recorded : describeAsWritten(function));
    }
  }

  static Status call(Machine &machine, const Entry &entry, std::span<const sw_input> inputs,
                     std::vector<HostTensor> &results) {
    std::vector<const sw_input *> pointers;
    std::vector<Array> arrays;
    for (auto [i, input] : llvm::enumerate(inputs)) {
      size_t bytes = 0;
      STEPWELL_TRY(entry.signature->checkArgument(i, input, bytes));
      pointers.push_back(&input);
      // A global may keep it.
      arrays.push_back(borrow(input, bytes, entry.declared.getArguments()[i].getType()).clone());
    }
    STEPWELL_TRY(entry.signature->checkAgreement(pointers));
    machine.steps = 0;
    machine.observations.clear();
    machine.failedExpectations.clear();
    if (entry.callDispatch)
      entry.callDispatch(machine, arrays);
    else
      callEntry(machine, entry.function, arrays);
    if (!machine.failedExpectations.empty())
      return {SW_CHECK_FAILED, llvm::join(machine.failedExpectations, "\n")};

    FunctionOpInterface function = entry.function;
    StringRef wanted = function.getNumResults() > 0 || entry.callDispatch ? "result " : "argument ";
    for (const Observation &seen : machine.observations)
      if (StringRef(seen.name).starts_with(wanted) &&
          results.size() < entry.declared.getResults().size())
        results.push_back(
            deliver(seen, entry.declared.getResults()[results.size()].getType(), function));
    if (results.size() != entry.declared.getResults().size())
      illegal("@" + function.getName() + " has freed one of its arguments");
    return {};
  }

  static HostTensor deliver(const Observation &seen, Type type, FunctionOpInterface function) {
    Array value = reinterpret(seen.value, Element::in(type)).clone();
    try {
      if (auto shaped = dyn_cast<ShapedType>(type))
        value.checkShape(shaped);
      if (std::optional<Sizes> index = value.findUndefined())
        undefinedReaches(seen.name + (index->empty()
                                          ? ""
                                          : ", at index " + formatIndices(*index) + " of sizes " +
                                                formatIndices(value.sizes)));
    } catch (Fault &fault) {
      fault.op = findReturn(function);
      throw;
    }
    return toHostTensor(value);
  }

  OwningOpRef<ModuleOp> written;
  /// After Input. Null if that refuses the program, as it does any with memrefs or vectors.
  OwningOpRef<ModuleOp> checked;
  Parameters parameters;
  std::map<Operation *, Program> programs;
  std::vector<Entry> entries;
};

} // namespace

std::unique_ptr<ReferenceProgram> ReferenceProgram::read(std::string_view source,
                                                         const std::string &name,
                                                         const ReferenceOptions &options,
                                                         std::string &diagnostics) {
  auto program = std::make_unique<InterpretedProgram>(options);
  if (failed(options.target.empty() ? program->read(source, name, options.pinned, diagnostics)
                                    : program->compile(source, name, options, diagnostics)))
    return nullptr;
  return program;
}

} // namespace stepwell::sim
