# `stepwell compile` and `stepwell bisect`, with one more pass that plants a fault. Only a library
# has the flags of the compiler's precompiled header.
add_library(stepwell_faults OBJECT Faulty.cpp PlantFault.cpp)
target_include_directories(stepwell_faults SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(stepwell_faults PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(stepwell_faults PUBLIC stepwell_compiler_tools)
target_precompile_headers(stepwell_faults REUSE_FROM stepwell_compiler)

add_executable(stepwell-faulty)
target_link_libraries(stepwell-faulty PRIVATE stepwell_faults)
