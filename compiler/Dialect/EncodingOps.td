// What lays out an encoded tensor before a target is known.

def Sw_TileSizesOp : Sw_Op<"tile_sizes", [Pure]> {
  let summary = "The tile of the target's matmul for these element types";
  let description = [{
    All three are positive, and become constants when flow begins. A program must be right whatever
    they are, so one signature serves every target.
  }];
  let arguments = (ins TypeAttr:$lhs, TypeAttr:$rhs, TypeAttr:$accumulator);
  let results = (outs Index:$m, Index:$n, Index:$k);
  let assemblyFormat = "$lhs `,` $rhs `,` $accumulator attr-dict";
}
