// The ops of IREE's dialects that programs use. They exist only to be parsed: none outlives input.

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

class Iree_Dialect<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::stepwell::iree";
}

def Check_Dialect : Iree_Dialect<"check">;
def Flow_Dialect : Iree_Dialect<"flow">;
def Util_Dialect : Iree_Dialect<"util">;

def Util_UnfoldableConstantOp
    : Op<Util_Dialect, "unfoldable_constant", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "attr-dict $value";
}

def Util_OptimizationBarrierOp : Op<Util_Dialect, "optimization_barrier"> {
  let arguments = (ins Variadic<AnyType>:$values);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    attr-dict $values `:` type($values) custom<SameTypes>(ref(type($values)), type($results))
  }];
}

def Util_GlobalOp : Op<Util_Dialect, "global", [Symbol]> {
  let arguments = (ins OptionalAttr<StrAttr>:$sym_visibility, SymbolNameAttr:$sym_name,
                       UnitAttr:$is_mutable, TypeAttr:$type,
                       OptionalAttr<AnyAttr>:$initial_value);
  let assemblyFormat = [{
    custom<Visibility>($sym_visibility) (`mutable` $is_mutable^)? $sym_name attr-dict
    custom<TypeOrValue>($type, $initial_value)
  }];
}

def Util_GlobalLoadOp : Op<Util_Dialect, "global.load"> {
  let arguments = (ins FlatSymbolRefAttr:$global, UnitAttr:$is_immutable);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`immutable` $is_immutable^)? $global attr-dict `:` type($result)";
}

def Util_GlobalStoreOp : Op<Util_Dialect, "global.store"> {
  let arguments = (ins AnyType:$value, FlatSymbolRefAttr:$global);
  let assemblyFormat = "$value `,` $global attr-dict `:` type($value)";
}

def Flow_DynamicConstantOp : Op<Flow_Dialect, "tensor.dynamic_constant"> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "attr-dict $value `->` type($result)";
}

def Flow_TieShapeOp : Op<Flow_Dialect, "tensor.tie_shape", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$value, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$value attr-dict `:` type($result) (`{` $sizes^ `}`)?";
}

class Check_ConditionOp<string mnemonic> : Op<Check_Dialect, mnemonic> {
  let arguments = (ins AnySignlessInteger:$value);
  let assemblyFormat = "`(` $value `)` attr-dict `:` type($value)";
}

def Check_ExpectTrueOp : Check_ConditionOp<"expect_true">;
def Check_ExpectFalseOp : Check_ConditionOp<"expect_false">;

class Check_CompareOp<string mnemonic, Constraint expectedKind, list<Trait> traits = []>
    : Op<Check_Dialect, mnemonic, traits> {
  let arguments = (ins AnyRankedTensor:$actual, expectedKind:$expected,
                       OptionalAttr<F64Attr>:$atol, OptionalAttr<F64Attr>:$rtol);
  let assemblyFormat = [{
    `(` $actual `,` $expected custom<Tolerances>($atol, $rtol) `)` attr-dict `:` type($actual)
  }];
}

def Check_ExpectEqOp
    : Check_CompareOp<"expect_eq", AnyRankedTensor, [AllTypesMatch<["actual", "expected"]>]>;
def Check_ExpectAlmostEqOp : Check_CompareOp<"expect_almost_eq", AnyRankedTensor,
                                             [AllTypesMatch<["actual", "expected"]>]>;
def Check_ExpectEqConstOp : Check_CompareOp<"expect_eq_const", ElementsAttr>;
def Check_ExpectAlmostEqConstOp : Check_CompareOp<"expect_almost_eq_const", ElementsAttr>;
