// The ops of IREE's `iree_linalg_ext`. They exist only to be parsed: none outlives input.

include "mlir/IR/OpBase.td"

def LinalgExt_Dialect : Dialect {
  let name = "iree_linalg_ext";
  let cppNamespace = "::stepwell::linalg_ext";
}

// The operands are the inputs, and then a destination for each result. Attributes that do not
// change a result, such as `decomposition_config`, are dropped.
class LinalgExt_Op<string mnemonic, dag attributes> : Op<LinalgExt_Dialect, mnemonic> {
  let arguments = !con((ins Variadic<AnyType>:$values), attributes);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region VariadicRegion<MaxSizedRegion<1>>:$bodies);
  let hasCustomAssemblyFormat = 1;
  let extraClassDefinition = [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &state) {
      return parseOp(parser, state);
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) { printOp(printer, *this); }
  }];
}

defvar Maps = (ins OptionalAttr<AffineMapArrayAttr>:$indexing_maps,
                   OptionalAttr<BoolAttr>:$transpose_v);
defvar DimensionMap = (ins DenseI64ArrayAttr:$dimension_map);
defvar Dimension = (ins I64Attr:$dimension);

def LinalgExt_AttentionOp : LinalgExt_Op<"attention", Maps>;
def LinalgExt_OnlineAttentionOp : LinalgExt_Op<"online_attention", Maps>;
def LinalgExt_GatherOp : LinalgExt_Op<"gather", DimensionMap>;
def LinalgExt_ScatterOp : LinalgExt_Op<"scatter", DimensionMap>;
def LinalgExt_ScanOp : LinalgExt_Op<"scan", !con(Dimension, (ins BoolAttr:$inclusive))>;
def LinalgExt_ArgCompareOp : LinalgExt_Op<"arg_compare", Dimension>;
def LinalgExt_SortOp : LinalgExt_Op<"sort", Dimension>;
def LinalgExt_TopkOp : LinalgExt_Op<"topk", Dimension>;
def LinalgExt_TopkV2Op : LinalgExt_Op<"topk_v2", Dimension>;

def LinalgExt_IndexOp : Op<LinalgExt_Dialect, "index"> {
  let arguments = (ins I64Attr:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$dim attr-dict `:` type($result)";
}

def LinalgExt_YieldOp : Op<LinalgExt_Dialect, "yield", [Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
