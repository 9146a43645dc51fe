stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Constants")

# Work on constants runs on the runtime.
target_link_libraries(stepwell_compiler PRIVATE stepwell_runtime)
