add_executable(call_matmul call_matmul.c)
set_target_properties(call_matmul PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(call_matmul PRIVATE -O2 -Wpedantic)
target_link_libraries(call_matmul PRIVATE stepwell_runtime_shared)
if(STEPWELL_SANITIZE)
  # A sanitized C++ library finds the sanitizer's C++ half in the program that loads it.
  set_target_properties(call_matmul PROPERTIES LINKER_LANGUAGE CXX)
endif()
