// The source of version1.swm, which is never compiled again: it stands for what users have stored.
// It has dynamic sizes, a check, a constant, a global, a loop, temporaries and threads.

!rows = tensor<?x4xf32>

ml_program.global private mutable @calls(dense<0> : tensor<i32>) : tensor<i32>

func.func @main(%x: !rows, %y: !rows, %trips: index) -> (!rows, tensor<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %weights = arith.constant
      dense<[[0.5, -1.0, 0.0, 2.0], [1.0, 0.25, -0.5, 0.0],
             [0.0, 1.5, 1.0, -1.0], [-2.0, 0.0, 0.75, 0.5]]> : tensor<4x4xf32>
  %z = scf.for %i = %c0 to %trips step %c1 iter_args(%state = %x) -> !rows {
    %first = linalg.matmul ins(%state, %weights : !rows, tensor<4x4xf32>) outs(%y : !rows) -> !rows
    %second = linalg.matmul ins(%first, %weights : !rows, tensor<4x4xf32>) outs(%y : !rows) -> !rows
    %bounded = math.tanh %second : !rows
    scf.yield %bounded : !rows
  }
  %one = arith.constant dense<1> : tensor<i32>
  %before = ml_program.global_load @calls : tensor<i32>
  %after = arith.addi %before, %one : tensor<i32>
  ml_program.global_store @calls = %after : tensor<i32>
  return %z, %after : !rows, tensor<i32>
}
