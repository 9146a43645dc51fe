// Constants and globals.

def Sw_ConstantOp : Sw_Op<"constant", [Pure]> {
  let summary = "Constant data in the module, as a tensor or a read-only buffer";
  let description = [{
    `value` is in row-major order even if the result is packed: bytes are moved only when the
    module is written.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Sw_Array:$result);
  let assemblyFormat = "attr-dict $value `->` type($result)";
  let hasVerifier = 1;
}

def Sw_GlobalOp : Sw_Op<"global", [Symbol]> {
  let summary = "A tensor that lasts between calls; each context has its own";
  let arguments = (ins SymbolNameAttr:$sym_name, ElementsAttr:$initial);
  let assemblyFormat = "$sym_name `=` $initial attr-dict";
}

class Sw_GlobalAccessOp<string mnemonic, list<Trait> traits>
    : Sw_Op<mnemonic, traits # [DeclareOpInterfaceMethods<SymbolUserOpInterface>]>;

def Sw_GlobalLoadOp : Sw_GlobalAccessOp<"global_load", [MemoryEffects<[MemRead]>]> {
  let summary = "A global's value now";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$global attr-dict `:` type($result)";
}

def Sw_GlobalStoreOp : Sw_GlobalAccessOp<"global_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Sets a global";
  let arguments = (ins FlatSymbolRefAttr:$global, AnyStaticShapeTensor:$value);
  let assemblyFormat = "$global `=` $value attr-dict `:` type($value)";
}

def Sw_GlobalBufferOp : Sw_GlobalAccessOp<"global_buffer", [Pure]> {
  let summary = "The buffer that holds a global";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "$global attr-dict `:` type($result)";
}

def Sw_DataOp : Sw_Op<"data"> {
  let summary = "Places `value` in the module's constants, or in the first state of its globals";
  let arguments = (ins UnitAttr:$global, I64Attr:$offset, ElementsAttr:$value,
                       OptionalAttr<Sw_PackedAttr>:$layout);
  let assemblyFormat = [{
    (`global` $global^)? `at` $offset `=` $value (`layout` qualified($layout)^)? attr-dict
  }];
}

def Sw_SegmentOp : Sw_Op<"segment", [Pure]> {
  let summary = "The module's constants, or the context's globals, as `sw.data` laid them out";
  let arguments = (ins UnitAttr:$global);
  let results = (outs StaticShapeMemRefOf<[I8]>:$result);
  let assemblyFormat = "(`global` $global^)? attr-dict `:` type($result)";
}
