stepwell_tablegen(SwAttrs.td
  SwDialect.h.inc:-gen-dialect-decls SwDialect.cpp.inc:-gen-dialect-defs
  SwAttrs.h.inc:-gen-attrdef-decls)
stepwell_tablegen(GpuAttrs.td GpuAttrs.h.inc:-gen-attrdef-decls)
stepwell_tablegen(NpuAttrs.td NpuAttrs.h.inc:-gen-attrdef-decls)
stepwell_tablegen(AllAttrs.td SwAttrs.cpp.inc:-gen-attrdef-defs)
stepwell_tablegen(NpuOps.td NpuOps.h.inc:-gen-op-decls NpuOps.cpp.inc:-gen-op-defs)
stepwell_tablegen(SwOps.td SwOps.h.inc:-gen-op-decls SwOps.cpp.inc:-gen-op-defs)
stepwell_tablegen(GpuOps.td GpuOps.h.inc:-gen-op-decls GpuOps.cpp.inc:-gen-op-defs)
