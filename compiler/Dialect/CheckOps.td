// Errors, the checks of tests, and what hides a value from the optimiser.

def Sw_BarrierOp : Sw_Op<"barrier", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Returns its operand, and hides its contents and dynamic sizes from the optimiser";
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Sw_AssertOp : Sw_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless `condition` holds";
  let description = [{
    Each "{}" in `message` stands for the next of `values`. Unlike `cf.assert`, it leaves the
    process and the module usable.
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Sw_ExpectOp : Sw_Op<"expect"> {
  let summary = "Compares two arrays, as a test does";
  let description = [{
    Without `absolute`, shapes and bytes must be equal. With it, elements may differ by
    `absolute + relative * |expected|`. A mismatch fails the call, but only when the call ends.
  }];
  let arguments = (ins Sw_Array:$actual, Sw_Array:$expected, OptionalAttr<F64Attr>:$absolute,
                       OptionalAttr<F64Attr>:$relative);
  let assemblyFormat = "$actual `,` $expected attr-dict `:` type($actual) `,` type($expected)";
  let hasVerifier = 1;
}

def Sw_ExpectTrueOp : Sw_Op<"expect_true"> {
  let summary = "As `sw.expect`, for a condition";
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}
