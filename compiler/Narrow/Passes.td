include "mlir/Pass/PassBase.td"

def LowerComplexPass : Pass<"narrow-lower-complex", "::mlir::ModuleOp"> {
  let summary = "Hold complex numbers in i64 and i128";
  let description = [{
    Afterwards no type is complex. It leaves casts between equal types for `narrow-make-signless`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def MakeSignlessPass : Pass<"narrow-make-signless", "::mlir::ModuleOp"> {
  let summary = "Make every integer type signless";
  let description = [{
    Afterwards there is no `unrealized_conversion_cast` and no `tensor.bitcast`. A function or an
    `sw.expect` whose type changed has the one that was written in `declared_type`.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandBitcastsPass : Pass<"narrow-expand-bitcasts", "::mlir::ModuleOp"> {
  let summary = "Check the sizes of bitcasts, and give each packed i1 a byte";
  let description = [{
    Afterwards no tensor has `#iree_encoding.packed_storage`. An argument or a result that packs
    its i1 is a tensor of ui1, which only `sw.bitcast` and `tensor.dim` touch.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect", "::stepwell::sw::SwDialect"];
}

def EmulateFloatsPass : Pass<"narrow-emulate-floats"> {
  let summary = "Compute with floats narrower than f32 in f32";
  let description = [{
    Afterwards such floats are only moved, selected and bitcast, but for conversions between f16
    and f32 and for `sw.mma`. No op has a rounding mode or a scale.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def EmulateMemoryPass : Pass<"narrow-emulate-memory"> {
  let summary = "Reach elements that do not fill whole bytes through those bytes";
  let description = [{
    Afterwards loads and stores of dense buffers, masked and gathered ones included, are of whole
    bytes. Bits above an element are ignored when it is read, and zero when it is written. Two
    threads must not write elements that share a byte.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
                           "::stepwell::sw::SwDialect"];
}

def HideBf16Pass : Pass<"narrow-hide-bf16", "::stepwell::sw::KernelOp"> {
  let summary = "Move bf16 as i16";
  let description = [{
    It follows `narrow-emulate-floats`. Afterwards only `sw.mma` sees a bf16, through bitcasts.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def SplitWideScalarsPass : Pass<"narrow-split-wide-scalars"> {
  let summary = "Pass each i128 to a kernel as two i64";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
