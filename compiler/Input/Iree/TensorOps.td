// Ops on whole tensors.

def Flow_ConstantOp : Op<Flow_Dialect, "tensor.constant", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "attr-dict $value";
}

def Flow_DynamicConstantOp : Op<Flow_Dialect, "tensor.dynamic_constant"> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "attr-dict $value `->` type($result)";
}

def Flow_EmptyOp : Op<Flow_Dialect, "tensor.empty", [Iree_HasResultSizes]> {
  let arguments = (ins Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "attr-dict `:` custom<Sized>(type($result), $sizes)";
}

class Flow_IsElementOf<string tensor> : TypesMatchWith<"value is an element", tensor, "value",
                                                       "::mlir::getElementTypeOrSelf($_self)">;

def Flow_SplatOp
    : Op<Flow_Dialect, "tensor.splat", [Iree_HasResultSizes, Flow_IsElementOf<"result">]> {
  let arguments = (ins AnyType:$value, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$value attr-dict `:` custom<Sized>(type($result), $sizes)";
}

class Flow_ReinterpretOp<string mnemonic, list<Trait> traits = []>
    : Op<Flow_Dialect, mnemonic, traits # [Iree_HasResultSizes]> {
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `:` custom<Shaped>(type($source)) `->` custom<Sized>(type($result), $sizes)
    attr-dict-with-keyword
  }];
}

def Flow_BitcastOp : Flow_ReinterpretOp<"tensor.bitcast">;
def Flow_ReshapeOp
    : Flow_ReinterpretOp<"tensor.reshape", [AllElementTypesMatch<["source", "result"]>]> {
  let hasVerifier = 1;
}

class Flow_IndexesAll<string indices, string tensor>
    : PredOpTrait<"has one of " # indices # " for each dimension", CPred<
          "::std::ssize($" # indices # ") == " # Rank<tensor>.result>>;

def Flow_SliceOp : Op<Flow_Dialect, "tensor.slice", [
    SameVariadicOperandSize, Flow_IndexesAll<"offsets", "source">]> {
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$offsets, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `[` $offsets `for` $sizes `]` `:` custom<Shaped>(type($source)) `->`
    custom<Shaped>(type($result)) attr-dict-with-keyword
  }];
}

def Flow_UpdateOp : Op<Flow_Dialect, "tensor.update", [
    AllTypesMatch<["target", "result"]>, AllRanksMatch<["update", "target"]>]> {
  let arguments = (ins AnyRankedTensor:$update, AnyRankedTensor:$target, Variadic<Index>:$offsets);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $update `,` $target `[` $offsets `]` `:` custom<Shaped>(type($update)) `->`
    custom<Shaped>(type($result)) attr-dict-with-keyword
  }];
}

def Flow_LoadElementOp : Op<Flow_Dialect, "tensor.load", [Flow_IsElementOf<"source">]> {
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$indices);
  let results = (outs AnyType:$value);
  let assemblyFormat = [{
    $source (`[` $indices^ `]`)? `:` custom<Shaped>(type($source)) attr-dict-with-keyword
  }];
}

def Flow_StoreElementOp : Op<Flow_Dialect, "tensor.store", [
    Flow_IsElementOf<"target">, AllTypesMatch<["target", "result"]>]> {
  let arguments = (ins AnyType:$value, AnyRankedTensor:$target, Variadic<Index>:$indices);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $value `,` $target (`[` $indices^ `]`)? `:` custom<Shaped>(type($target)) attr-dict-with-keyword
  }];
}

// Also `flow.dispatch.tie_shape`, on a bound tensor.
def Flow_TieShapeOp : Op<Flow_Dialect, "tensor.tie_shape", [
    AllTypesMatch<["value", "result"]>, Iree_HasResultSizes]> {
  let arguments = (ins AnyType:$value, Variadic<Index>:$sizes);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` custom<Sized>(type($result), $sizes)";
}

// Also `flow.tensor.transfer` and `flow.tensor.barrier`, which name a device.
def Flow_CloneOp : Op<Flow_Dialect, "tensor.clone", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$value);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $value `:` custom<Shaped>(type($result)) custom<Dropped>("\"to on\"") attr-dict-with-keyword
  }];
}

// The same elements, with another encoding.
class Encoding_ChangeOp<string mnemonic> : Op<Encoding_Dialect, mnemonic, [
    AllElementTypesMatch<["source", "result"]>, AllRanksMatch<["source", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    attr-dict $source custom<Dropped>("\"encoding_dims\"") `:` custom<Shaped>(type($source)) `->`
    custom<Shaped>(type($result))
  }];
}

def Encoding_SetEncodingOp : Encoding_ChangeOp<"set_encoding">;
def Encoding_UnsetEncodingOp : Encoding_ChangeOp<"unset_encoding">;

// Between a tensor and the `!hal.buffer_view` that a function takes or returns.
class Hal_BoundaryOp<string mnemonic> : Op<Hal_Dialect, mnemonic> {
  let arguments = (ins AnyType:$source, OptionalAttr<StrAttr>:$label);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    custom<Dropped>("\"on consume\"") $source ($label^)? `:` custom<Shaped>(type($source)) `->`
    custom<Shaped>(type($result)) attr-dict-with-keyword
  }];
}

def Hal_ImportOp : Hal_BoundaryOp<"tensor.import">;
def Hal_ExportOp : Hal_BoundaryOp<"tensor.export">;

def Hal_BufferViewDimOp : Op<Hal_Dialect, "buffer_view.dim"> {
  let arguments = (ins AnyType:$view, I64Attr:$index);
  let results = (outs Index:$result);
  let assemblyFormat = "`<` $view `:` type($view) `>` `[` $index `]` attr-dict `:` type($result)";
}

def VectorExt_ToLayoutOp
    : Op<VectorExt_Dialect, "to_layout", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins AnyType:$value, AnyAttr:$layout);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value `to` `layout` `(` $layout `)` attr-dict `:` type($result)";
}

def Gpu_ValueBarrierOp : Iree_IdentitiesOp<Gpu_Dialect, "value_barrier">;
