// The `sw` dialect, and the classes of its attributes and ops.

#ifndef STEPWELL_SW_BASE
#define STEPWELL_SW_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"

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
    /// On the module of a shader: a `ShaderAttr`.
    static constexpr ::llvm::StringLiteral kShaderAttr = "sw.shader";
    /// The module, inside a variant's, that holds its kernels.
    static constexpr ::llvm::StringLiteral kKernelsModule = "sw.kernels";

    void registerAttributes();
    void registerGpuOps();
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

class Sw_Op<string mnemonic, list<Trait> traits = []> : Op<Sw_Dialect, mnemonic, traits>;

#endif // STEPWELL_SW_BASE
