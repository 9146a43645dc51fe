stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Constants")

# What loops over users' data. Other folders add its sources.
add_library(stepwell_layout STATIC)
target_compile_options(stepwell_layout PRIVATE -O2)
target_link_libraries(stepwell_compiler PRIVATE stepwell_layout)

# Work on constants runs on the runtime.
target_link_libraries(stepwell_compiler PRIVATE stepwell_runtime)
