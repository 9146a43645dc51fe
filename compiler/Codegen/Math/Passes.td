include "mlir/Pass/PassBase.td"

def ApproximateMathPass : Pass<"codegen-approximate-math"> {
  let summary = "Replace math functions of f32 and narrower floats by arithmetic";
  let description = [{
    Takes scalars and 1-D vectors, and gives the same bits for both. Narrower floats are computed
    in f32. Infinities, NaN, the signs of zeros and denormals are as in C. test/e2e/test_math.py
    holds the error bound of each function.

    Other functions, and all of f64, are left to the C library: afterwards each is either scalar or
    has an LLVM intrinsic.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}
