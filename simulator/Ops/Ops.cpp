#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

const Rules &Rules::get() {
  static const Rules kRules = [] {
    Rules rules;
    // Index borrows the kernels of arith. The last two add to the rules of other dialects.
    for (auto add :
         {addArithRules, addIndexRules, addMathRules, addComplexRules, addFuncRules, addScfRules,
          addAffineRules, addTensorRules, addLinalgRules, addBufferizationRules, addMemRefRules,
          addVectorRules, addGpuRules, addLlvmRules, addMlProgramRules, addSwRules, addIreeRules})
      add(rules);
    return rules;
  }();
  return kRules;
}

} // namespace stepwell::sim
