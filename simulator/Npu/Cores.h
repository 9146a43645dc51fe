// Translates the programs of a design: gives the ops of `aie` their meaning, and all others of a
// core their cost.

#ifndef STEPWELL_SIMULATOR_NPU_CORES_H
#define STEPWELL_SIMULATOR_NPU_CORES_H

#include "simulator/Npu/Process.h"
#include "simulator/Npu/Sequence.h"

namespace stepwell::sim::npu {

class DesignTranslator : public Extension {
public:
  explicit DesignTranslator(Design &design)
      : design(design), costs(design.chip), sequence(design) {}

  /// Gives `process` the region to run, and adds what that uses of the design to its arguments.
  void load(Process &process, Region &region);

  void beginBlock(Translator &t, Block &block) override;
  bool translate(Translator &t, Operation *op) override;

private:
  void capture(Translator &t, Process &process, Value value, std::vector<Code> &prologue);
  void translateCoreOp(Translator &t, Operation *op);
  void emitNest(Translator &t, Operation *op, const Work &work);
  void emitWorkOfRun(Translator &t, Operation *first);
  void emitWorkOfShapes(Translator &t, Operation *op);
  bool isPlain(Operation *op);

  Design &design;
  CostModel costs;
  Sequence sequence;
  /// The one that is being loaded.
  Process *loading = nullptr;
  /// Whether the ops at hand cost nothing, or have been paid for.
  bool isFree = false;
  DenseSet<Value> captured;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CORES_H
