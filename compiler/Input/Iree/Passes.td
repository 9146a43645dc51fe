include "mlir/Pass/PassBase.td"

defvar iree_emitted = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                       "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                       "::stepwell::sw::SwDialect"];

def DropHintsPass : Pass<"input-drop-hints", "::mlir::ModuleOp"> {
  let summary = "Drop IREE's schedules, placements and ABI attributes";
  let description = [{ The first schedule gets a note. }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def UnwrapExecutablesPass : Pass<"input-unwrap-executables", "::mlir::ModuleOp"> {
  let summary = "Take the functions out of IREE's executables";
  let description = [{
    An export that the program launches is copied into each launch. Any other becomes a public
    function, with loops over the workgroups of its count region where it needs them.
  }];
  let dependentDialects = iree_emitted;
}

def InlineWorkgroupsPass : Pass<"input-inline-workgroups", "::mlir::func::FuncOp"> {
  let summary = "Replace each `flow.dispatch.workgroups` with its body, on tensors";
  let dependentDialects = iree_emitted;
}

def ConvertBufferAccessesPass : Pass<"input-convert-buffer-accesses", "::mlir::func::FuncOp"> {
  let summary = "Load and store tensors through bound tensors, in place of bindings' buffers";
}

def ConvertVectorsPass : Pass<"input-convert-vectors", "::mlir::func::FuncOp"> {
  let summary = "Make tensors of the vectors in a dispatch";
  let description = [{ Other functions are left alone. A masked transfer is an error. }];
  let dependentDialects = iree_emitted;
}

def ConvertDispatchesPass : Pass<"input-convert-dispatches", "::mlir::func::FuncOp"> {
  let summary = "Make a dispatch a function of its bindings and push constants";
  let description = [{
    Encoded bindings become tensors of tiles, whose sizes come from `sw.tile_sizes`. Storing a value
    under another encoding than its own is an error.
  }];
  let dependentDialects = iree_emitted;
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

def UntilePass : Pass<"input-untile", "::mlir::func::FuncOp"> {
  let summary = "Replace a loop that only runs ops tile by tile with those ops on whole tensors";
  let description = [{ Every element is still computed by the same steps, in the same order. }];
  let dependentDialects = iree_emitted;
}

def ResolveTilesPass : Pass<"flow-resolve-tiles", "::mlir::func::FuncOp"> {
  let summary = "Replace `sw.tile_sizes` with the target's, and put them in types";
  let dependentDialects = iree_emitted;
}
