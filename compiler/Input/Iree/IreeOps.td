// The ops of IREE's dialects that programs use. They exist only to be parsed: none outlives input.
// Clauses that change no result, such as placement and promised sizes, are read and dropped.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

// These only lend their names to ops. Dialects.cpp has the one class that serves them all.
class Iree_Dialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::stepwell::iree";
}

def Check_Dialect : Iree_Dialect<"check">;
def Codegen_Dialect : Iree_Dialect<"iree_codegen">;
def Encoding_Dialect : Iree_Dialect<"iree_encoding">;
def Flow_Dialect : Iree_Dialect<"flow">;
def Gpu_Dialect : Iree_Dialect<"iree_gpu">;
def Hal_Dialect : Iree_Dialect<"hal">;
def LinalgExt_Dialect : Iree_Dialect<"iree_linalg_ext">;
def Stream_Dialect : Iree_Dialect<"stream">;
def Util_Dialect : Iree_Dialect<"util">;
def VectorExt_Dialect : Iree_Dialect<"iree_vector_ext">;

// Returns its operands.
class Iree_IdentitiesOp<Dialect dialect, string mnemonic, string operandsFormat = "$values">
    : Op<dialect, mnemonic, [PredOpTrait<"returns its operands' types", CPred<
          "::llvm::equal($_op.getOperandTypes(), $_op.getResultTypes())">>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = "attr-dict " # operandsFormat # [{
    `:` type($values) custom<SameTypes>(ref(type($values)), type($results))
  }];
}

def Iree_HasResultSizes : PredOpTrait<"has a value for each dynamic size of its result", CPred<
    "hasSizesFor($result.getType(), $sizes)">>;

def Encoding_EncodingAttr : AttrDef<Encoding_Dialect, "Encoding"> {
  let summary = "An operand of a contraction, in a layout that the target chooses";
  let attrName = "iree_encoding.encoding";
  let parameters = (ins ArrayRefParameter<"::mlir::NamedAttribute">:$fields);
}

def Encoding_PackedStorageAttr : AttrDef<Encoding_Dialect, "PackedStorage"> {
  let summary = "Elements of `i1` take one bit each";
  let attrName = "iree_encoding.packed_storage";
}

def Flow_BoundTensorType : TypeDef<Flow_Dialect, "BoundTensor"> {
  let summary = "a tensor in a dispatch's binding";
  let typeName = "flow.dispatch.tensor";
  let parameters = (ins "bool":$isReadable, "bool":$isWritable, "::mlir::RankedTensorType":$tensor);
}

include "compiler/Input/Iree/CheckOps.td"
include "compiler/Input/Iree/CodegenOps.td"
include "compiler/Input/Iree/DispatchOps.td"
include "compiler/Input/Iree/TensorOps.td"
include "compiler/Input/Iree/UtilOps.td"
