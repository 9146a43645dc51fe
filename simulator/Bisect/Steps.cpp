#include "simulator/Bisect/Steps.h"

#include "compiler/Compilation.h"

#include "mlir/IR/Verifier.h"

namespace stepwell::sim {
namespace {

class Stepper {
public:
  Stepper(const BisectRequest &request, const CompileOptions &options)
      : request(request), options(options) {}

  LogicalResult run(ModuleOp program, ArrayRef<Phase> phases) {
    keep(snapshots.emplace_back(), program);
    for (const Phase &phase : phases) {
      PassList list;
      phase.addPasses(list, getPipelineOptions(program, options.targets));
      std::vector<NestedPass> passes = list.take();
      if (request.editPasses)
        request.editPasses(phase.name, passes);
      size_t count = passes.size();
      phase.addGate(list);
      for (NestedPass &pass : list.take())
        passes.push_back(std::move(pass));

      for (auto [i, pass] : llvm::enumerate(passes)) {
        if (failed(runPass(pass, program))) {
          // It is the input phase that judges a program. Whatever it lets through must compile.
          if (&phase == &getPhases().front() && snapshots.back().failure.empty())
            snapshots.clear();
          return failure();
        }
        // A gate only looks.
        if (i >= count)
          snapshots.pop_back();
      }
    }
    hasFinished = true;
    return success();
  }

  std::vector<Snapshot> snapshots;
  bool hasFinished = false;

private:
  LogicalResult runPass(NestedPass &pass, ModuleOp program) {
    Snapshot &snapshot = snapshots.emplace_back();
    snapshot.pass = pass.pass->getArgument();
    llvm::raw_string_ostream pipeline(snapshot.pipeline);
    for (StringRef name : pass.nesting)
      pipeline << name << "(";
    pass.pass->printAsTextualPipeline(pipeline);
    pipeline << std::string(pass.nesting.size(), ')');

    PassManager pm(program.getContext());
    pm.enableVerifier(false);
    // Fails if there are no `--mlir-*` flags.
    std::ignore = applyPassManagerCLOptions(pm);
    pass.moveTo(pm);
    if (failed(pm.run(program)))
      return failure();
    if (keep(snapshot, program) && failed(verify(program))) {
      snapshot.failure = "it leaves invalid IR";
      return failure();
    }
    return success();
  }

  /// Returns whether the program has changed.
  bool keep(Snapshot &snapshot, ModuleOp program) {
    uint64_t now = fingerprint(program);
    bool isNew = std::exchange(lastFingerprint, now) != now;
    if (isNew)
      last = makeProgram(program.clone());
    snapshot.module = last;
    return isNew;
  }

  const BisectRequest &request;
  const CompileOptions &options;
  std::shared_ptr<Program> last;
  uint64_t lastFingerprint = 0;
};

} // namespace

CompileSteps compileInSteps(const BisectRequest &request, MLIRContext &context) {
  CompileOptions options = {.tuning = request.tuning};
  if (!request.target.empty())
    options.targets = {request.target};
  return compileInSteps(request, options, context);
}

CompileSteps compileInSteps(const BisectRequest &request, const CompileOptions &options,
                            MLIRContext &context) {
  Stepper stepper(request, options);
  const SourceFile &file = request.files.front();
  CompileResult result = compileIn(
      context, file.bytes, file.name, options,
      [&](ModuleOp program, ArrayRef<Phase> phases) { return stepper.run(program, phases); });
  if (!stepper.hasFinished && !stepper.snapshots.empty()) {
    std::string &failure = stepper.snapshots.back().failure;
    failure = (failure.empty() ? "it fails" : failure) + ": " +
              StringRef(std::exchange(result.diagnostics, "")).rtrim().str();
  }
  return {std::move(stepper.snapshots), std::move(result)};
}

} // namespace stepwell::sim
