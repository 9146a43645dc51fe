// The ops of the `sw` dialect.

include "compiler/Dialect/SwAttrs.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Sw_Op<string mnemonic, list<Trait> traits = []> : Op<Sw_Dialect, mnemonic, traits>;

def Sw_Array : AnyTypeOf<[AnyRankedTensor, AnyMemRef]>;

//===--- Kernels ------------------------------------------------------------------------------===//

def Sw_KernelOp : Sw_Op<"kernel", [FunctionOpInterface, IsolatedFromAbove, AffineScope]> {
  let summary = "A function that a device runs";
  let description = [{
    Takes a dispatch's inputs and then its destinations. On tensors it returns the new value of
    each destination; on buffers it writes them and returns nothing. Its grids are `scf.forall`
    ops. A `memref.alloc` is scratch: a worker's own inside a grid, shared outside.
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

def Sw_DispatchOp : Sw_Op<"dispatch", [AttrSizedOperandSegments, DestinationStyleOpInterface]> {
  let summary = "Runs a kernel";
  let description = [{
    On tensors, each result is its destination as the kernel leaves it. On buffers, no destination
    overlaps another operand. `operations` counts the kernel's arithmetic, for reporting rates.
    A kernel may fail, and that ends the call.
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

def Sw_MmaOp : Sw_Op<"mma", [Pure, AllTypesMatch<["acc", "result"]>]> {
  let summary = "One multiply-accumulate instruction";
  let description = [{
    With `shape` = [B, M, N, K] and all three vectors read as row-major arrays:

        result[b][m][n] = acc[b][m][n] + sum over k of lhs[b][m][k] * rhs[b][n][k]

    Operands are widened to the accumulator's type first: integers as signed, but the rhs as
    unsigned with `unsigned_rhs`. A product need not be rounded before it is added.
    `instruction` names the table row that does this in one step, where the chip has it.
  }];
  let arguments = (ins StrAttr:$instruction, DenseI64ArrayAttr:$shape,
                       FixedVectorOfRank<[1]>:$lhs, FixedVectorOfRank<[1]>:$rhs,
                       FixedVectorOfRank<[1]>:$acc, UnitAttr:$unsigned_rhs);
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

//===--- Data ---------------------------------------------------------------------------------===//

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

def Sw_ViewOp : Sw_Op<"view", [Pure]> {
  let summary = "A buffer's bytes, from `offset` on, as a dense array of another type";
  let description = [{ Unlike `memref.view`, the source may have any element type and shape. }];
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

def Sw_BarrierOp : Sw_Op<"barrier", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Returns its operand, and hides its contents and dynamic sizes from the optimiser";
  let arguments = (ins AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

//===--- Errors and checks --------------------------------------------------------------------===//

def Sw_AssertOp : Sw_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the call with an error unless `condition` holds";
  let description = [{
    Each "{}" in `message` stands for the next of `values`. Unlike `cf.assert`, it leaves the
    process and the module usable.
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Sw_PropagateOp : Sw_Op<"propagate"> {
  let summary = "Returns `status` from the enclosing function unless it is zero";
  let description = [{ An early return, which `scf` lacks. }];
  let arguments = (ins I32:$status);
  let assemblyFormat = "$status attr-dict";
}

def Sw_ExpectOp : Sw_Op<"expect"> {
  let summary = "Compares two arrays, as a test does";
  let description = [{
    Without `absolute`, shapes and bytes must be equal. With it, elements may differ by
    `absolute + relative * |expected|`. A mismatch fails the call, but only when the call ends.
  }];
  let arguments = (ins Sw_Array:$actual, Sw_Array:$expected, OptionalAttr<F64Attr>:$absolute,
                       OptionalAttr<F64Attr>:$relative);
  let assemblyFormat = "$actual `,` $expected attr-dict `:` type($actual) `,` type($expected)";
  let hasVerifier = 1;
}

def Sw_ExpectTrueOp : Sw_Op<"expect_true"> {
  let summary = "As `sw.expect`, for a condition";
  let arguments = (ins I1:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}
