// What IREE's code generator leaves in a kernel. The interpreter runs these; the compiler does not.

def Codegen_CountHintOp : Op<Codegen_Dialect, "workgroup_count_hint"> {
  let summary = "The size of the grid, from x on";
  let arguments = (ins Variadic<Index>:$sizes, DenseI64ArrayAttr:$static_sizes);
  let assemblyFormat = [{
    `` custom<DynamicIndexList>($sizes, $static_sizes, "{}",
                                "::mlir::AsmParser::Delimiter::Paren")
    attr-dict
  }];
}

// The routine takes each array as a pointer, an offset and the strides that `strided` lists for it,
// or all of them. Its results are the new value of each tensor in `outputs`, and then its own.
def Codegen_MicrokernelOp : Op<Codegen_Dialect, "ukernel.generic", [AttrSizedOperandSegments]> {
  let arguments = (ins StrAttr:$routine, Variadic<AnyType>:$inputs, Variadic<AnyType>:$outputs,
                       Variadic<AnyType>:$scalars, OptionalAttr<AnyAttr>:$strided);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    attr-dict $routine (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`outs` `(` $outputs^ `:` type($outputs) `)`)? (`(` $scalars^ `:` type($scalars) `)`)?
    custom<Dropped>("\"fn_def_attrs\"") custom<Strided>($strided) (`->` type($results)^)?
  }];
}

// The body maps the indices of an input's element to its place, and says whether to store it.
def LinalgExt_MapStoreOp : Op<LinalgExt_Dialect, "map_store"> {
  let arguments = (ins AnyShaped:$input, AnyShaped:$output);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    attr-dict $input `into` $output $body `:` type($input) `into` type($output)
    (`->` type($result)^)?
  }];
}

def Codegen_IndexHintOp : Op<Codegen_Dialect, "index_hint"> {
  let arguments = (ins Index:$value, AnyAttr:$hint);
  let results = (outs Index:$result);
  let assemblyFormat = "$value `(` $hint `)` attr-dict `:` type($result)";
}

// A contraction of tiles, each by one matrix instruction. The attribute `indexing_maps` covers the
// outer dimensions, `kind` names the instruction, and `semantics` says whether the inner dimensions
// are a whole tile's or one lane's part of it.
def Codegen_InnerTiledOp : Op<Codegen_Dialect, "inner_tiled", [AllTypesMatch<["acc", "result"]>]> {
  let arguments = (ins AnyShaped:$lhs, AnyShaped:$rhs, AnyShaped:$acc);
  let results = (outs AnyShaped:$result);
  let assemblyFormat = [{
    `ins` `(` $lhs `,` $rhs `)` `outs` `(` $acc `)` attr-dict
    `:` type($lhs) `,` type($rhs) `into` type($acc)
  }];
}

// Each thread runs the body on the inputs. The results hold what any of them has written.
def Gpu_BarrierRegionOp : Op<Gpu_Dialect, "barrier_region"> {
  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? $body attr-dict `:` type($results)
  }];
}
