// What host code launches kernels and holds buffers with.

def Sw_DispatchOp : Sw_Op<"dispatch", [AttrSizedOperandSegments, DestinationStyleOpInterface]> {
  let summary = "Runs a kernel";
  let description = [{
    On tensors, each result is its destination as the kernel leaves it. On buffers, no destination
    overlaps another operand, and this is a command: see `sw.fence`. `operations` counts the
    kernel's arithmetic, for reporting rates. A kernel may fail, and that ends the call.
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Variadic<AnyType>:$inputs,
                       Variadic<Sw_Array>:$destinations, Index:$operations);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $destinations `:` type($destinations) `)` `operations` `(` $operations `)`
    attr-dict (`->` type($results)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDestinationsMutable(); }
    /// The inputs and then the destinations.
    ::mlir::OperandRange getArguments() { return getOperands().drop_back(); }
  }];
}

def Sw_ViewOp : Sw_Op<"view", [Pure]> {
  let summary = "A buffer's bytes, from `offset` on, as a dense array of another type";
  let description = [{
    Unlike `memref.view`, the source may have any element type and shape. On a GPU, a view may run
    on to the end of a 4-byte word.
  }];
  let arguments = (ins AnyMemRef:$source, I64Attr:$offset, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $source `at` $offset (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Sw_ResultOp : Sw_Op<"result"> {
  let summary = "The buffer in which the caller receives result `index`";
  let description = [{ Its contents are undefined, and it overlaps no other buffer. }];
  let arguments = (ins I64Attr:$index, Variadic<Index>:$sizes);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "$index (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Sw_ArenaOp : Sw_Op<"arena"> {
  let summary = "Buffers in one allocation, packed when their sizes are known";
  let description = [{
    `sizes` holds the dynamic sizes of all `buffers`, in order. Buffer i lives from time `births[i]`
    until just before `deaths[i]`, and may share bytes with any that it never meets. Deallocating
    `memory` frees them all.
  }];
  let arguments = (ins Variadic<Index>:$sizes, DenseI64ArrayAttr:$births,
                       DenseI64ArrayAttr:$deaths);
  let results = (outs Res<MemRefRankOf<[I8], [1]>, "", [MemAlloc]>:$memory,
                      Variadic<AnyMemRef>:$buffers);
  let assemblyFormat = [{
    (`sizes` `(` $sizes^ `)`)? `from` $births `to` $deaths attr-dict
    `:` type($memory) `holds` type($buffers)
  }];
  let hasVerifier = 1;
}

def Sw_FenceOp : Sw_Op<"fence"> {
  let summary = "Later commands start after earlier ones finish, and see what they wrote";
  let description = [{
    The commands of host code are `sw.dispatch` and `memref.copy`. The host only records them, and
    a device may run those between two fences in any order, or at once.
  }];
  let assemblyFormat = "attr-dict";
}

def Sw_WaitOp : Sw_Op<"wait"> {
  let summary = "Blocks the host until all earlier commands have finished";
  let description = [{ `sw.expect` and the end of a function wait by themselves. }];
  let assemblyFormat = "attr-dict";
}

def Sw_PropagateOp : Sw_Op<"propagate"> {
  let summary = "Returns `status` from the enclosing function unless it is zero";
  let description = [{ An early return, which `scf` lacks. }];
  let arguments = (ins I32:$status);
  let assemblyFormat = "$status attr-dict";
}
