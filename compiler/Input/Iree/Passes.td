include "mlir/Pass/PassBase.td"

defvar iree_emitted = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                       "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                       "::stepwell::sw::SwDialect"];

def DropHintsPass : Pass<"input-drop-hints", "::mlir::ModuleOp"> {
  let summary = "Drop IREE's schedules, placements and ABI attributes";
  let description = [{ The first schedule gets a note. }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def DropEncodingsPass : Pass<"input-drop-encodings", "::mlir::ModuleOp"> {
  let summary = "Make IREE's encoded tensors plain";
  let description = [{ `#iree_encoding.packed_storage` stays, since a bitcast can see it. }];
}

def ConvertBufferViewsPass : Pass<"input-convert-buffer-views", "::mlir::func::FuncOp"> {
  let summary = "Take and return tensors in place of imported and exported buffer views";
  let dependentDialects = iree_emitted;
}

def ConvertForeignOpsPass : Pass<"input-convert-foreign-ops", "::mlir::ModuleOp"> {
  let summary = "Replace IREE's barriers, checks, regions and ops on whole tensors";
  let description = [{ Its globals stay, with only direct loads and stores. }];
  let dependentDialects = iree_emitted;
}
