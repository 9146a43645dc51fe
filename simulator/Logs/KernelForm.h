// Runs IREE's kernels, which have no signature, for bisection.

#ifndef STEPWELL_SIMULATOR_LOGS_KERNELFORM_H
#define STEPWELL_SIMULATOR_LOGS_KERNELFORM_H

#include "simulator/Bisect/Bisection.h"
#include "simulator/Logs/Bindings.h"

namespace stepwell::sim {

/// An op, and what keeps it alive.
struct HeldOp {
  std::shared_ptr<Program> owner;
  Operation *op = nullptr;
};

/// A dispatch that is called with given tensors, as a compiled one is.
struct OpenDispatch {
  std::vector<Port> inputs;
  std::vector<Port> results;
  /// The results become the machine's observations.
  std::function<void(Machine &, ArrayRef<Array> inputs)> call;
};

/// One kernel through the snapshots of a log. Its first form says which tensors its bindings hold,
/// and later ones get the same bytes, whatever types passes have given them.
class KernelHistory {
public:
  /// `exports` are those of the kernel that the snapshot shows.
  Form makeForm(std::shared_ptr<Program> program, FunctionOpInterface kernel,
                ArrayRef<HeldOp> exports);

private:
  friend Form makeKernelForm(std::shared_ptr<Program>, FunctionOpInterface);
  friend OpenDispatch openDispatch(FunctionOpInterface);

  void learn(const HeldOp &kernel, ArrayRef<HeldOp> exports);
  Grid findGrid(FunctionOpInterface kernel, ArrayRef<uint32_t> words) const;
  void run(Machine &machine, Inputs &inputs, FunctionOpInterface kernel) const;
  void run(Machine &machine, FunctionOpInterface kernel, ArrayRef<uint32_t> words,
           ArrayRef<BindingView> views, ArrayRef<Array> values) const;

  /// Whether inputs and results are whole bindings, as those of a compiled dispatch are.
  bool isProgram = false;
  std::string interface;
  HeldOp first;
  /// The last export that computed a grid, and the last form whose loops implied one.
  HeldOp counted;
  HeldOp looped;
  std::optional<Grid> workgroupSize;
  std::optional<int64_t> subgroupSize;
  size_t declaredWords = 0;
};

/// The dispatches of a program: bare ones, and exported ones that nothing launches.
SmallVector<FunctionOpInterface> findDispatches(ModuleOp module);

/// The form of one, with the inputs and results that docs/dispatches.md gives it.
Form makeKernelForm(std::shared_ptr<Program> program, FunctionOpInterface kernel);
/// Throws if its bindings do not have fixed sizes.
OpenDispatch openDispatch(FunctionOpInterface kernel);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_KERNELFORM_H
