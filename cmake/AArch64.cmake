# Cross-compiles for AArch64 Linux with clang, against Debian's arm64-cross libraries.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
# CMake's own checks link before the project has chosen its linker.
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
