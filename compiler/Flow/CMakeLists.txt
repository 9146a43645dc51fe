stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Flow")
target_sources(stepwell_compiler PRIVATE
  CloneForTargets.cpp FoldIntoContractions.cpp OutlineKernels.cpp PackConstants.cpp
  SelectSchedules.cpp SplatToFill.cpp VerifyFlow.cpp)
