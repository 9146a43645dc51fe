#include "compiler/Compiler.h"

#include "compiler/Codegen/NPU/Emit.h"
#include "compiler/Compilation.h"
#include "compiler/Diagnostics.h"
#include "compiler/HAL/Serialize.h"
#include "compiler/HAL/Shaders.h"
#include "compiler/Input/Onnx/Onnx.h"
#include "compiler/Pipeline.h"
#include "compiler/Registration.h"
#include "compiler/Schedule/Tuned.h"
#include "compiler/Target/Target.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Support/Timing.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

namespace stepwell {
namespace {

constexpr size_t kPhasesToFlow = 2;

struct StepReporter : PassInstrumentation {
  explicit StepReporter(const CompileOptions &options) : options(options) {}

  void runBeforePass(Pass *pass, Operation *) override {
    if (!pass->getArgument().empty())
      options.onStep(pass->getArgument());
  }

  const CompileOptions &options;
};

/// One run of the compiler. Each step that fails has emitted an error.
class Compilation {
public:
  Compilation(MLIRContext &context, const CompileOptions &options, PhaseRunner runner,
              CompileResult &result)
      : context(context), options(options), runner(runner), result(result),
        diagnostics(&context, sources, result.diagnostics) {}

  LogicalResult run(StringRef source, StringRef name) {
    FailureOr<size_t> from = countPhasesUpTo(options.from, "--compile-from");
    FailureOr<size_t> to = countPhasesUpTo(options.to, "--compile-to");
    FailureOr<std::optional<CodeForm>> form = parseEmit();
    if (failed(from) || failed(to) || failed(form))
      return failure();
    program = readProgram(source, name, sources, &context, options.pinned);
    if (!program)
      return failure();

    FailureOr<size_t> done = countPhasesDone(*from);
    size_t end = options.to.empty() ? getPhases().size() : *to;
    if (failed(done))
      return failure();
    if (end < *done)
      return error() << "cannot stop after " << options.to << ": the program has been through "
                     << getPhases()[*done - 1].name;
    if (failed(checkTargets(*done)) || failed(applyTuning(*done)) || failed(runPhases(*done, end)))
      return failure();
    if (!options.to.empty())
      return printProgram(getPhases()[end - 1]);
    return *form ? emitCode(**form) : emitModule();
  }

private:
  InFlightDiagnostic error() { return emitError(UnknownLoc::get(&context)); }

  /// Zero for no name.
  FailureOr<size_t> countPhasesUpTo(StringRef name, StringRef source) {
    auto names = llvm::map_to_vector(getPhases(), [](const Phase &phase) { return phase.name; });
    if (name.empty())
      return 0;
    if (const StringRef *found = llvm::find(names, name); found != names.end())
      return found - names.begin() + 1;
    return error() << "unknown phase '" << name << "' in " << source << "; the phases are "
                   << llvm::join(names, ", ");
  }

  FailureOr<std::optional<CodeForm>> parseEmit() {
    auto form = llvm::StringSwitch<std::optional<CodeForm>>(options.emit)
                    .Case("llvm", CodeForm::LLVM)
                    .Case("asm", CodeForm::Assembly)
                    .Case("object", CodeForm::SharedObject)
                    .Case("spirv", CodeForm::Spirv)
                    .Case("aie", CodeForm::Aie)
                    .Default(std::nullopt);
    if (!form && !options.emit.empty())
      return error() << "cannot emit '" << options.emit
                     << "'; --emit takes llvm, asm, object, spirv or aie";
    if (form && !options.to.empty())
      return error() << "--emit needs every phase, so it cannot go with --compile-to";
    return form;
  }

  /// The output of `--compile-to` says how far it has come, so `--compile-from` only confirms it.
  FailureOr<size_t> countPhasesDone(size_t claimed) {
    auto marker =
        dyn_cast_if_present<StringAttr>(program.get()->removeAttr(sw::SwDialect::kPhaseAttr));
    FailureOr<size_t> done = countPhasesUpTo(marker ? marker.strref() : "", "the program");
    if (failed(done) || claimed == 0 || claimed == *done)
      return done;
    return error() << "--compile-from=" << options.from
                   << " needs the output of --compile-to=" << options.from << ", but this is "
                   << (marker ? "the output of --compile-to=" + marker.str() : "a source program");
  }

  SmallVector<ModuleOp> getVariants() { return llvm::to_vector(program->getOps<ModuleOp>()); }

  /// Flow fixes the targets, so after it `--target` can only agree with them.
  LogicalResult checkTargets(size_t phasesDone) {
    SmallVector<sw::TargetAttr> fixed = llvm::map_to_vector(getVariants(), getTarget);
    bool areFixed = phasesDone >= kPhasesToFlow;
    if (areFixed && (fixed.empty() || fixed.size() != program->getBody()->getOperations().size()))
      return program->emitError("after flow, a program is one module for each target");
    for (const std::string &name : options.targets) {
      llvm::Expected<sw::TargetAttr> target = resolveTarget(&context, name);
      if (!target)
        return error() << llvm::toString(target.takeError());
      if (areFixed && !llvm::is_contained(fixed, *target))
        return error() << "this program has been through flow, and not for --target=" << name;
    }
    return success();
  }

  /// To list the kernels, this runs the phases up to flow, and counts them as done.
  LogicalResult applyTuning(size_t &phasesDone) {
    if (options.tuning.empty() && !options.listsKernels)
      return success();
    if (phasesDone >= kPhasesToFlow)
      return error() << "this program has been through flow, so it is too late to tune it";
    attachTuning(*program, options.tuning, options.listsKernels);
    if (!options.listsKernels)
      return success();
    if (failed(runPhases(std::exchange(phasesDone, kPhasesToFlow), kPhasesToFlow)))
      return failure();
    result.kernels = takeTunableKernels(*program);
    return success();
  }

  LogicalResult runPhases(size_t begin, size_t end) {
    PassManager pm(&context);
    // Each phase's gate verifies the IR. Doing so after every pass would take 40% of a long
    // compile.
    pm.enableVerifier(false);
    // Fails if `applyMlirFlags` was never called, and then there is nothing to apply.
    size_t said = result.diagnostics.size();
    if (failed(applyPassManagerCLOptions(pm)) && result.diagnostics.size() > said)
      return failure();
    applyDefaultTimingPassManagerCLOptions(pm);
    if (options.onStep)
      pm.addInstrumentation(std::make_unique<StepReporter>(options));
    if (begin > 0) {
      PassList gate;
      getPhases()[begin - 1].addGate(gate);
      gate.moveTo(pm);
    }
    ArrayRef<Phase> phases = getPhases().slice(begin, end - begin);
    if (runner)
      return success(succeeded(pm.run(*program)) && succeeded(runner(*program, phases)));
    PipelineOptions chosen = getPipelineOptions(*program, options.targets);
    if (options.emit != "aie")
      addPhases(pm, phases, chosen);
    else if (chosen.targets.empty() || getFamily(chosen.targets.front()) != Family::Npu)
      return error() << "--emit=aie needs a --target=npu";
    else if (!addPhasesUpTo(CodegenStage::Designs, pm, phases, chosen))
      return error() << "--emit=aie needs the program as it was before codegen";
    return pm.run(*program);
  }

  LogicalResult printProgram(const Phase &last) {
    program.get()->setAttr(sw::SwDialect::kPhaseAttr, StringAttr::get(&context, last.name));
    llvm::raw_string_ostream stream(result.output);
    program->print(stream, printingFlags);
    return success();
  }

  LogicalResult keep(FailureOr<std::string> output) {
    if (succeeded(output))
      result.output = std::move(*output);
    return output;
  }

  LogicalResult emitCode(CodeForm form) {
    if (getVariants().size() != 1)
      return error() << "--emit takes one target, but there are " << getVariants().size();
    ModuleOp variant = getVariants().front();
    return keep(form == CodeForm::Aie ? npu::emitDesigns(variant) : serializeCode(variant, form));
  }

  LogicalResult emitModule() {
    if (options.onStep)
      options.onStep("machine code");
    for (ModuleOp variant : getVariants())
      result.variants.push_back({getTarget(variant).getName().str(), listNeeds(variant)});
    return keep(serializeModule(*program));
  }

  MLIRContext &context;
  const CompileOptions &options;
  PhaseRunner runner;
  CompileResult &result;
  /// Read first: lld, which work on constants runs, resets the options that they come from.
  OpPrintingFlags printingFlags;
  llvm::SourceMgr sources;
  DiagnosticCollector diagnostics;
  OwningOpRef<ModuleOp> program;
};

} // namespace

/// LLVM cannot go on after these, and would abort. The message goes out without allocating.
static void installLastResortHandlers() {
  static constexpr auto kLeave = [](void *what, const char *reason, bool) {
    std::fprintf(stderr, "error: %s: %s\n", static_cast<const char *>(what), reason);
    std::_Exit(1);
  };
  [[maybe_unused]] static const bool installed = [] {
    static char outOfMemory[] = "the compiler ran out of memory";
    static char fatal[] = "LLVM cannot go on";
    llvm::install_bad_alloc_error_handler(kLeave, outOfMemory);
    llvm::install_fatal_error_handler(kLeave, fatal);
    return true;
  }();
}

void prepareContext(MLIRContext &context) {
  installLastResortHandlers();
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<sw::SwDialect>();
  context.printOpOnDiagnostic(false);
}

CompileResult compile(std::string_view source, const std::string &sourceName,
                      const CompileOptions &options) {
  MLIRContext context;
  prepareContext(context);
  return compileIn(context, source, sourceName, options, nullptr);
}

CompileResult compileIn(MLIRContext &context, StringRef source, StringRef sourceName,
                        const CompileOptions &options, PhaseRunner runner) {
  CompileResult result;
  result.succeeded =
      succeeded(Compilation(context, options, runner, result).run(source, sourceName));
  if (!result.succeeded && result.diagnostics.empty())
    result.diagnostics = "error: a pass failed without saying why; this is a bug in Stepwell\n";
  return result;
}

bool isOnnxModel(std::string_view source) { return from_onnx::looksLikeModel(source); }

std::string applyMlirFlags(const std::vector<std::string> &flags) {
  if (flags.empty())
    return "";
  registerPasses();
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();

  // LLVM would print its own error for these, past the stream that it is given.
  for (StringRef flag : flags) {
    auto [name, list] = flag.split('=');
    if (name != "--mlir-print-ir-before" && name != "--mlir-print-ir-after")
      continue;
    for (StringRef pass : llvm::split(list, ','))
      if (!PassInfo::lookup(pass))
        return ("unknown pass '" + pass + "' in " + name +
                "; --mlir-print-ir-after-all shows every pass's name")
            .str();
  }

  SmallVector<const char *> arguments = {"stepwell"};
  for (const std::string &flag : flags)
    arguments.push_back(flag.c_str());
  std::string errors;
  llvm::raw_string_ostream stream(errors);
  if (llvm::cl::ParseCommandLineOptions(std::ssize(arguments), arguments.data(), "", &stream))
    return "";
  StringRef first = StringRef(errors).split('\n').first;
  first.consume_front("stepwell: ");
  return first.empty() ? "a --mlir-* flag has a value that it does not take" : first.str();
}

std::string backendVersion() { return "LLVM " LLVM_VERSION_STRING; }

} // namespace stepwell
