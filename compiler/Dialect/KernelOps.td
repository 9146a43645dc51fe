// Kernels, and the ops that only they hold.

def Sw_KernelOp : Sw_Op<"kernel", [FunctionOpInterface, IsolatedFromAbove, AffineScope]> {
  let summary = "A function that a device runs";
  let description = [{
    Takes a dispatch's inputs and then its destinations. On tensors it returns the new value of
    each destination; on buffers it writes them and returns nothing. Its grids are `scf.forall`
    ops, or `gpu.launch` for a GPU. A `memref.alloc` is scratch: a worker's own inside a grid,
    shared outside.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs, OptionalAttr<AnyAttr>:$schedule);
  let regions = (region AnyRegion:$body);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::FunctionType":$type), [{
    build($_builder, $_state, name, type, nullptr, nullptr, nullptr);
  }]>];
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    ::mlir::Region *getCallableRegion() { return &getBody(); }
  }];
}

def Sw_ReturnOp : Sw_Op<"return", [Pure, Terminator, ReturnLike, HasParent<"KernelOp">]> {
  let summary = "Ends a kernel";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

def Sw_MmaOp : Sw_Op<"mma", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "One multiply-accumulate instruction";
  let description = [{
    With `shape` = [B, M, N, K] and all three vectors read as row-major arrays:

        result[b][m][n] = acc[b][m][n] + sum over k of lhs[b][m][k] * rhs[b][n][k]

    Operands are widened to the accumulator's type first: integers as signed, but the rhs as
    unsigned with `unsigned_rhs`. A product need not be rounded before it is added.
    `instruction` names the table row that does this in one step, where the chip has it.

    With `lanes` over 1, that many threads in a row must reach it together. Each passes its part of
    the matrices, as the instruction lays them out, with the lhs and the rhs packed into i32 words.
  }];
  let arguments = (ins StrAttr:$instruction, DenseI64ArrayAttr:$shape,
                       FixedVectorOfRank<[1]>:$lhs, FixedVectorOfRank<[1]>:$rhs,
                       FixedVectorOfRank<[1]>:$acc, UnitAttr:$unsigned_rhs,
                       DefaultValuedAttr<I64Attr, "1">:$lanes);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = [{
    $instruction $shape $lhs `,` $rhs `,` $acc attr-dict `:` type($lhs) `,` type($rhs) `,` type($acc)
  }];
  let hasVerifier = 1;
}

def Sw_MachineOp : Sw_Op<"machine", [Pure]> {
  let summary = "Facts about the machine that runs the kernel";
  let description = [{
    Its threads, and the bytes of data cache that one of them reaches at each level. All are
    positive. A kernel must be right whatever they are.
  }];
  let results = (outs Index:$workers, Index:$l1, Index:$l2, Index:$l3);
  let builders = [OpBuilder<(ins), [{ $_state.types.append(4, $_builder.getIndexType()); }]>];
  let assemblyFormat = "attr-dict";
}
