add_compile_options(-O2 -fvisibility=hidden -fvisibility-inlines-hidden)

add_library(stepwell_module_file STATIC ModuleFile.cpp)
