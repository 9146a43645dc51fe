// Dispatches: what holds them, what launches them, and how they reach their data.

// Also a variant or a source, and the executables of `flow` and `stream`.
def Hal_ExecutableOp : Op<Hal_Dialect, "executable", [NoTerminator, NoRegionArguments]> {
  let arguments = (ins SymbolNameAttr:$label);
  let regions = (region MaxSizedRegion<1>:$body);
  let assemblyFormat = [{
    custom<Dropped>("\"public private nested\"") $label
    custom<Dropped>("\"target sources objects attributes\"") attr-dict-with-keyword $body
  }];
}

// `count` maps a workload to the size of the grid.
def Hal_EntryPointOp : Op<Hal_Dialect, "executable.export"> {
  let arguments = (ins SymbolNameAttr:$function, OptionalAttr<I64Attr>:$constants);
  let regions = (region MaxSizedRegion<1>:$count);
  let assemblyFormat = [{
    custom<Dropped>("\"public private nested\"") $function custom<Dropped>("\"ordinal\"")
    custom<Layout>($constants) custom<Count>($count, attr-dict)
  }];
}

def Flow_ReturnOp : Op<Flow_Dialect, "return", [Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

// Every `workgroup_count_from_*`: IREE picks the grid when it tiles the dispatch.
def Flow_AutomaticCountOp : Op<Flow_Dialect, "dispatch.workgroup_count_from_slice"> {
  let results = (outs Index:$x, Index:$y, Index:$z);
  let assemblyFormat = "custom<Workload>(attr-dict)";
}

def Flow_RegionOp : Op<Flow_Dialect, "dispatch.region"> {
  let arguments = (ins Variadic<Index>:$workload);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body, MaxSizedRegion<1>:$count);
  let assemblyFormat = [{
    (`[` $workload^ `]`)? custom<RegionTypes>(type($results)) attr-dict-with-keyword $body
    custom<CountAfterBody>($count)
  }];
}

// `tied` has, for each result, the argument that it updates, or -1. `sizes` are the dynamic sizes
// of the results that have -1.
class Flow_LaunchOp<string mnemonic, dag callee, string before, string after>
    : Op<Flow_Dialect, mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con(callee, (ins Variadic<Index>:$workload, Variadic<AnyType>:$arguments,
                                    Variadic<Index>:$sizes, DenseI64ArrayAttr:$tied));
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = before # [{
    (`[` $workload^ `]`)? `(` $arguments `)` }] # !if(!empty(after), "attr-dict", "") # [{ `:`
    custom<LaunchType>(ref($arguments), type($arguments), type($results), $sizes, $tied)
  }] # after;
}

def Flow_DispatchOp : Flow_LaunchOp<"dispatch", (ins SymbolRefAttr:$entry), "$entry", "">;

def Flow_WorkgroupsOp : Flow_LaunchOp<"dispatch.workgroups", (ins), "", [{
    attr-dict-with-keyword `=` custom<Body>($body) custom<CountAfterBody>($count) }]> {
  let regions = (region SizedRegion<1>:$body, MaxSizedRegion<1>:$count);
}

def Hal_SubspanOp : Op<Hal_Dialect, "interface.binding.subspan", [
    AttrSizedOperandSegments, Iree_HasResultSizes]> {
  let arguments = (ins OptionalAttr<I64Attr>:$constants, OptionalAttr<I64Attr>:$set,
                       I64Attr:$binding, Optional<Index>:$offset, Variadic<Index>:$sizes);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    custom<Layout>($constants) (`set` `(` $set^ `)`)? `binding` `(` $binding `)`
    custom<Dropped>("\"type alignment\"") (`offset` `(` $offset^ `)`)?
    custom<Dropped>("\"alignment flags\"") attr-dict `:` custom<Sized>(type($result), $sizes)
  }];
}

def Stream_ArgumentSubspanOp : Op<Stream_Dialect, "binding.subspan", [Iree_HasResultSizes]> {
  let arguments = (ins AnyType:$binding, Index:$offset, Variadic<Index>:$sizes);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $binding `[` $offset `]` attr-dict `:` type($binding) `->` custom<Sized>(type($result), $sizes)
  }];
}

def Hal_PushConstantOp : Op<Hal_Dialect, "interface.constant.load"> {
  let arguments = (ins OptionalAttr<I64Attr>:$constants, I64Attr:$ordinal);
  let results = (outs AnyTypeOf<[I32, F32, Index]>:$result);
  let assemblyFormat = [{
    custom<Layout>($constants) custom<Ordinal>($ordinal) custom<Dropped>("\"alignment values\"")
    attr-dict `:` type($result)
  }];
}

def Flow_WorkloadOrdinalOp : Op<Flow_Dialect, "dispatch.workload.ordinal"> {
  let arguments = (ins Index:$value, I64Attr:$ordinal);
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict $value `,` custom<Integer>($ordinal) `:` type($result)";
}

class Hal_GridOp<string mnemonic> : Op<Hal_Dialect, "interface.workgroup." # mnemonic> {
  let arguments = (ins ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<2>]>:$dimension);
  let results = (outs Index:$result);
  let assemblyFormat = [{
    `[` $dimension `]` custom<Dropped>("\"upper_bound\"") attr-dict `:` type($result)
  }];
}

def Hal_WorkgroupIdOp : Hal_GridOp<"id">;
def Hal_WorkgroupCountOp : Hal_GridOp<"count">;
def Hal_WorkgroupSizeOp : Hal_GridOp<"size">;

class Flow_AccessOp<string mnemonic, dag accessed, string operandsFormat, string typesFormat>
    : Op<Flow_Dialect, "dispatch.tensor." # mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con(accessed, (ins
      Variadic<Index>:$offsets, Variadic<Index>:$sizes, Variadic<Index>:$strides,
      DenseI64ArrayAttr:$static_offsets, DenseI64ArrayAttr:$static_sizes,
      DenseI64ArrayAttr:$static_strides));
  let assemblyFormat = operandsFormat # [{
    `,` `offsets` `=` custom<DynamicIndexList>($offsets, $static_offsets)
    `,` `sizes` `=` custom<DynamicIndexList>($sizes, $static_sizes)
    `,` `strides` `=` custom<DynamicIndexList>($strides, $static_strides) attr-dict `:`
  }] # typesFormat;
  let hasVerifier = 1;
}

def Flow_LoadOp : Flow_AccessOp<"load", (ins Flow_BoundTensorType:$view), "$view",
                                "custom<Shaped>(type($view)) `->` type($result)"> {
  let results = (outs AnyRankedTensor:$result);
}

def Flow_StoreOp : Flow_AccessOp<"store", (ins AnyRankedTensor:$value, Flow_BoundTensorType:$view),
                                 "$value `,` $view",
                                 "type($value) `->` custom<Shaped>(type($view))">;

def Codegen_LoadBufferOp : Op<Codegen_Dialect, "load_from_buffer"> {
  let arguments = (ins AnyMemRef:$buffer);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `->` type($result)";
}

def Codegen_StoreBufferOp : Op<Codegen_Dialect, "store_to_buffer"> {
  let arguments = (ins AnyRankedTensor:$value, AnyMemRef:$buffer);
  let assemblyFormat = "$value `,` $buffer attr-dict `:` type($value) `into` type($buffer)";
}
