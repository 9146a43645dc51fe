stepwell_tablegen(
  Aie.td AieOps.h.inc:-gen-op-decls AieOps.cpp.inc:-gen-op-defs
  AieTypes.h.inc:-gen-typedef-decls AieTypes.cpp.inc:-gen-typedef-defs)
