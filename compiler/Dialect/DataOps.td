// Constants and globals.

def Sw_ConstantOp : Sw_Op<"constant", [Pure]> {
  let summary = "Data that no call changes, as a tensor or a read-only buffer";
  let description = [{
    `value` is a literal, a resource, a parameter or a result of the initializer. It is in row-major
    order, even if the result has another shape or is packed: bytes are moved only when the module
    is written or loaded.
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
  let summary = "Places `value` in a segment of constants, or in the first state of the globals";
  let description = [{
    Segment 0 is stored in the module. Each other holds one value that is known only at load, and
    one that is `transient` is dropped once the initializer has run.
  }];
  let arguments = (ins UnitAttr:$global, I64Attr:$offset, ElementsAttr:$value,
                       OptionalAttr<Sw_PackedAttr>:$layout,
                       DefaultValuedAttr<I64Attr, "0">:$segment, UnitAttr:$transient);
  let assemblyFormat = [{
    (`global` $global^)? (`transient` $transient^)? (`in` $segment^)? `at` $offset `=` $value
    (`layout` qualified($layout)^)? attr-dict
  }];
}

def Sw_SegmentOp : Sw_Op<"segment", [Pure]> {
  let summary = "A segment of constants, or the context's globals, as `sw.data` laid them out";
  let arguments = (ins UnitAttr:$global, DefaultValuedAttr<I64Attr, "0">:$index);
  let results = (outs StaticShapeMemRefOf<[I8]>:$result);
  let assemblyFormat = "(`global` $global^)? (`number` $index^)? attr-dict `:` type($result)";
}
