include "mlir/Pass/PassBase.td"

def ConvertLinalgExtPass : Pass<"input-convert-linalg-ext", "::mlir::ModuleOp"> {
  let summary = "Replace the ops of `iree_linalg_ext`, or say what is wrong with one";
  let description = [{
    Both kinds of attention become `sw.attention`. The others become generics and slices, some in
    loops, whose sizes and indices are checked later like those of any other.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect", "::stepwell::sw::SwDialect"];
}
