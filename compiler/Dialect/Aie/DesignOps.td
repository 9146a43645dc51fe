// A design at the level of FIFOs: what the compiler writes.

def Aie_DeviceOp : Aie_Op<"device", [IsolatedFromAbove, SymbolTable, SingleBlock, NoTerminator]> {
  let summary = "A design for one chip, such as `npu1` or `npu2_4col`";
  let arguments = (ins StrAttr:$chip, OptionalAttr<StrAttr>:$label);
  let regions = (region SizedRegion<1>:$body_region);
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  // With an empty block.
  let builders = [OpBuilder<(ins "::llvm::StringRef":$chip,
                                 CArg<"::llvm::StringRef", "{}">:$label)>];
}

def Aie_TileOp : Aie_Op<"tile", [DeclareOpInterfaceMethods<OpAsmOpInterface,
                                                           ["getAsmResultNames"]>]> {
  let summary = "A place in the array";
  let description = [{
    `aie.logical_tile` is read as one with a `kind`, and with -1 for what it leaves open.
  }];
  let arguments = (ins SI64Attr:$column, SI64Attr:$row,
      OptionalAttr<Aie_Word<["CoreTile", "MemTile", "ShimNOCTile", "ShimPLTile"]>>:$kind);
  let results = (outs Index:$result);
  let hasCustomAssemblyFormat = 1;
  let builders = [OpBuilder<(ins "int64_t":$column, "int64_t":$row), [{
    build($_builder, $_state, $_builder.getIndexType(), column, row, ::mlir::StringAttr());
  }]>];
}

def Aie_BufferOp : Aie_Op<"buffer"> {
  let summary = "Data memory of a tile";
  let arguments = (ins Index:$tile, OptionalAttr<StrAttr>:$sym_name,
                       OptionalAttr<ElementsAttr>:$initial_value);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = [{
    `(` $tile `)` attr-dict `:` type($result)
    `` custom<Contents>(ref(type($result)), $initial_value)
  }];
  let builders = [OpBuilder<(ins "::mlir::MemRefType":$type, "::mlir::Value":$tile,
                                 "::llvm::StringRef":$name), [{
    build($_builder, $_state, type, tile, $_builder.getStringAttr(name), ::mlir::ElementsAttr());
  }]>];
}

def Aie_ObjectFifoOp : Aie_Op<"objectfifo", [HasParent<"DeviceOp">]> {
  let summary = "A queue of objects from one tile to one or more others";
  let description = [{
    `depth` is one number, or an array with the producer's and then each consumer's. A layout is
    held as size, stride, size, stride and so on, and `from_stream` has one for each consumer.
  }];
  let arguments = (ins StrAttr:$label, Index:$producer, Variadic<Index>:$consumers,
      AnyAttr:$depth, TypeAttrOf<AnyStaticShapeMemRef>:$object_type, DenseI64ArrayAttr:$to_stream,
      TypedArrayAttrBase<DenseI64ArrayAttr, "layouts">:$from_stream,
      OptionalAttr<I32Attr>:$repeat_count, OptionalAttr<ArrayAttr>:$initial_values);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let skipDefaultBuilders = 1;
  // `depths` has one number, or one for each end. `fromStream` is that of every consumer.
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::MemRefType":$objectType,
      "::mlir::Value":$producer, "::mlir::ValueRange":$consumers,
      "::llvm::ArrayRef<int64_t>":$depths, CArg<"::llvm::ArrayRef<Dimension>", "{}">:$toStream,
      CArg<"::llvm::ArrayRef<Dimension>", "{}">:$fromStream, CArg<"int64_t", "1">:$repeatCount)>];
}

def Aie_LinkOp : Aie_Op<"objectfifo.link", [HasParent<"DeviceOp">]> {
  let summary = "FIFOs that share their buffers on the tile where they meet";
  let description = [{
    The offsets place the slices of a join and of a distribute. `is_old` marks the form `()` of
    2024, whose slices lie end to end, and whose large side moves each object with one descriptor.
  }];
  let arguments = (ins FlatSymbolRefArrayAttr:$inputs, FlatSymbolRefArrayAttr:$outputs,
      DenseI64ArrayAttr:$input_offsets, DenseI64ArrayAttr:$output_offsets, UnitAttr:$is_old);
  let hasCustomAssemblyFormat = 1;
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::llvm::ArrayRef<ObjectFifoOp>":$inputs,
      "::llvm::ArrayRef<ObjectFifoOp>":$outputs,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$inputOffsets,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$outputOffsets)>];
}

def Aie_AllocateOp : Aie_Op<"objectfifo.allocate", [HasParent<"DeviceOp">]> {
  let summary = "Choose the tile that holds the objects which two cores share";
  let arguments = (ins FlatSymbolRefAttr:$fifo, Index:$tile);
  let assemblyFormat = "$fifo `(` $tile `)` attr-dict";
}

def Aie_CoreOp : Aie_Op<"core", [HasParent<"DeviceOp">]> {
  let summary = "The program of a core";
  let arguments = (ins Index:$tile);
  let results = (outs Index:$result);
  let regions = (region AnyRegion:$body);
  let assemblyFormat = "`(` $tile `)` $body attr-dict";
  let skipDefaultBuilders = 1;
  // With an empty block, which must end in `aie.end`.
  let builders = [OpBuilder<(ins "::mlir::Value":$tile)>];
}

def Aie_EndOp : Aie_Op<"end", [Terminator]> {
  let assemblyFormat = "attr-dict";
}

def Aie_EventOp : Aie_Op<"event"> {
  let summary = "A mark in the hardware's trace";
  let arguments = (ins I32Attr:$number);
  let assemblyFormat = "`(` $number `)` attr-dict";
}

def Aie_AcquireOp : Aie_Op<"objectfifo.acquire"> {
  let summary = "Wait until the core holds `count` objects, and give them, oldest first";
  let description = [{ The result is one subview or, in the newest syntax, each object. }];
  let arguments = (ins FlatSymbolRefAttr:$fifo, Aie_Port:$port,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$count);
  let results = (outs Variadic<AnyTypeOf<[Aie_SubviewType, AnyStaticShapeMemRef]>>:$objects);
  let assemblyFormat = [{
    attr-dict $fifo `(` custom<Word>($port) `,` $count `)` `:` type($objects)
  }];
  let hasVerifier = 1;
  let builders = [OpBuilder<(ins "ObjectFifoOp":$fifo, "Port":$port, "int64_t":$count)>];
}

def Aie_AccessOp : Aie_Op<"objectfifo.subview.access"> {
  let summary = "One of the objects that were acquired";
  let arguments = (ins Aie_SubviewType:$subview, ConfinedAttr<I32Attr, [IntNonNegative]>:$index);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = [{
    $subview `[` $index `]` attr-dict `:` qualified(type($subview)) `->` type($result)
  }];
  let hasVerifier = 1;
  let builders = [OpBuilder<(ins "AcquireOp":$acquire, "int64_t":$index)>];
}

def Aie_ReleaseOp : Aie_Op<"objectfifo.release"> {
  let summary = "Give up the `count` oldest objects";
  let arguments = (ins FlatSymbolRefAttr:$fifo, Aie_Port:$port,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$count);
  let assemblyFormat = "attr-dict $fifo `(` custom<Word>($port) `,` $count `)`";
  let builders = [OpBuilder<(ins "ObjectFifoOp":$fifo, "Port":$port, "int64_t":$count)>];
}
