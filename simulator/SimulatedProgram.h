// What programs for the interpreter and designs for the NPU share, as a device runs them.

#ifndef STEPWELL_SIMULATOR_SIMULATEDPROGRAM_H
#define STEPWELL_SIMULATOR_SIMULATEDPROGRAM_H

#include "runtime/Signature.h"
#include "simulator/Entry.h"
#include "simulator/Reference.h"

#include "llvm/Support/SourceMgr.h"

namespace stepwell::sim {

class SimulatedProgram : public ReferenceProgram {
public:
  std::vector<const sw_function_info *> getFunctions() const override;

protected:
  explicit SimulatedProgram(const ReferenceOptions &given);

  /// Lists the next function.
  const Signature *declare(FunctionSignature signature);

  /// What `call` gives, or else the fault that it throws.
  static Status reportFaults(const Machine &machine, function_ref<Status()> call);
  /// The caller's own memory, of which `Signature::checkArgument` has counted the bytes.
  static Array borrow(const sw_input &input, size_t bytes, Type type);
  /// `dense` has its buffer to itself.
  static HostTensor toHostTensor(const Array &dense);

  MLIRContext context;
  llvm::SourceMgr sources;
  Options options;

private:
  std::vector<std::unique_ptr<Signature>> signatures;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_SIMULATEDPROGRAM_H
