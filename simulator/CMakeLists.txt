# The interpreter is the one user of MLIR that must be fast, so it has a precompiled header of its
# own, at its own level. Its sums round as they are written.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS Interpreter/*.cpp Gpu/*.cpp Npu/*.cpp Ops/*.cpp
                                            Bisect/Data/*.cpp)
add_library(stepwell_interpreter STATIC ${sources})
target_compile_options(stepwell_interpreter PRIVATE -O2 -ffp-contract=off
                       "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(stepwell_interpreter PRIVATE ${PROJECT_SOURCE_DIR}/compiler/Upstream.h)
target_link_libraries(stepwell_interpreter PUBLIC stepwell_compiler stepwell_runtime)

file(GLOB sources CONFIGURE_DEPENDS *.cpp Bisect/*.cpp Logs/*.cpp)
add_library(stepwell_simulator STATIC ${sources})
target_compile_options(stepwell_simulator PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(stepwell_simulator REUSE_FROM stepwell_compiler)
target_link_libraries(stepwell_simulator PUBLIC stepwell_interpreter)

foreach(library stepwell_interpreter stepwell_simulator)
  target_include_directories(${library} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endforeach()
