include "mlir/Pass/PassBase.td"

def AssignBuffersPass : Pass<"stream-assign-buffers", "::mlir::func::FuncOp"> {
  let summary = "Give every tensor of host code a buffer";
  let description = [{
    A dispatch updates its destination in place if nothing reads that memory afterwards, and a
    copy of it otherwise. Arguments, constants and globals are never updated in place. A value that
    is returned is computed in the caller's buffer. Each temporary is freed after its last use.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::stepwell::sw::SwDialect"];
}

def PlanArenaPass : Pass<"stream-plan-arena", "::mlir::func::FuncOp"> {
  let summary = "Place the temporaries of static size in one allocation";
  let description = [{
    Two share bytes if they are never live together. Those of dynamic size keep their own
    allocations, which the runtime recycles within the call.
  }];
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def VerifyStreamPass : Pass<"stream-verify", "::mlir::ModuleOp"> {
  let summary = "Check that host code has no tensors left";
}
