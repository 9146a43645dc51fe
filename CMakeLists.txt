cmake_minimum_required(VERSION 3.25)

# Without a preset, as under pip, the system's default compiler would be chosen.
if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE)
  find_program(CMAKE_C_COMPILER clang-22)
  find_program(CMAKE_CXX_COMPILER clang++-22)
  if(NOT CMAKE_CXX_COMPILER)
    message(FATAL_ERROR " Clang 22 is missing; on Debian 12, run: scripts/install.sh build")
  endif()
endif()
project(Stepwell VERSION 0.1.0 LANGUAGES C CXX)

option(STEPWELL_BUILD_COMPILER "Build the compiler, which needs MLIR 22" ON)
option(STEPWELL_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(STEPWELL_BUILD_TESTS "Build the unit tests" ON)
option(STEPWELL_BUILD_FUZZERS "Build the libFuzzer programs" OFF)
option(STEPWELL_BUILD_BENCH "Build the benchmark harness" OFF)
set(STEPWELL_COMMAND "" CACHE FILEPATH "For a wheel built without the compiler: its `stepwell`")
set(STEPWELL_SANITIZE "" CACHE STRING "A value for -fsanitize=, or empty")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# There is one build type. NDEBUG is never defined: Debian's MLIR has its own assertions off, so
# the ones in its headers and in our code are all that we have. Each folder sets its -O level.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
                    -gline-tables-only -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-fuse-ld=lld)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)

if(STEPWELL_SANITIZE)
  add_compile_options(-fsanitize=${STEPWELL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STEPWELL_SANITIZE})
endif()
if(STEPWELL_BUILD_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/ccache-launcher)
endif()

add_subdirectory(runtime)
if(STEPWELL_BUILD_COMPILER)
  add_subdirectory(compiler)
  add_subdirectory(simulator)
  add_subdirectory(report)
endif()
add_subdirectory(tools)
add_subdirectory(examples)
# Otherwise CMake ends the RPATH of what it may install with an empty entry, which makes the loader
# search the working directory.
foreach(installed stepwell stepwell-opt stepwell-run stepwell_runtime_shared)
  if(TARGET ${installed})
    set_target_properties(${installed} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                  INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()
if(STEPWELL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(STEPWELL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(STEPWELL_BUILD_BENCH)
  add_subdirectory(bench)
endif()
