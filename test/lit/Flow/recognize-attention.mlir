// RUN: stepwell-opt %s --input-decompose --flow-recognize-attention | FileCheck %s

// CHECK-LABEL: @softmax_between_matmuls
//   CHECK-NOT:   linalg.generic
//       CHECK:   %[[R:.+]] = sw.attention {{.*}} ins(%arg0, %arg1, %arg2,
//  CHECK-NEXT:   return %[[R]]
func.func @softmax_between_matmuls(%q: tensor<4x8xf32>, %k: tensor<8x6xf32>, %v: tensor<6x2xf32>)
    -> tensor<4x2xf32> {
  %0 = arith.constant dense<0.0> : tensor<4x6xf32>
  %1 = linalg.matmul ins(%q, %k : tensor<4x8xf32>, tensor<8x6xf32>) outs(%0 : tensor<4x6xf32>)
      -> tensor<4x6xf32>
  %2 = linalg.softmax dimension(1) ins(%1 : tensor<4x6xf32>) outs(%0 : tensor<4x6xf32>)
      -> tensor<4x6xf32>
  %3 = arith.constant dense<0.0> : tensor<4x2xf32>
  %4 = linalg.matmul ins(%2, %v : tensor<4x6xf32>, tensor<6x2xf32>) outs(%3 : tensor<4x2xf32>)
      -> tensor<4x2xf32>
  return %4 : tensor<4x2xf32>
}
