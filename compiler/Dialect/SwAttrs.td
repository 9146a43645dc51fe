// The `sw` dialect and its attributes.

#ifndef STEPWELL_SW_ATTRS
#define STEPWELL_SW_ATTRS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/DialectBase.td"

def Sw_Dialect : Dialect {
  let name = "sw";
  let cppNamespace = "::stepwell::sw";
  let summary = "Stepwell's own ops, for every phase";
  let description = [{
    Holds only what upstream has no op for. Control flow, scalars, allocation and host reads are
    `scf`, `arith` and `memref` in every phase, so the IR between any two passes has a meaning
    that needs no knowledge of the passes.
  }];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    /// On the outer module: the last phase that it has been through, a string.
    static constexpr ::llvm::StringLiteral kPhaseAttr = "sw.phase";
    /// On a variant's module: a `TargetAttr`.
    static constexpr ::llvm::StringLiteral kTargetAttr = "sw.target";
    /// On an exported function: a `SignatureAttr`.
    static constexpr ::llvm::StringLiteral kSignatureAttr = "sw.signature";
    /// On an exported function: a unit, if it reads or writes a global.
    static constexpr ::llvm::StringLiteral kUsesGlobalsAttr = "sw.uses_globals";
    /// On a kernel's function: a unit, if its loops are already vectorized and unrolled.
    static constexpr ::llvm::StringLiteral kTunedAttr = "sw.tuned";
    /// The module, inside a variant's, that holds its kernels.
    static constexpr ::llvm::StringLiteral kKernelsModule = "sw.kernels";

    void registerAttributes();
  }];
}

class Sw_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<Sw_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
}

// A list of integers in square brackets, which may be empty.
def Sw_Integers : ArrayRefParameter<"int64_t"> {
  let parser = "parseIntegers($_parser)";
  let printer = "printIntegers($_printer, $_self)";
}

def Sw_TargetAttr : Sw_Attr<"Target", "target"> {
  let summary = "The chip that a variant is compiled for";
  let description = [{
    `features` is a comma-separated list of everything that the code may use beyond the baseline
    of `architecture`. `chip` only tunes instruction scheduling.
  }];
  let parameters = (ins StringRefParameter<>:$name, StringRefParameter<>:$architecture,
                        StringRefParameter<>:$chip, StringRefParameter<>:$features);
}

def Sw_ValueSignatureAttr : Sw_Attr<"ValueSignature", "value"> {
  let summary = "An argument or a result, as callers see it";
  let description = [{
    `symbols` and `suggestions` have an entry for each dynamic size. Sizes with one symbol must
    agree. A suggestion is the only size that can work, or -1.
  }];
  let parameters = (ins StringRefParameter<>:$name, "::mlir::Type":$type, Sw_Integers:$symbols,
                        Sw_Integers:$suggestions);
  let genVerifyDecl = 1;
}

def Sw_SignatureAttr : Sw_Attr<"Signature", "signature"> {
  let summary = "An exported function as it was written, whatever later phases make of its type";
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalArrayRefParameter<"ValueSignatureAttr">:$arguments,
                        OptionalArrayRefParameter<"ValueSignatureAttr">:$results);
  let assemblyFormat = "`<` $name `(` (`)`) : ($arguments^ `)`)? (`->` $results^)? `>`";
}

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

def Sw_PlainScheduleAttr : Sw_Attr<"PlainSchedule", "plain_schedule"> {
  let summary = "Scalar loops over tiles: the schedule that fits any op";
  let description = [{
    Loop i of the kernel's main op is cut into tiles of `tiles[i]` iterations, or left whole for 0.
    Tiles run in parallel. Within one, the loops nest in `order`, outermost first.
  }];
  let parameters = (ins Sw_Integers:$tiles, Sw_Integers:$order);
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

#endif // STEPWELL_SW_ATTRS
