// Barriers, assumptions and globals. The functions of `util` are parsed straight into `func`.

def Util_UnfoldableConstantOp
    : Op<Util_Dialect, "unfoldable_constant", [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "attr-dict $value";
}

def Util_OptimizationBarrierOp : Iree_IdentitiesOp<Util_Dialect, "optimization_barrier">;

def Util_GlobalOp : Op<Util_Dialect, "global", [Symbol]> {
  let arguments = (ins OptionalAttr<StrAttr>:$sym_visibility, SymbolNameAttr:$sym_name,
                       UnitAttr:$is_mutable, TypeAttr:$type,
                       OptionalAttr<AnyAttr>:$initial_value);
  let assemblyFormat = [{
    custom<Visibility>($sym_visibility) (`mutable` $is_mutable^)? $sym_name
    custom<DroppedProperties>(ref($sym_name)) attr-dict custom<TypeOrValue>($type, $initial_value)
  }];
}

def Util_GlobalLoadOp : Op<Util_Dialect, "global.load"> {
  let arguments = (ins FlatSymbolRefAttr:$global, UnitAttr:$is_immutable);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`immutable` $is_immutable^)? $global attr-dict `:` type($result)";
}

def Util_GlobalStoreOp : Op<Util_Dialect, "global.store"> {
  let arguments = (ins AnyType:$value, FlatSymbolRefAttr:$global);
  let assemblyFormat = "$value `,` $global attr-dict `:` type($value)";
}

def Util_GlobalAddressOp : Op<Util_Dialect, "global.address"> {
  let arguments = (ins FlatSymbolRefAttr:$global, UnitAttr:$is_immutable);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`immutable` $is_immutable^)? $global attr-dict `:` type($result)";
}

def Util_GlobalLoadIndirectOp : Op<Util_Dialect, "global.load.indirect"> {
  let arguments = (ins AnyType:$address, UnitAttr:$is_immutable);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    (`immutable` $is_immutable^)? $address attr-dict `:` type($address) `->` type($result)
  }];
}

def Util_GlobalStoreIndirectOp : Op<Util_Dialect, "global.store.indirect"> {
  let arguments = (ins AnyType:$value, AnyType:$address);
  let assemblyFormat = "$value `,` $address attr-dict `:` type($value) `->` type($address)";
}

// For each value, `ranges` has a least value, a greatest and a divisor, for each case that it allows.
def Util_AssumeIntOp
    : Iree_IdentitiesOp<Util_Dialect, "assume.int", "custom<Assumed>($values, $ranges)"> {
  let arguments = (ins Variadic<AnyType>:$values,
                       TypedArrayAttrBase<DenseI64ArrayAttr, "ranges">:$ranges);
}
