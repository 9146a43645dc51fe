stepwell_tablegen(SwAttrs.td
  SwDialect.h.inc:-gen-dialect-decls SwDialect.cpp.inc:-gen-dialect-defs
  SwAttrs.h.inc:-gen-attrdef-decls SwAttrs.cpp.inc:-gen-attrdef-defs)
stepwell_tablegen(SwOps.td SwOps.h.inc:-gen-op-decls SwOps.cpp.inc:-gen-op-defs)
