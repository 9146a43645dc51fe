# A leading space keeps CMake from folding a message.
find_package(MLIR 22.1 QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(LLD QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/lld)
if(NOT MLIR_FOUND OR NOT LLD_FOUND)
  message(FATAL_ERROR " MLIR 22 is missing; on Debian 12, run: "
                      "apt-get install libmlir-22-dev mlir-22-tools liblld-22-dev")
endif()
find_library(STEPWELL_ONNX_PROTO onnx_proto)
find_library(STEPWELL_PROTOBUF protobuf)
if(NOT STEPWELL_ONNX_PROTO OR NOT STEPWELL_PROTOBUF)
  message(FATAL_ERROR " ONNX is missing; on Debian 12, run: "
                      "apt-get install libonnx-dev libprotobuf-dev")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(stepwell_compiler STATIC ${sources})
target_include_directories(stepwell_compiler SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(stepwell_compiler PRIVATE stepwell_module_file lldELF lldCommon
                                                ${STEPWELL_ONNX_PROTO} ${STEPWELL_PROTOBUF}
                                        PUBLIC MLIR LLVM)
# -O1 would shorten a long compile, but doubles the build, for which CI has no room. Only what
# loops over users' data is optimised.
target_compile_options(stepwell_compiler PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
set_source_files_properties(Dialect/ElementBytes.cpp PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)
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
add_subdirectory(Codegen/Math)
add_subdirectory(Constants)
add_subdirectory(Dialect)
add_subdirectory(Dialect/Aie)
add_subdirectory(Flow)
add_subdirectory(HAL)
add_subdirectory(Input)
add_subdirectory(Input/Iree)
add_subdirectory(Input/LinalgExt)
add_subdirectory(Input/Tosa)
add_subdirectory(Narrow)
add_subdirectory(Stream)
