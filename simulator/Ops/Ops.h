// The meaning of every op that the interpreter runs: one file for each dialect.

#ifndef STEPWELL_SIMULATOR_OPS_OPS_H
#define STEPWELL_SIMULATOR_OPS_OPS_H

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

void addAffineRules(Rules &rules);
void addAmdgpuRules(Rules &rules);
void addArithRules(Rules &rules);
void addBufferizationRules(Rules &rules);
void addComplexRules(Rules &rules);
void addCooperativeMatrixRules(Rules &rules);
void addDesignRules(Rules &rules);
void addFuncRules(Rules &rules);
void addGpuRules(Rules &rules);
void addIndexRules(Rules &rules);
void addIreeRules(Rules &rules);
void addLinalgRules(Rules &rules);
void addLlvmRules(Rules &rules);
void addMathRules(Rules &rules);
void addMemRefRules(Rules &rules);
void addMlProgramRules(Rules &rules);
void addNvgpuRules(Rules &rules);
void addScfRules(Rules &rules);
void addSwGpuRules(Rules &rules);
void addSwRules(Rules &rules);
void addTensorRules(Rules &rules);
void addVectorRules(Rules &rules);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_OPS_H
