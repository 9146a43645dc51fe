stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Narrow")
target_sources(stepwell_layout PRIVATE ../Dialect/ElementBytes.cpp)
