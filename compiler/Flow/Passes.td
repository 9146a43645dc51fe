include "mlir/Pass/PassBase.td"

def CloneForTargetsPass : Pass<"flow-clone-for-targets", "::mlir::ModuleOp"> {
  let summary = "Put a copy of the program in a nested module, a variant, for each target";
  let options = [ListOption<"targets", "targets", "std::string", "Values of --target">];
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def RecognizeAttentionPass : Pass<"flow-recognize-attention", "::mlir::func::FuncOp"> {
  let summary = "Replace two contractions with a softmax between them by `sw.attention`";
  let description = [{
    The scores, the query and the key may be scaled, there may be one mask, and NaN weights may be
    replaced by zeros. Nothing changes if any other op needs the scores.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}

def FoldIntoAttentionPass : Pass<"flow-fold-into-attention", "::mlir::func::FuncOp"> {
  let summary = "Move the transposes, broadcasts and casts around an attention into its maps";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def FoldIntoContractionsPass : Pass<"flow-fold-into-contractions", "::mlir::func::FuncOp"> {
  let summary = "Read a contraction's inputs from before their broadcasts, transposes and widening";
}

def MoveChannelsLastPass : Pass<"flow-move-channels-last", "::mlir::func::FuncOp"> {
  let summary = "On a CPU, keep the images between convolutions with their channels innermost";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
}

def SplatToFillPass : Pass<"flow-splat-to-fill", "::mlir::func::FuncOp"> {
  let summary = "Rewrite tensor constants of one repeated value as fills";
  let description = [{
    The input of a contraction stays a constant, so that it is packed once and not on each call,
    unless that would add over 256 MiB to the module. So do tensors of signed or unsigned types,
    which `arith.constant` has no scalars for.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def OffloadToNpuPass : Pass<"flow-offload-to-npu", "::mlir::ModuleOp"> {
  let summary = "Dispatch to an NPU's array what it can run, with schedules and in whole tiles";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect", "::stepwell::sw::SwDialect"];
}

def ListHostKernelsPass : Pass<"flow-list-host-kernels", "::mlir::ModuleOp"> {
  let summary = "Say which kernels of a variant for an NPU run on the CPU, and why";
}

def OutlineKernelsPass : Pass<"flow-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Move each computation on tensors into a kernel, and dispatch it";
  let description = [{
    A kernel is the ops that fusion groups. Where its last op does not read a destination, the
    dispatch's is a `tensor.empty`. Equal kernels are shared.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}

def SelectSchedulesPass : Pass<"flow-select-schedules", "::mlir::ModuleOp"> {
  let summary = "Give a schedule to each kernel of a variant that has none";
}

def VerifyFlowPass : Pass<"flow-verify", "::mlir::ModuleOp"> {
  let summary = "Check that host code only dispatches, and that every kernel has a schedule";
}
