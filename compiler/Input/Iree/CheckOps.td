// The checks of tests.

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
