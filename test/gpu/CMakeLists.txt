add_library(stepwell_instructions OBJECT PrintInstructions.cpp)
target_include_directories(stepwell_instructions SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(stepwell_instructions PUBLIC stepwell_compiler)
target_compile_options(stepwell_instructions PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(stepwell_instructions REUSE_FROM stepwell_compiler)

add_executable(print-instructions)
target_link_libraries(print-instructions PRIVATE stepwell_instructions)
