// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s

// CHECK-LABEL: sw.kernel @vectors_run_along_the_columns
//  CHECK-SAME:   #sw.matmul_schedule<m = [0], n = [1], k = [2], swapped = false,
func.func @vectors_run_along_the_columns(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%a : tensor<?x?xf32>)
      -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: sw.kernel @matvec_takes_its_matrix_as_the_rhs
//  CHECK-SAME:   #sw.matmul_schedule<m = [], n = [0], k = [1], swapped = true,
func.func @matvec_takes_its_matrix_as_the_rhs(%a: tensor<64x64xf32>, %x: tensor<64xf32>)
    -> tensor<64xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<64x64xf32>, tensor<64xf32>) outs(%x : tensor<64xf32>)
      -> tensor<64xf32>
  return %r : tensor<64xf32>
}

// -----

// CHECK-LABEL: sw.kernel @narrow_result_is_swapped
//  CHECK-SAME:   #sw.matmul_schedule<m = [1], n = [0], k = [2], swapped = true,
func.func @narrow_result_is_swapped(%a: tensor<64x64xf32>, %b: tensor<64x2xf32>)
    -> tensor<64x2xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<64x64xf32>, tensor<64x2xf32>) outs(%b : tensor<64x2xf32>)
      -> tensor<64x2xf32>
  return %r : tensor<64x2xf32>
}

// -----

// CHECK-LABEL: sw.kernel @batch_of_both_inputs_stays_a_batch
//  CHECK-SAME:   #sw.matmul_schedule<m = [1], n = [2], k = [3],
func.func @batch_of_both_inputs_stays_a_batch(%a: tensor<3x32x32xf32>) -> tensor<3x32x32xf32> {
  %r = linalg.batch_matmul ins(%a, %a : tensor<3x32x32xf32>, tensor<3x32x32xf32>)
      outs(%a : tensor<3x32x32xf32>) -> tensor<3x32x32xf32>
  return %r : tensor<3x32x32xf32>
}

// -----

// CHECK-LABEL: sw.kernel @adjacent_loops_merge
//  CHECK-SAME:   #sw.matmul_schedule<m = [0, 1], n = [2], k = [3, 4],
func.func @adjacent_loops_merge(%a: tensor<3x5x4x8xf32>, %b: tensor<4x8x32xf32>,
                                %c: tensor<3x5x32xf32>) -> tensor<3x5x32xf32> {
  %r = linalg.contract indexing_maps = [affine_map<(b, m, n, j, k) -> (b, m, j, k)>,
                                        affine_map<(b, m, n, j, k) -> (j, k, n)>,
                                        affine_map<(b, m, n, j, k) -> (b, m, n)>]
      ins(%a, %b : tensor<3x5x4x8xf32>, tensor<4x8x32xf32>) outs(%c : tensor<3x5x32xf32>)
      -> tensor<3x5x32xf32>
  return %r : tensor<3x5x32xf32>
}

// -----

// CHECK-LABEL: sw.kernel @loops_in_different_orders_do_not_merge
//  CHECK-SAME:   #sw.matmul_schedule<m = [0], n = [1], k = [{{[23]}}],
func.func @loops_in_different_orders_do_not_merge(%a: tensor<5x4x80xf32>, %b: tensor<80x4x32xf32>,
                                                  %c: tensor<5x32xf32>) -> tensor<5x32xf32> {
  %r = linalg.contract indexing_maps = [affine_map<(m, n, j, k) -> (m, j, k)>,
                                        affine_map<(m, n, j, k) -> (k, j, n)>,
                                        affine_map<(m, n, j, k) -> (m, n)>]
      ins(%a, %b : tensor<5x4x80xf32>, tensor<80x4x32xf32>) outs(%c : tensor<5x32xf32>)
      -> tensor<5x32xf32>
  return %r : tensor<5x32xf32>
}

// -----

// CHECK-LABEL: sw.kernel @type_with_no_instruction_takes_loops
//  CHECK-SAME:   #sw.loop_schedule
func.func @type_with_no_instruction_takes_loops(%a: tensor<32x32xi1>) -> tensor<32x32xi1> {
  %r = linalg.matmul ins(%a, %a : tensor<32x32xi1>, tensor<32x32xi1>) outs(%a : tensor<32x32xi1>)
      -> tensor<32x32xi1>
  return %r : tensor<32x32xi1>
}
