// RUN: stepwell-opt %s --split-input-file --input-phase --flow-hoist-constants | FileCheck %s

// CHECK-LABEL: @first
//  CHECK-NEXT:   sw.constant #sw.initializer_result<0>
//  CHECK-NEXT:   return
// CHECK-LABEL: @second_shares_the_result
//  CHECK-NEXT:   sw.constant #sw.initializer_result<0>
//       CHECK: @sw.initializer() -> tensor<2xf32>
//       CHECK:   math.sqrt
util.global private @w = #flow.parameter.named<"w"> : tensor<2xf32>
func.func @first() -> tensor<2xf32> {
  %w = util.global.load @w : tensor<2xf32>
  %r = math.sqrt %w : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @second_shares_the_result() -> tensor<2xf32> {
  %r = call @first() : () -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

// CHECK-LABEL: @check_stays_in_its_call
//       CHECK:   arith.divsi
// CHECK-LABEL: @matmul_absorbs_a_transpose
//       CHECK:   sw.constant #sw.parameter
//   CHECK-NOT: @sw.initializer
util.global private @w = #flow.parameter.named<"w"> : tensor<8x8xi32>
func.func @check_stays_in_its_call() -> tensor<8x8xi32> {
  %w = util.global.load @w : tensor<8x8xi32>
  %ones = arith.constant dense<1> : tensor<8x8xi32>
  %r = arith.divsi %ones, %w : tensor<8x8xi32>
  return %r : tensor<8x8xi32>
}
func.func @matmul_absorbs_a_transpose(%x: tensor<8x8xi32>) -> tensor<8x8xi32> {
  %w = util.global.load @w : tensor<8x8xi32>
  %t = linalg.transpose ins(%w : tensor<8x8xi32>) outs(%w : tensor<8x8xi32>) permutation = [1, 0]
  %r = linalg.matmul ins(%x, %t : tensor<8x8xi32>, tensor<8x8xi32>)
                     outs(%x : tensor<8x8xi32>) -> tensor<8x8xi32>
  return %r : tensor<8x8xi32>
}
