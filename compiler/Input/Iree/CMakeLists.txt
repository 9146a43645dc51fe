stepwell_tablegen(Passes.td "Passes.h.inc:-gen-pass-decls -name=Iree")
stepwell_tablegen(
  IreeOps.td IreeOps.h.inc:-gen-op-decls IreeOps.cpp.inc:-gen-op-defs
  IreeAttrs.h.inc:-gen-attrdef-decls IreeAttrs.cpp.inc:-gen-attrdef-defs
  IreeTypes.h.inc:-gen-typedef-decls IreeTypes.cpp.inc:-gen-typedef-defs)
stepwell_tablegen(AmdAieOps.td AmdAieOps.h.inc:-gen-op-decls AmdAieOps.cpp.inc:-gen-op-defs)
