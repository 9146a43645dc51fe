stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Constants")

# What loops over users' data.
add_library(stepwell_layout STATIC PackBytes.cpp)
target_compile_options(stepwell_layout PRIVATE -O2)
target_link_libraries(stepwell_compiler PRIVATE stepwell_layout)
