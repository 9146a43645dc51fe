find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(LLD REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/lld)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

add_library(stepwell_compiler STATIC Compiler.cpp Diagnostics.cpp Pipeline.cpp Registration.cpp)
target_include_directories(stepwell_compiler SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(stepwell_compiler PRIVATE stepwell_module_file lldELF lldCommon
                                        PUBLIC MLIR LLVM)
# Nearly all of a compile is spent inside MLIR and LLVM, so optimising our passes would double the
# build for little. What loops over users' data is in stepwell_layout, which is optimised.
target_compile_options(stepwell_compiler PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(stepwell_compiler PRIVATE Upstream.h)

# Runs TableGen on `file` once for each "output:generator" that follows it.
function(stepwell_tablegen file)
  set(LLVM_TARGET_DEFINITIONS ${file})
  foreach(job IN LISTS ARGN)
    string(REGEX REPLACE "[: ]" ";" job "${job}")
    mlir_tablegen(${job})
  endforeach()
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_public_tablegen_target(${name})
  add_dependencies(stepwell_compiler ${name})
endfunction()

add_subdirectory(Codegen)
add_subdirectory(Dialect)
add_subdirectory(Flow)
add_subdirectory(HAL)
add_subdirectory(Input)
add_subdirectory(Schedule)
add_subdirectory(Stream)
add_subdirectory(Target)
