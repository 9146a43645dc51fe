// The meaning of the ops of the runtime sequence. What is constant in them is checked against the
// chip as they are translated, and so before anything runs.

#ifndef STEPWELL_SIMULATOR_NPU_SEQUENCE_H
#define STEPWELL_SIMULATOR_NPU_SEQUENCE_H

#include "simulator/Npu/Controller.h"

namespace stepwell::sim::npu {

class Sequence {
public:
  explicit Sequence(Design &design);

  /// `process` is the one that will run `op`. Throws if that is no op of a sequence.
  void translate(Translator &t, Process &process, Operation *op);

private:
  /// What `aiex.dma_configure_task` gives the number of.
  struct ConfiguredTask {
    Channel *channel;
    Task task;
  };

  void translateMemcpy(Translator &t, Operation *op);
  void translateConfigureTask(Translator &t, Operation *op);
  void translateUseOfTask(Translator &t, Operation *op);
  void translateSync(Translator &t, Operation *op);
  bool translateRawOp(Translator &t, Operation *op);
  void translateRun(Translator &t, Operation *op);

  Design &design;
  Controller controller;
  /// The one that `aiex.npu.sync` calls 0.
  int64_t firstColumn;
  std::vector<ConfiguredTask> tasks;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_SEQUENCE_H
