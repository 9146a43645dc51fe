include "mlir/Pass/PassBase.td"

def AssignBuffersPass : Pass<"stream-assign-buffers", "::mlir::func::FuncOp"> {
  let summary = "Give every tensor of host code a buffer";
  let description = [{
    A dispatch updates its destination in place if no path reads that memory afterwards, and a copy
    of it otherwise. Only temporaries are updated: arguments and constants are only read, and
    globals and results are copied from and to. A buffer that `scf` passes is a whole temporary,
    which its old names no longer use. Nothing is freed yet.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::stepwell::sw::SwDialect"];
}

def HoistScalarsPass : Pass<"stream-hoist-scalars", "::mlir::func::FuncOp"> {
  let summary = "Compute sizes and make checks as early in their block as their operands allow";
  let description = [{
    Checks and divisions keep their order, and stay behind any earlier store to a global. A check
    that repeats an earlier one of its block is dropped.
  }];
}

def ElideCopiesPass : Pass<"stream-elide-copies", "::mlir::func::FuncOp"> {
  let summary = "Use globals in place, and compute results in the caller's buffers";
  let description = [{
    A new value for a global is still computed aside and then copied, so that a failure cannot
    leave half of it. So is a result that a loop moves to a new buffer on each trip.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::stepwell::sw::SwDialect"];
}

def InsertFreesPass : Pass<"stream-insert-frees", "::mlir::func::FuncOp"> {
  let summary = "Free each temporary after its last use";
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

def PlanArenaPass : Pass<"stream-plan-arena", "::mlir::func::FuncOp"> {
  let summary = "Place temporaries in one allocation";
  let description = [{
    Two may share bytes if they are never live together. A size that is known only after the arena
    has been allocated, or only inside a region, opens another. Buffers that `scf` passes keep their
    own allocations, which the runtime recycles. An arena of static size says in `live_bytes` the
    most that is ever live in it at once.
  }];
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def PlaceFencesPass : Pass<"stream-place-fences", "::mlir::func::FuncOp"> {
  let summary = "Order commands that depend on each other, and wait for what the host reads";
  let description = [{
    Commands stay in the program's order. Those on either side of a region's edge are taken to
    depend on each other.
  }];
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def VerifyStreamPass : Pass<"stream-verify", "::mlir::ModuleOp"> {
  let summary = "Check that host code has no tensors left";
}
