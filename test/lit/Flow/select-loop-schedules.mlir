// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s

// CHECK-LABEL: sw.kernel @dimensions_merge
//  CHECK-SAME:   order = [2], {{.*}} along = 2,
func.func @dimensions_merge(%x: tensor<?x5x3xf32>) -> tensor<?x5x3xf32> {
  %r = arith.negf %x : tensor<?x5x3xf32>
  return %r : tensor<?x5x3xf32>
}

// -----

// CHECK-LABEL: sw.kernel @transpose_takes_squares
//  CHECK-SAME:   along = 1, lanes = 16, across = 0, rows = 8>
func.func @transpose_takes_squares(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = linalg.transpose ins(%x : tensor<64x64xf32>) outs(%x : tensor<64x64xf32>)
      permutation = [1, 0]
  return %r : tensor<64x64xf32>
}

// -----

// CHECK-LABEL: sw.kernel @rows_keep_the_lanes_for_their_sums
//  CHECK-SAME:   reduction_lanes = 32, <op = 0, {{[^>]*}} along = -1, lanes = 1, {{[^>]*}}>>
func.func @rows_keep_the_lanes_for_their_sums(%x: tensor<64x64xf32>, %y: tensor<64xf32>)
    -> tensor<64xf32> {
  %r = linalg.reduce {arith.addf} ins(%x : tensor<64x64xf32>) outs(%y : tensor<64xf32>)
      dimensions = [1]
  return %r : tensor<64xf32>
}

// -----

// CHECK-LABEL: sw.kernel @long_sum_is_staged
//  CHECK-SAME:   <op = 0, {{[^>]*}}>, <op = 0,
func.func @long_sum_is_staged(%x: tensor<1000000xf32>, %y: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce {arith.addf} ins(%x : tensor<1000000xf32>) outs(%y : tensor<f32>)
      dimensions = [0]
  return %r : tensor<f32>
}

// -----

// CHECK-LABEL: sw.kernel @difference_keeps_its_order
//  CHECK-SAME:   reduction_lanes = {{[0-9]+}}, <op = 0, {{[^>]*}}>>
func.func @difference_keeps_its_order(%x: tensor<1000000xf32>, %y: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce {arith.subf} ins(%x : tensor<1000000xf32>) outs(%y : tensor<f32>)
      dimensions = [0]
  return %r : tensor<f32>
}
