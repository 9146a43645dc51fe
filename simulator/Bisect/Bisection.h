// Follows functions and kernels through the snapshots of a compile, and finds the first pass after
// which one faults or gives another result. Where the snapshots come from is not its concern.

#ifndef STEPWELL_SIMULATOR_BISECT_BISECTION_H
#define STEPWELL_SIMULATOR_BISECT_BISECTION_H

#include "simulator/Bisect/Inputs.h"

namespace stepwell::sim {

/// One subject, a function or a kernel, as one snapshot has it. Whatever its callables use must
/// live as long as they do: they may be called again after later snapshots have been added.
struct Form {
  /// Such as "@matmul". Forms with one name are compared with the first of them that ran.
  std::string subject;
  /// When this differs from the last form's, results are not comparable: the subject starts afresh.
  std::string interface;
  /// Unless empty, why it cannot be run. Nothing below is then needed.
  std::string skipped;

  /// Equal to the last form's if it must behave as that did, so that it need not run.
  uint64_t fingerprint = 0;
  /// The op that the diff shows, and the module that holds it.
  Operation *op = nullptr;
  std::shared_ptr<Program> program;
  /// Runs it, and leaves its results in `machine.observations`, which are matched by name and,
  /// among those of one name, in order. Two are comparable if they have the same bytes per element
  /// and as many elements. A `Fault` is the verdict on this form.
  std::function<void(Machine &machine, Inputs &inputs)> run;
  /// If set, changes the options of each run.
  std::function<void(Options &)> configure;
  /// If set, is called when this form is at fault and `before` was not, and returns the part of
  /// each that matters, such as one kernel. `isWrong` runs any other form of the subject.
  std::function<std::pair<Operation *, Operation *>(const Form &before,
                                                    function_ref<bool(const Form &)> isWrong)>
      narrow;
};

/// The IR after one pass.
struct Snapshot {
  /// The flag name of the pass whose output this is. Empty for what the first pass was given.
  std::string pass;
  /// Where it stands in its log, from 1. With zero, a culprit's line is that of the op at fault.
  int64_t line = 0;
  /// Unless empty, why it could not be read. The pass is then a suspect for every subject.
  std::string skipped;
  /// Unless empty, how the pass failed, or why its output is invalid. That makes it the culprit.
  std::string failure;
  /// Anything else that its line in the report should say.
  std::string note;
  /// The subjects that the pass may have changed. It is no suspect for any other. The snapshot
  /// counts as executed if there is at least one, and none is skipped.
  std::vector<Form> forms;
  /// For the reproducer: the pass as `--pass-pipeline` takes it. If empty, it is made from `pass`.
  std::string pipeline;
  /// If set, all of the IR, which is what a reproducer holds should the next pass fail.
  std::shared_ptr<Program> module;
  /// Earlier snapshots, counted from 0, whose passes' work has been left out of every form so far.
  std::vector<size_t> unseen;
};

class Bisection {
public:
  explicit Bisection(const BisectRequest &request);
  Bisection(const Bisection &) = delete;
  Bisection &operator=(const Bisection &) = delete;
  ~Bisection();

  /// Whether `--function` lets a function or kernel of this name, without its @, be a subject.
  bool wants(StringRef name);
  /// Throws if `wants` has refused every name so far. `finish` does so too.
  void requireFunction() const;
  /// Runs the next snapshot, and prints its line.
  void add(Snapshot snapshot);
  /// Once it has, snapshots are only counted, and need no more than `pass` and `line`.
  bool hasCulprit() const;
  /// Throws if the user's inputs have fitted no subject so far. `finish` does so too.
  void requireFlagsFit() const;
  /// Prints the verdict.
  BisectResult finish();

private:
  class State;
  std::unique_ptr<State> state;
};

/// A hash of `op` and of every symbol that it reaches, without their locations. It is the same for
/// equal IR in one context, and does not read the elements of constants.
uint64_t fingerprint(Operation *op);

/// A program that owns its module.
std::shared_ptr<Program> makeProgram(OwningOpRef<ModuleOp> module);

/// Whether a function of `module` stores to a global.
bool hasState(ModuleOp module);

/// Calls `call` with each number up to `count`, and tells the observations of the calls apart.
void callInTurn(Machine &machine, size_t count, function_ref<void(size_t)> call);

/// The form of a function of `program` that takes its inputs as arguments, and runs by `callEntry`.
/// If the module has globals that change, it is called twice.
Form makeFunctionForm(std::shared_ptr<Program> program, FunctionOpInterface function);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_BISECTION_H
