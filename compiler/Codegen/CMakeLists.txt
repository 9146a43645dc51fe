stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Codegen")
target_sources(stepwell_compiler PRIVATE
  Common/Bufferize.cpp Common/LowerToLLVM.cpp Common/NativeCalls.cpp
  Common/VerifyCodegen.cpp
  CPU/Blocked.cpp CPU/ExpandSchedule.cpp CPU/Bands.cpp CPU/DotProducts.cpp CPU/LowerKernelAbi.cpp CPU/LowerMma.cpp
  CPU/Matmul.cpp CPU/Microkernel.cpp CPU/Pack.cpp CPU/Plain.cpp CPU/Vectors.cpp)
