// The ops of the `sw` dialect.

include "compiler/Dialect/SwAttrs.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sw_Array : AnyTypeOf<[AnyRankedTensor, AnyMemRef]>;

include "compiler/Dialect/AttentionOps.td"
include "compiler/Dialect/BitOps.td"
include "compiler/Dialect/CheckOps.td"
include "compiler/Dialect/DataOps.td"
include "compiler/Dialect/EncodingOps.td"
include "compiler/Dialect/HostOps.td"
include "compiler/Dialect/KernelOps.td"
