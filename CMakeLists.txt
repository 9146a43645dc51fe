cmake_minimum_required(VERSION 3.25)
project(Stepwell VERSION 0.1.0 LANGUAGES C CXX)

option(STEPWELL_BUILD_COMPILER "Build the compiler, which needs MLIR 22" ON)
option(STEPWELL_BUILD_TESTS "Build the unit tests" ON)
option(STEPWELL_BUILD_FUZZERS "Build the libFuzzer programs" OFF)
option(STEPWELL_BUILD_BENCH "Build the benchmark harness" OFF)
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
endif()
add_subdirectory(tools)
add_subdirectory(examples)
if(STEPWELL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(STEPWELL_BUILD_BENCH)
  add_subdirectory(bench)
endif()
