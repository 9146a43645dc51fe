add_library(stepwell_probes STATIC Probes.cpp)
target_compile_options(stepwell_probes PRIVATE -O2)

# What `stepwell` and `stepwell-run` share. It never includes the compiler.
add_library(stepwell_tools STATIC
  BenchCommand.cpp
  CheckCommand.cpp
  CommandLine.cpp
  Comparison.cpp
  Console.cpp
  Descriptor.cpp
  DevicesCommand.cpp
  Element.cpp
  Error.cpp
  Flags.cpp
  Help.cpp
  InputFile.cpp
  Loading.cpp
  Npy.cpp
  Npz.cpp
  OutputFile.cpp
  Printing.cpp
  Profile.cpp
  ProfileReport.cpp
  RandomInputs.cpp
  Results.cpp
  Roofs.cpp
  RunCommand.cpp
  Runtime.cpp
  TensorProto.cpp
  Text.cpp
  Tool.cpp
  Value.cpp
  ValueList.cpp
  ValueReader.cpp)
target_compile_options(stepwell_tools PRIVATE -O1)
target_link_libraries(stepwell_tools PUBLIC stepwell_probes stepwell_runtime)

add_executable(stepwell-run StepwellRun.cpp)
target_link_libraries(stepwell-run PRIVATE stepwell_tools)
# The part of the C++ library that it uses is resident in a fifth of the memory of the whole.
target_link_options(stepwell-run PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)

if(STEPWELL_BUILD_COMPILER)
  add_library(stepwell_compiler_tools STATIC
    BisectCommand.cpp CompileCommand.cpp ExplainCommand.cpp ModuleCache.cpp NpuDevice.cpp Progress.cpp
    ReferenceDevice.cpp TargetsCommand.cpp TuneCommand.cpp Tuner.cpp)
  target_link_libraries(stepwell_compiler_tools PUBLIC stepwell_tools stepwell_report)
  add_executable(stepwell Stepwell.cpp)
  target_link_libraries(stepwell PRIVATE stepwell_compiler_tools)
  add_subdirectory(stepwell-opt)
endif()
