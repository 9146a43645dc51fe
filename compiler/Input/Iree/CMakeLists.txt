stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Iree")
foreach(dialect check flow util)
  list(APPEND dialect_jobs "${dialect}.h.inc:-gen-dialect-decls -dialect=${dialect}"
                           "${dialect}.cpp.inc:-gen-dialect-defs -dialect=${dialect}")
endforeach()
stepwell_tablegen(IreeOps.td IreeOps.h.inc:-gen-op-decls IreeOps.cpp.inc:-gen-op-defs
                  ${dialect_jobs})
