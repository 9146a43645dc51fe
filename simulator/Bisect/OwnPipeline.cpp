// Each public function is a subject, from the program as written to the machine code. Once kernels
// are in the llvm dialect, which is not interpreted, host code runs with the last that were not.

#include "simulator/Bisect/OwnPipeline.h"

#include "compiler/Constants/Initializer.h"
#include "compiler/Input/Iree/Accesses.h"
#include "compiler/Input/Iree/Tiles.h"
#include "compiler/Target/Target.h"
#include "simulator/Bisect/Kernels.h"
#include "simulator/Bisect/MachineCode.h"
#include "simulator/Bisect/Steps.h"
#include "simulator/Logs/KernelForm.h"

namespace stepwell::sim {
namespace {

/// A subject: functions that are called one after another, on the same globals.
struct CallSequence {
  std::string name;
  std::vector<sw::SignatureAttr> calls;
};

} // namespace

/// A dispatch may still be inside its executable.
static FunctionOpInterface findFunctionNamed(ModuleOp program, StringRef name) {
  auto found = getHostModule(program).lookupSymbol<FunctionOpInterface>(name);
  if (!found)
    for (FunctionOpInterface dispatch : findDispatches(program))
      if (!found && dispatch.getName() == name)
        found = dispatch;
  return found;
}

static std::vector<sw::SignatureAttr> findSignatures(ModuleOp program) {
  std::vector<sw::SignatureAttr> signatures;
  for (auto function : getHostModule(program).getOps<FunctionOpInterface>())
    if (sw::SignatureAttr signature = getCallersSignature(function))
      signatures.push_back(signature);
  return signatures;
}

static bool hasLlvmFunctions(ModuleOp module) {
  return module && !module.getOps<LLVM::LLVMFuncOp>().empty();
}

/// Whether anything but the caller reads what a kernel writes.
static bool needsWholeResults(Operation *function) {
  int dispatches = 0;
  int others = 0;
  function->walk([&](Operation *op) {
    dispatches += isa<sw::DispatchOp>(op);
    others += isa<sw::ExpectOp, sw::GlobalBufferOp, sw::GlobalStoreOp, memref::LoadOp,
                  tensor::ExtractOp, LoopLikeOpInterface>(op);
  });
  return dispatches + others > 1 || findInitializer(function->getParentOfType<ModuleOp>());
}

namespace {

class PipelineFeeder {
public:
  PipelineFeeder(const BisectRequest &request, MLIRContext &context, CompileSteps &steps)
      : request(request), steps(steps), bisection(request) {
    ModuleOp source = steps.snapshots.front().module->module;
    target = getTarget(getHostModule(source));
    if (!target)
      target =
          llvm::cantFail(resolveTarget(&context, request.target.empty() ? "cpu" : request.target));
  }

  BisectResult run() {
    chooseSubjects();
    for (auto [number, snapshot] : llvm::enumerate(steps.snapshots)) {
      if (snapshot.failure.empty() && !bisection.hasCulprit())
        addForms(snapshot, number);
      bisection.add(snapshot);
      snapshot = {};
      if (number == 0)
        bisection.requireFlagsFit();
    }
    if (hasAllPasses)
      addMachineCode();
    return bisection.finish();
  }

private:
  void chooseSubjects() {
    hasAllPasses = steps.snapshots.back().failure.empty();
    std::vector<sw::SignatureAttr> signatures;
    bool isStateful = false;
    for (const Snapshot &snapshot : steps.snapshots) {
      if (signatures.empty() && snapshot.module) {
        signatures = findSignatures(snapshot.module->module);
        isStateful = hasState(snapshot.module->module);
      }
    }
    std::vector<sw::SignatureAttr> wanted;
    std::vector<StringRef> names;
    for (sw::SignatureAttr signature : signatures) {
      names.push_back(signature.getName());
      if (bisection.wants(signature.getName())) {
        wanted.push_back(signature);
        subjects.push_back({"@" + signature.getName().str(), {signature}});
      }
    }
    if (signatures.empty() && hasAllPasses)
      throw std::runtime_error("there is no public function to call");
    bisection.requireFunction();
    if (wanted.size() > 1 && (request.hasValues || !request.pushConstants.empty()))
      throw std::runtime_error("choose a function with --function; the functions are " +
                               llvm::join(names, ", "));
    // What a function stores shows only in a later call.
    if (isStateful && wanted.size() > 1)
      subjects.push_back({"every function in turn", wanted});
    for (CallSequence &subject : subjects)
      if (isStateful)
        llvm::append_range(subject.calls, std::vector(subject.calls));
  }

  void addForms(Snapshot &snapshot, size_t number) {
    ModuleOp module = snapshot.module->module;
    bool areKernelsLowered = hasLlvmFunctions(findKernels(module));
    bool changesKernels =
        StringRef(snapshot.pipeline).starts_with("builtin.module(builtin.module(");
    if (hasLlvmFunctions(getHostModule(module)) ||
        (areKernelsLowered && (changesKernels || !lastKernels))) {
      snapshot.note =
          isGpu(target) ? "it is in the llvm and spirv dialects" : "it is in the llvm dialect";
      if (number > 0)
        unseen.push_back(number);
      return;
    }
    if (snapshot.module != previous.module) {
      previous = {.module = snapshot.module};
      try {
        std::shared_ptr<Program> program = snapshot.module;
        std::string readers;
        if (areKernelsLowered) {
          program = spliceKernels(module, lastKernels->module);
          previous.note = "with the last kernels above llvm";
        } else if (OwningOpRef<ModuleOp> converted = convertForeignOps(module, readers)) {
          program = makeProgram(std::move(converted));
          previous.note = "read through " + readers;
        } else if (findKernels(module)) {
          lastKernels = program;
          firstKernels = firstKernels ? firstKernels : program;
        }
        for (const CallSequence &subject : subjects)
          previous.forms.push_back(makeForm(subject, snapshot.module, program));
      } catch (const Fault &fault) {
        previous.skipped = fault.describe();
      }
    }
    snapshot.forms = previous.forms;
    snapshot.note = previous.note;
    snapshot.skipped = previous.skipped;
  }

  /// `written` is the snapshot, and `program` what has been made of it in order to run it.
  Form makeForm(const CallSequence &subject, const std::shared_ptr<Program> &written,
                const std::shared_ptr<Program> &program) {
    Form form{.subject = subject.name, .program = program};
    std::vector<FunctionOpInterface> functions;
    bool needsStandIns = subject.calls.size() > 1;
    for (sw::SignatureAttr call : subject.calls) {
      FunctionOpInterface function = findFunctionNamed(program->module, call.getName());
      if (!function)
        return {.subject = subject.name, .skipped = "it lacks @" + call.getName().str()};
      functions.push_back(function);
      form.fingerprint = llvm::hash_combine(form.fingerprint, fingerprint(function));
      needsStandIns |= firstKernels && needsWholeResults(function);
    }
    form.run = [&subject, functions](Machine &machine, Inputs &inputs) {
      callInTurn(machine, functions.size(),
                 [&](size_t i) { callEntry(machine, functions[i], inputs.get(subject.calls[i])); });
    };
    if (subject.calls.size() == 1 && iree::isDispatch(functions.front())) {
      form = makeKernelForm(program, functions.front());
      form.subject = subject.name;
      form.interface.clear();
    }
    form.op = findFunctionNamed(written->module, subject.calls.front().getName());

    Program *standIns = needsStandIns && program != firstKernels ? firstKernels.get() : nullptr;
    form.configure = [this, standIns, inner = form.configure](Options &options) {
      options.standIns = standIns;
      options.tileSizes = [this](Type lhs, Type rhs, Type accumulator) {
        return iree::getTargetTileSizes(target, lhs, rhs, accumulator);
      };
      if (inner)
        inner(options);
    };
    form.narrow = [this, &subject, written, own = form](const Form &before,
                                                        function_ref<bool(const Form &)> isWrong) {
      return findBrokenPart(before, own, [&](const std::shared_ptr<Program> &mixture) {
        return isWrong(makeForm(subject, mixture, mixture));
      });
    };
    return form;
  }

  void addMachineCode() {
    Snapshot snapshot{.pass = "machine-code", .unseen = unseen};
    if (!steps.result.succeeded)
      snapshot.failure =
          "it fails: " + StringRef(std::exchange(steps.result.diagnostics, "")).rtrim().str();
    else if (request.device.empty())
      snapshot.skipped = "the device is the interpreter";
    // A machine needs a program, though this one will not look at it.
    std::shared_ptr<Program> none =
        makeProgram(ModuleOp::create(UnknownLoc::get(target.getContext())));
    for (const CallSequence &subject : subjects)
      snapshot.forms.push_back(
          {.subject = subject.name, .program = none, .run = [&](Machine &machine, Inputs &inputs) {
             runMachineCode(request, steps.result.output, subject.calls, machine, inputs);
           }});
    bisection.add(std::move(snapshot));
  }

  const BisectRequest &request;
  CompileSteps &steps;
  sw::TargetAttr target;
  bool hasAllPasses = false;
  std::vector<CallSequence> subjects;
  /// The last snapshot that differed from the one before it, with its forms.
  Snapshot previous;
  /// The first and the last snapshot whose kernels can be run.
  std::shared_ptr<Program> firstKernels;
  std::shared_ptr<Program> lastKernels;
  std::vector<size_t> unseen;
  Bisection bisection;
};

} // namespace

BisectResult bisectProgram(const BisectRequest &request, MLIRContext &context) {
  CompileSteps steps = compileInSteps(request, context);
  BisectResult result{.isRefused = steps.snapshots.empty()};
  if (!result.isRefused)
    result = PipelineFeeder(request, context, steps).run();
  result.diagnostics = steps.result.diagnostics;
  return result;
}

} // namespace stepwell::sim
