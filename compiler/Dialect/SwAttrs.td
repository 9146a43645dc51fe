// The `sw` dialect and its attributes.

#ifndef STEPWELL_SW_ATTRS
#define STEPWELL_SW_ATTRS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/DialectBase.td"

def Sw_Dialect : Dialect {
  let name = "sw";
  let cppNamespace = "::stepwell::sw";
  let summary = "Stepwell's own ops, for every phase";
  let description = [{
    Holds only what upstream has no op for. Control flow, scalars, allocation and host reads are
    `scf`, `arith` and `memref` in every phase, so the IR between any two passes has a meaning
    that needs no knowledge of the passes.
  }];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    /// On the outer module: the last phase that it has been through, a string.
    static constexpr ::llvm::StringLiteral kPhaseAttr = "sw.phase";
    /// On a variant's module: a `TargetAttr`.
    static constexpr ::llvm::StringLiteral kTargetAttr = "sw.target";
    /// On an exported function: a `SignatureAttr`.
    static constexpr ::llvm::StringLiteral kSignatureAttr = "sw.signature";
    /// On an exported function: a unit, if it reads or writes a global.
    static constexpr ::llvm::StringLiteral kUsesGlobalsAttr = "sw.uses_globals";
    /// On a kernel's function: a unit, if its loops are already vectorized and unrolled.
    static constexpr ::llvm::StringLiteral kTunedAttr = "sw.tuned";
    /// On a `spirv.module`: a `ShaderAttr`.
    static constexpr ::llvm::StringLiteral kShaderAttr = "sw.shader";
    /// The module, inside a variant's, that holds its kernels.
    static constexpr ::llvm::StringLiteral kKernelsModule = "sw.kernels";

    void registerAttributes();
  }];
}

class Sw_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<Sw_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

// A list of integers in square brackets, which may be empty.
def Sw_Integers : ArrayRefParameter<"int64_t"> {
  let parser = "parseIntegers($_parser)";
  let printer = "printIntegers($_printer, $_self)";
}

def Sw_TargetAttr : Sw_Attr<"Target", "target"> {
  let summary = "The chip that a variant is compiled for";
  let description = [{
    `features` is a comma-separated list of everything that the code may use beyond the baseline
    of `architecture`. `chip` only tunes instruction scheduling. For a GPU, `architecture` is that
    of the host, and `features` are those of runtime/GpuFeatures.h.
  }];
  let parameters = (ins StringRefParameter<>:$name, StringRefParameter<>:$architecture,
                        StringRefParameter<>:$chip, StringRefParameter<>:$features);
}

def Sw_LoopNestAttr : Sw_Attr<"LoopNest", "nest"> {
  let summary = "Loops over the elements of one tensor of a kernel";
  let description = [{
    The tensor is what op number `op` of the kernel computes, or inserts. `order` lists its
    dimensions, outermost first; one that is left out is walked together with the next. Each is cut
    into `tiles` of that many elements, or left whole for 0, and tiles run in parallel. One step
    computes `lanes` elements along the dimension `along`, in each of `rows` rows along `across`.
  }];
  let parameters = (ins "int64_t":$op, Sw_Integers:$order, Sw_Integers:$tiles, "int64_t":$along,
                        "int64_t":$lanes, "int64_t":$across, "int64_t":$rows);
}

def Sw_LoopScheduleAttr : Sw_Attr<"LoopSchedule", "loop_schedule"> {
  let summary = "The schedule that fits any kernel";
  let description = [{
    The last of `nests` computes the kernel's results, and with them whatever they are made from.
    Each nest before it computes a long reduction, in parts that threads share. Other reductions
    run where they are needed, `reduction_lanes` elements at a time.
  }];
  let parameters = (ins "int64_t":$reduction_lanes,
                        OptionalArrayRefParameter<"LoopNestAttr">:$nests);
  let assemblyFormat = "`<` `reduction_lanes` `=` $reduction_lanes (`,` $nests^)? `>`";
}

include "compiler/Dialect/AttentionAttrs.td"
include "compiler/Dialect/DataAttrs.td"
include "compiler/Dialect/GpuAttrs.td"
include "compiler/Dialect/MatmulAttrs.td"
include "compiler/Dialect/SignatureAttrs.td"

#endif // STEPWELL_SW_ATTRS
