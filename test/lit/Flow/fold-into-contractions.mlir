// RUN: stepwell-opt %s --input-decompose --flow-fold-into-contractions --cse \
// RUN:   --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @transpose_becomes_an_indexing_map
//   CHECK-NOT:   linalg.generic
//       CHECK:   linalg.generic {{.*}} -> (d0, d2)>, {{.*}} -> (d1, d2)>, {{.*}} ins(%arg0, %arg1 :
func.func @transpose_becomes_an_indexing_map(%a: tensor<4x8xf32>, %b: tensor<6x8xf32>,
                                             %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<8x6xf32>
  %t = linalg.transpose ins(%b : tensor<6x8xf32>) outs(%empty : tensor<8x6xf32>)
      permutation = [1, 0]
  %r = linalg.matmul ins(%a, %t : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>)
      -> tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}

// CHECK-LABEL: @widening_moves_into_the_body
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %arg1 : tensor<4x4xf32>, tensor<4x4xf16>)
//       CHECK:     %[[WIDE:.+]] = arith.extf
//       CHECK:     arith.mulf %{{.+}}, %[[WIDE]]
func.func @widening_moves_into_the_body(%a: tensor<4x4xf32>, %b: tensor<4x4xf16>)
    -> tensor<4x4xf32> {
  %wide = linalg.copy ins(%b : tensor<4x4xf16>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %wide : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @narrowing_is_not_folded
//       CHECK:   %[[NARROW:.+]] = linalg.generic {{.*}} ins(%arg1 :
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %[[NARROW]] :
func.func @narrowing_is_not_folded(%a: tensor<4x4xf32>, %b: tensor<4x4xf64>) -> tensor<4x4xf32> {
  %narrow = linalg.copy ins(%b : tensor<4x4xf64>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %narrow : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @arithmetic_is_not_folded
//       CHECK:   %[[EXP:.+]] = linalg.generic {{.*}} ins(%arg0 :
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %[[EXP]] :
func.func @arithmetic_is_not_folded(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %exp = linalg.exp ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %exp : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @other_users_keep_the_producer
//       CHECK:   %[[TRANSPOSED:.+]] = linalg.generic {{.*}} ins(%arg0 :
//       CHECK:   %[[PRODUCT:.+]] = linalg.generic {{.*}} ins(%arg0, %arg0 :
//       CHECK:   return %[[TRANSPOSED]], %[[PRODUCT]]
func.func @other_users_keep_the_producer(%a: tensor<4x4xf32>, %c: tensor<4x4xf32>)
    -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %t = linalg.transpose ins(%a : tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) permutation = [1, 0]
  %r = linalg.matmul ins(%a, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %t, %r : tensor<4x4xf32>, tensor<4x4xf32>
}

// CHECK-LABEL: @zero_point_moves_into_an_op_of_its_own
//       CHECK:   %[[CENTRED:.+]] = linalg.generic {{.*}} ins(%arg0 : tensor<4x8xi8>)
//       CHECK:     arith.subi
//       CHECK:     arith.trunci {{.*}} : i32 to i16
//       CHECK:   linalg.generic {{.*}} ins(%[[CENTRED]], %arg1 : tensor<4x8xi16>, tensor<8x6xi8>)
func.func @zero_point_moves_into_an_op_of_its_own(%a: tensor<4x8xi8>, %b: tensor<8x6xi8>,
                                                  %c: tensor<4x6xi32>) -> tensor<4x6xi32> {
  %left = arith.constant -128 : i32
  %right = arith.constant 0 : i32
  %r = linalg.quantized_matmul ins(%a, %b, %left, %right : tensor<4x8xi8>, tensor<8x6xi8>, i32, i32)
      outs(%c : tensor<4x6xi32>) -> tensor<4x6xi32>
  return %r : tensor<4x6xi32>
}

// CHECK-LABEL: @unknown_zero_point_keeps_all_bits
//       CHECK:   linalg.generic {{.*}} ins(%{{.+}}, %{{.+}} : tensor<4x8xi32>, tensor<8x6xi32>)
func.func @unknown_zero_point_keeps_all_bits(%a: tensor<4x8xi8>, %b: tensor<8x6xi8>, %point: i32,
                                             %c: tensor<4x6xi32>) -> tensor<4x6xi32> {
  %r = linalg.quantized_matmul ins(%a, %b, %point, %point : tensor<4x8xi8>, tensor<8x6xi8>, i32, i32)
      outs(%c : tensor<4x6xi32>) -> tensor<4x6xi32>
  return %r : tensor<4x6xi32>
}

// CHECK-LABEL: @groups_of_weights_become_loops
//       CHECK:   linalg.generic {{.*}} ins(%{{.+}}, %{{.+}} : tensor<4x2x32xf32>, tensor<2x32x6xf32>)
func.func @groups_of_weights_become_loops(%x: tensor<4x64xf32>, %q: tensor<2x32x6xi8>,
                                          %scales: tensor<2x6xf32>, %c: tensor<4x6xf32>)
    -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<2x32x6xf32>
  %w = linalg.generic {indexing_maps = [affine_map<(g, j, n) -> (g, j, n)>,
                                        affine_map<(g, j, n) -> (g, n)>,
                                        affine_map<(g, j, n) -> (g, j, n)>],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%q, %scales : tensor<2x32x6xi8>, tensor<2x6xf32>) outs(%empty : tensor<2x32x6xf32>) {
  ^bb0(%weight: i8, %scale: f32, %out: f32):
    %wide = arith.sitofp %weight : i8 to f32
    %scaled = arith.mulf %wide, %scale : f32
    linalg.yield %scaled : f32
  } -> tensor<2x32x6xf32>
  %flat = tensor.collapse_shape %w [[0, 1], [2]] : tensor<2x32x6xf32> into tensor<64x6xf32>
  %r = linalg.matmul ins(%x, %flat : tensor<4x64xf32>, tensor<64x6xf32>) outs(%c : tensor<4x6xf32>)
      -> tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}
