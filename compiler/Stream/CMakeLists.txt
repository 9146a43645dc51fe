stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Stream")
target_sources(stepwell_compiler PRIVATE AssignBuffers.cpp PlanArena.cpp VerifyStream.cpp)
