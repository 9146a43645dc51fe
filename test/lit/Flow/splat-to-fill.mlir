// RUN: stepwell-opt %s --input-decompose --flow-splat-to-fill | FileCheck %s

// CHECK-LABEL: @splat_becomes_fill
//       CHECK:   %[[SCALAR:.+]] = arith.constant 2.5{{.*}} : f32
//       CHECK:   %[[FILL:.+]] = linalg.fill ins(%[[SCALAR]] :
//       CHECK:   return %[[FILL]]
func.func @splat_becomes_fill() -> tensor<8xf32> {
  %splat = arith.constant dense<2.5> : tensor<8xf32>
  return %splat : tensor<8xf32>
}

// CHECK-LABEL: @mixed_and_unsigned_constants_stay
//   CHECK-NOT:   linalg.fill
//       CHECK:   return
func.func @mixed_and_unsigned_constants_stay() -> (tensor<2xi32>, tensor<2xui8>) {
  %mixed = arith.constant dense<[1, 2]> : tensor<2xi32>
  %unsigned = arith.constant dense<1> : tensor<2xui8>
  return %mixed, %unsigned : tensor<2xi32>, tensor<2xui8>
}

// CHECK-LABEL: @contraction_keeps_its_input_but_fills_its_result
//   CHECK-DAG:   %[[SPLAT:.+]] = arith.constant dense<2.0
//   CHECK-DAG:   %[[FILL:.+]] = linalg.fill
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %[[SPLAT]] : {{.*}} outs(%[[FILL]] :
func.func @contraction_keeps_its_input_but_fills_its_result(%a: tensor<4x4xf32>)
    -> tensor<4x4xf32> {
  %splat = arith.constant dense<2.0> : tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %splat : tensor<4x4xf32>, tensor<4x4xf32>)
      outs(%splat : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @huge_input_is_filled
//       CHECK:   %[[FILL:.+]] = linalg.fill
//       CHECK:   linalg.generic {{.*}} ins(%[[FILL]], %arg0 :
func.func @huge_input_is_filled(%x: tensor<16384xf32>) -> tensor<16384xf32> {
  %splat = arith.constant dense<2.0> : tensor<16384x16384xf32>
  %r = linalg.matvec ins(%splat, %x : tensor<16384x16384xf32>, tensor<16384xf32>)
      outs(%x : tensor<16384xf32>) -> tensor<16384xf32>
  return %r : tensor<16384xf32>
}
