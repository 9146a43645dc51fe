// One parser reads them all, so they are defined together, though declared apart.

include "compiler/Dialect/GpuAttrs.td"
include "compiler/Dialect/NpuAttrs.td"
include "compiler/Dialect/SwAttrs.td"
