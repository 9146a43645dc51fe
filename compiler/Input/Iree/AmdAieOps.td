// What iree-amd-aie leaves in a kernel on its way to an NPU. The interpreter runs these; the compiler
// does not. A `!amdaie.logicalobjectfifo` is read as the memref that it holds.

include "mlir/IR/OpBase.td"

class AmdAie_Namespace<string dialectName> : Dialect {
  let name = dialectName;
  let cppNamespace = "::stepwell::amdaie";
}
def AmdAie_Dialect : AmdAie_Namespace<"amdaie">;
def AmdAie_AirDialect : AmdAie_Namespace<"air">;
def AmdAie_LinalgExtDialect : AmdAie_Namespace<"iree_linalg_ext">;

// Each side is walked in row-major order of its sizes, at the sum of (offset + i) * stride, in
// elements. With no numbers, it is the whole buffer.
class AmdAie_CopyOp<Dialect dialect, string mnemonic> : Op<dialect, mnemonic> {
  // The offsets, sizes and strides of the target, and then those of the source.
  let arguments = (ins AnyMemRef:$target, AnyMemRef:$source, Variadic<Index>:$dynamic,
                       DenseI64ArrayAttr:$numbers, DenseI64ArrayAttr:$counts);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &state) {
      return parseCopy(parser, state, !hasTrait<::mlir::OpTrait::ZeroResults>());
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) { printCopy(printer, *this); }
    ::llvm::LogicalResult $cppClass::verify() { return verifyCopy(*this); }
  }];
}

def AmdAie_AirCopyOp : AmdAie_CopyOp<AmdAie_AirDialect, "dma_memcpy_nd">;

def AmdAie_DmaOp : AmdAie_CopyOp<AmdAie_Dialect, "dma_cpy_nd"> {
  let summary = "A copy. If an op produces for it, it happens there, and not here";
  let results = (outs Index:$result);
}

class AmdAie_UseOp<string mnemonic> : Op<AmdAie_Dialect, "logicalobjectfifo." # mnemonic> {
  let arguments = (ins Index:$dma);
  let assemblyFormat = "`(` $dma `)` attr-dict";
}
def AmdAie_ConsumeOp : AmdAie_UseOp<"consume">;
def AmdAie_ProduceOp : AmdAie_UseOp<"produce">;

def AmdAie_TileOp : Op<AmdAie_Dialect, "tile"> {
  let arguments = (ins Index:$column, Index:$row);
  let results = (outs Index:$result);
  let assemblyFormat = "`(` $column `,` $row `)` attr-dict";
}

def AmdAie_FromMemRefOp : Op<AmdAie_Dialect, "logicalobjectfifo.from_memref",
                             [AllTypesMatch<["buffer", "result"]>]> {
  let arguments = (ins AnyMemRef:$buffer, Variadic<Index>:$tiles);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$buffer `,` `{` $tiles `}` attr-dict `:` type($buffer) `->` type($result)";
}

def AmdAie_AccessOp : Op<AmdAie_Dialect, "logicalobjectfifo.access",
                         [AllTypesMatch<["buffer", "result"]>]> {
  let arguments = (ins AnyMemRef:$buffer, StrAttr:$mode);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    `(` $buffer `,` custom<Mode>($mode) `)` attr-dict `:` type($buffer) `->` type($result)
  }];
}

def AmdAie_CoreOp : Op<AmdAie_Dialect, "core"> {
  let summary = "A part of a core's program, which runs where it stands";
  let arguments = (ins Index:$tile);
  let results = (outs Index:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "`(` $tile `)` $body attr-dict";
}

def AmdAie_EndOp : Op<AmdAie_Dialect, "end", [Terminator]> {
  let assemblyFormat = "attr-dict";
}

// As upstream's, but for memrefs.
class AmdAie_PackingOp<string mnemonic, dag more, string moreFormat, list<Trait> traits = []>
    : Op<AmdAie_LinalgExtDialect, mnemonic, traits> {
  let arguments = !con((ins AnyMemRef:$source, AnyMemRef:$dest, Variadic<Index>:$inner_tiles,
                            DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$outer_dims_perm,
                            DenseI64ArrayAttr:$inner_dims_pos,
                            DenseI64ArrayAttr:$static_inner_tiles), more);
  let assemblyFormat = "attr-dict $source " # moreFormat # [{
    (`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos
    `inner_tiles` `=` custom<DynamicIndexList>($inner_tiles, $static_inner_tiles)
    `into` $dest `:` `(` type($source) type($dest) `)`
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getMixedTiles() {
      return ::mlir::getMixedValues(getStaticInnerTiles(), getInnerTiles(), getContext());
    }
  }];
}

def AmdAie_PackOp : AmdAie_PackingOp<"pack", (ins Optional<AnyType>:$padding_value),
    "(`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)?",
    [AttrSizedOperandSegments]>;
def AmdAie_UnpackOp : AmdAie_PackingOp<"unpack", (ins), "">;
