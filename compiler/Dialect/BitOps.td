// Ops on a tensor's bytes.

def Sw_BitcastOp : Sw_Op<"bitcast", [Pure]> {
  let summary = "The same bytes, as a tensor of another shape and element type";
  let description = [{
    Both tensors take the same number of bytes. `sizes` are the result's dynamic sizes. Bits of the
    result that are in no element of the source are undefined.
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
}
