// How contractions run, and how their operands are stored.

def Sw_PackedAttr : Sw_Attr<"Packed", "packed", [MemRefLayoutAttrInterface]> {
  let summary = "A matrix operand stored in the order that a microkernel reads it";
  let description = [{
    The encoding of a tensor, and later the layout of its buffer. The dimensions `wide` of `shape`
    are flattened to w, those in `depth` to k, and the rest to o. Element (o, w, k) lies at

        [o][w / tile][k / group][w % tile][k % group]

    with w and k padded by zeros to multiples of `tile` and `group`. For `tile = 2, group = 1`:

        k0: a b c          a b d e   c 0 f 0
        k1: d e f    ->    panel 0   panel 1
  }];
  let parameters = (ins Sw_Integers:$shape, Sw_Integers:$wide, Sw_Integers:$depth,
                        "int64_t":$tile, "int64_t":$group);
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::mlir::AffineMap getAffineMap() const;
    /// The dimensions in neither `wide` nor `depth`.
    ::llvm::SmallVector<int64_t> getOuter() const;
    /// The product of the sizes of `dimensions`.
    int64_t getSize(::llvm::ArrayRef<int64_t> dimensions) const;
    /// Counts of elements, padding included.
    int64_t getPanelSize() const;
    int64_t getMatrixSize() const;
    int64_t getStorageSize() const;
  }];
}

def Sw_MatmulScheduleAttr : Sw_Attr<"MatmulSchedule", "matmul_schedule"> {
  let summary = "A contraction as a batch of matmuls, on a generated microkernel";
  let description = [{
    The loops `m`, `n` and `k` are each flattened to one dimension of a matmul. Other parallel
    loops are batches; other reduction loops go around it. The input that `n` indexes is called the
    rhs: it is input 1, or input 0 if `swapped`. Vectors run along `n`.

    The microkernel keeps `tile` = [rows, vectors] accumulators of `instruction` in registers.
    With up to `most_rows_in_place` rows the rhs is not packed but read where it is, by
    `in_place_instruction` with `in_place_tile`. Cache blocks are not here: the machine that runs
    the kernel decides them.
  }];
  let parameters = (ins Sw_Integers:$m, Sw_Integers:$n, Sw_Integers:$k, "bool":$swapped,
                        StringRefParameter<>:$instruction, Sw_Integers:$tile,
                        "int64_t":$most_rows_in_place,
                        StringRefParameter<>:$in_place_instruction, Sw_Integers:$in_place_tile);
  let genVerifyDecl = 1;
}
