target_sources(stepwell_compiler PRIVATE
  Builtins.cpp CpuInstructions.cpp CpuTarget.cpp Link.cpp MachineCode.cpp)

add_library(stepwell_layout STATIC PackBytes.cpp)
target_compile_options(stepwell_layout PRIVATE -O2)
target_link_libraries(stepwell_compiler PRIVATE stepwell_layout)
