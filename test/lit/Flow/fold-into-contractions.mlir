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
