// RUN: stepwell-opt %s --input-convert-linalg-ext --input-decompose --flow-fold-into-attention \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic

// CHECK-LABEL: @shared_keys_make_heads_rows
//       CHECK:   %[[Q:.+]] = tensor.expand_shape %arg0 {{.*}} into tensor<2x3x5x8xf32>
//       CHECK:   %[[R:.+]] = sw.attention {{.*}} ins(%[[Q]], %arg1, %arg1,
//  CHECK-SAME:     -> tensor<5x2x3x8xf32>
//       CHECK:   tensor.collapse_shape %[[R]] {{.*}} into tensor<5x6x8xf32>
func.func @shared_keys_make_heads_rows(%q: tensor<6x5x8xf32>, %k: tensor<2x7x8xf16>)
    -> tensor<5x6x8xf32> {
  %wide = arith.constant dense<0.0> : tensor<2x3x7x8xf32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(h, g, k, d) -> (h, k, d)>,
                       affine_map<(h, g, k, d) -> (h, g, k, d)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%k : tensor<2x7x8xf16>) outs(%wide : tensor<2x3x7x8xf32>) {
  ^bb0(%half: f16, %_: f32):
    %float = arith.extf %half : f16 to f32
    linalg.yield %float : f32
  } -> tensor<2x3x7x8xf32>
  %1 = tensor.collapse_shape %0 [[0, 1], [2], [3]] : tensor<2x3x7x8xf32> into tensor<6x7x8xf32>
  %2 = iree_linalg_ext.attention
      ins(%q, %1, %1 : tensor<6x5x8xf32>, tensor<6x7x8xf32>, tensor<6x7x8xf32>)
      outs(%q : tensor<6x5x8xf32>) -> tensor<6x5x8xf32>
  %3 = tensor.empty() : tensor<5x6x8xf32>
  %4 = linalg.transpose ins(%2 : tensor<6x5x8xf32>) outs(%3 : tensor<5x6x8xf32>)
      permutation = [1, 0, 2]
  return %4 : tensor<5x6x8xf32>
}

// Without the broadcast, the depth would look like more keys.
// CHECK-LABEL: @a_sum_keeps_its_terms
//       CHECK:   %[[Q:.+]] = linalg.generic
//       CHECK:   sw.attention {{.*}} ins(%[[Q]], %arg1, %arg1,
func.func @a_sum_keeps_its_terms(%x: tensor<5xf32>, %k: tensor<7x8xf32>) -> tensor<5x8xf32> {
  %0 = tensor.empty() : tensor<5x8xf32>
  %q = linalg.broadcast ins(%x : tensor<5xf32>) outs(%0 : tensor<5x8xf32>) dimensions = [1]
  %1 = iree_linalg_ext.attention ins(%q, %k, %k : tensor<5x8xf32>, tensor<7x8xf32>, tensor<7x8xf32>)
      outs(%0 : tensor<5x8xf32>) -> tensor<5x8xf32>
  return %1 : tensor<5x8xf32>
}

// CHECK-LABEL: @a_batch_does_not_become_innermost
//       CHECK:   %[[X:.+]] = linalg.generic
//       CHECK:   sw.attention {{.*}} ins(%[[X]], %[[X]], %[[X]],
func.func @a_batch_does_not_become_innermost(%x: tensor<5x8x2xf32>) -> tensor<2x5x8xf32> {
  %0 = tensor.empty() : tensor<2x5x8xf32>
  %1 = linalg.transpose ins(%x : tensor<5x8x2xf32>) outs(%0 : tensor<2x5x8xf32>)
      permutation = [2, 0, 1]
  %2 = iree_linalg_ext.attention
      ins(%1, %1, %1 : tensor<2x5x8xf32>, tensor<2x5x8xf32>, tensor<2x5x8xf32>)
      outs(%0 : tensor<2x5x8xf32>) -> tensor<2x5x8xf32>
  return %2 : tensor<2x5x8xf32>
}
