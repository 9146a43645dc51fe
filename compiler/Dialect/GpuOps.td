// How a GPU moves the operands of its matrix instructions. Shared memory is an array of words here.

include "compiler/Dialect/SwBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sw_SharedWords : MemRefRankOf<[I32], [1]>;

def Sw_LoadBlocksOp : Sw_Op<"load_blocks"> {
  let summary = "Loads 8x8 blocks of 16-bit values for a subgroup of 32, as PTX's `ldmatrix` does";
  let description = [{
    All lanes must reach it together. Lane 8j + r gives the `index` of row r of block j, which is 4
    words, and aligned to them. Word j of lane l's result is word l mod 4 of row l div 4 of block j,
    after that block has been `transposed` if it says so.
  }];
  let arguments = (ins Arg<Sw_SharedWords, "", [MemRead]>:$source, Index:$index,
                       UnitAttr:$transposed);
  let results = (outs VectorOfLengthAndType<[1, 2, 4], [I32]>:$result);
  let assemblyFormat = "$source `[` $index `]` attr-dict `:` type($source) `,` type($result)";
}

def Sw_CopyAsyncOp : Sw_Op<"copy_async"> {
  let summary = "Starts a copy of 16 bytes from a buffer to shared memory";
  let description = [{
    Both places are aligned to 16 bytes. Unless `condition` holds, it reads nothing and writes zeros.
    Nobody may touch the target until this thread has awaited the copy, and other threads not until
    a barrier after that.
  }];
  let arguments = (ins Arg<MemRefRankOf<[AnyType], [1]>, "", [MemRead]>:$source, Index:$source_index,
                       Arg<Sw_SharedWords, "", [MemWrite]>:$target, Index:$target_index,
                       I1:$condition);
  let assemblyFormat = [{
    $source `[` $source_index `]` `to` $target `[` $target_index `]` `if` $condition attr-dict
    `:` type($source) `,` type($target)
  }];
}

def Sw_CommitCopiesOp : Sw_Op<"commit_copies"> {
  let summary = "Makes a group of the copies that this thread has started since the last, if any";
  let assemblyFormat = "attr-dict";
}

def Sw_AwaitCopiesOp : Sw_Op<"await_copies"> {
  let summary = "Waits for all of this thread's groups of copies but the newest `pending`";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def Sw_KeepOrderOp : Sw_Op<"keep_order"> {
  let summary = "Asks that no instruction be scheduled across it. It changes no result";
  let assemblyFormat = "attr-dict";
}

//===--- Hopper -------------------------------------------------------------------------------===//

// A phased barrier is PTX's `mbarrier`: two words at an even `index`. Its phase ends when all its
// arrivals and expected bytes are in. Tiles have rows of 128 bytes, with the 128-byte swizzle: bits
// 7 to 9 of a byte's place in its array are XORed into bits 4 to 6.

def Sw_InitBarrierOp : Sw_Op<"init_barrier"> {
  let summary = "Sets up a phased barrier, which may be used after the next `gpu.barrier`";
  let arguments = (ins Sw_SharedWords:$barriers, Index:$index,
                       ConfinedAttr<I64Attr, [IntPositive]>:$arrivals);
  let assemblyFormat = "$barriers `[` $index `]` `for` $arrivals attr-dict `:` type($barriers)";
}

def Sw_ArriveOp : Sw_Op<"arrive"> {
  let summary = "Tells a phased barrier to expect `bytes` more, and arrives at it";
  let arguments = (ins Sw_SharedWords:$barriers, Index:$index,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$bytes);
  let assemblyFormat = "$barriers `[` $index `]` `expecting` $bytes attr-dict `:` type($barriers)";
}

def Sw_AwaitPhaseOp : Sw_Op<"await_phase"> {
  let summary = "Waits while the number of a barrier's current phase, from 0, has this `parity`";
  let arguments = (ins Sw_SharedWords:$barriers, Index:$index, Index:$parity);
  let assemblyFormat = "$barriers `[` $index `]` `,` $parity attr-dict `:` type($barriers)";
}

def Sw_CopyTileOp : Sw_Op<"copy_tile", [SameVariadicOperandSize]> {
  let summary = "Starts a copy of `rows` rows of 128 bytes to shared memory, as TMA does";
  let description = [{
    `source` is seen as a dense array of `sizes`, [batches, rows, columns], which the host must
    know. Its elements have `element_bytes`, whatever its type says, and a row is a multiple of 16
    bytes. The tile starts at `position`, and holds zeros where it is outside. Its target is aligned
    to 1,024 bytes. All the tile's bytes count towards the barrier.
  }];
  let arguments = (ins MemRefRankOf<[AnyType], [1]>:$source, Variadic<Index>:$sizes,
                       Variadic<Index>:$position, Sw_SharedWords:$target, Index:$target_index,
                       Sw_SharedWords:$barriers, Index:$barrier_index,
                       ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<256>]>:$rows,
                       ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<4>]>:$element_bytes);
  let assemblyFormat = [{
    $source `[` $position `]` `of` `[` $sizes `]` `to` $target `[` $target_index `]`
    `,` $barriers `[` $barrier_index `]` attr-dict
    `:` type($source) `,` type($target) `,` type($barriers)
  }];
  let hasVerifier = 1;
}

def Sw_MmaAsyncOp : Sw_Op<"mma_async", [AllTypesMatch<["acc", "result"]>]> {
  let summary = "Starts a `wgmma` on tiles in shared memory";
  let description = [{
    Each run of 128 threads must reach it together, with the same operands, and after an
    `sw.fence_mmas`. `instruction` is such as "sm90_wgmma_m64n256k16_f16", and takes 32 bytes of k.

    An operand starts at its `index`, before the swizzle. Its rows are along k, one for each m or n,
    unless it has a `pitch`. Then they are along m or n, one for each k, and each further 64 of m or
    n lie `pitch` words on. That is for 16-bit types only. The lhs may instead be each thread's own
    words of it, with no index.

    Until `sw.await_mmas` has waited for it, the tiles must not change, and the result may only be
    passed on to another of these ops.
  }];
  let arguments = (ins StrAttr:$instruction, AnyTypeOf<[Sw_SharedWords, VectorOfLengthAndType<[4], [I32]>]>:$lhs,
                       Optional<Index>:$lhs_index,
                       Sw_SharedWords:$rhs, Index:$rhs_index,
                       FixedVectorOfRankAndType<[1], [F32, I32]>:$acc,
                       OptionalAttr<I64Attr>:$lhs_pitch, OptionalAttr<I64Attr>:$rhs_pitch);
  let results = (outs FixedVectorOfRankAndType<[1], [F32, I32]>:$result);
  let assemblyFormat = [{
    $instruction $lhs (`[` $lhs_index^ `]`)? `,` $rhs `[` $rhs_index `]` `,` $acc attr-dict
    `:` type($lhs) `,` type($rhs) `,` type($acc)
  }];
  let hasVerifier = 1;
}

def Sw_FenceMmasOp : Sw_Op<"fence_mmas"> {
  let summary = "Orders what this thread has written to sums before later `sw.mma_async`";
  let assemblyFormat = "attr-dict";
}

def Sw_CommitMmasOp : Sw_Op<"commit_mmas"> {
  let summary = "Makes a group of the `sw.mma_async` since the last";
  let assemblyFormat = "attr-dict";
}

def Sw_AwaitMmasOp : Sw_Op<"await_mmas", [AllTypesMatch<["sums", "result"]>]> {
  let summary = "Waits for all groups but the newest `pending`, and passes `sums` on";
  let arguments = (ins FixedVectorOfRankAndType<[1], [F32, I32]>:$sums,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let results = (outs FixedVectorOfRankAndType<[1], [F32, I32]>:$result);
  let assemblyFormat = "$pending `,` $sums attr-dict `:` type($sums)";
}
