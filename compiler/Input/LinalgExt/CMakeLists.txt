stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=LinalgExt")
stepwell_tablegen(Ops.td Ops.h.inc:-gen-op-decls Ops.cpp.inc:-gen-op-defs
                  Dialect.h.inc:-gen-dialect-decls Dialect.cpp.inc:-gen-dialect-defs)
