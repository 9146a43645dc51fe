// How a kernel hands its buffers to an NPU.

include "compiler/Dialect/SwBase.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"

def Sw_DesignOp : Sw_Op<"design", [IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock,
                                   SymbolTable]> {
  let summary = "Loads an `aie.device` on the array, and runs its one runtime sequence";
  let description = [{ The sequence takes `buffers`. It writes the last, and reads the others. }];
  let arguments = (ins Variadic<AnyStaticShapeMemRef>:$buffers);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers) $bodyRegion";
  let hasVerifier = 1;
}

def Sw_RunDesignOp : Sw_Op<"run_design"> {
  let summary = "The same, for a design as `--emit=aie` writes it";
  let description = [{ Only the bytes of `buffers` count, and not their types. }];
  let arguments = (ins Variadic<AnyStaticShapeMemRef>:$buffers, StrAttr:$text);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers) $text";
}
