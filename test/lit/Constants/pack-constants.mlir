// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: sw.kernel @constant_rhs_is_packed
//  CHECK-SAME:   %arg1: tensor<8x32xf32, #sw.packed<[[LAYOUT:[^>]+]]>>
//   CHECK-NOT: sw.kernel @
//       CHECK: func.func
//       CHECK:   %[[PACKED:.+]] = sw.constant {{.*}} -> tensor<8x32xf32, #sw.packed<[[LAYOUT]]>>
//       CHECK:   sw.dispatch {{.*}} ins(%arg0, %[[PACKED]] : {{.*}} wide = [1], depth = [0],
func.func @constant_rhs_is_packed(%a: tensor<?x8xf32>, %c: tensor<?x32xf32>) -> tensor<?x32xf32> {
  %w = arith.constant dense<2.0> : tensor<8x32xf32>
  %r = linalg.matmul ins(%a, %w : tensor<?x8xf32>, tensor<8x32xf32>) outs(%c : tensor<?x32xf32>)
      -> tensor<?x32xf32>
  return %r : tensor<?x32xf32>
}

// -----

// CHECK-LABEL: func.func @global_matrix_of_a_matvec_is_packed
//       CHECK:   sw.constant {{.*}} #sw.packed<shape = [32, 32], wide = [0], depth = [1],
util.global private @weights = dense<2.0> : tensor<32x32xf32>
func.func @global_matrix_of_a_matvec_is_packed(%x: tensor<32xf32>) -> tensor<32xf32> {
  %w = util.global.load @weights : tensor<32x32xf32>
  %r = linalg.matvec ins(%w, %x : tensor<32x32xf32>, tensor<32xf32>) outs(%x : tensor<32xf32>)
      -> tensor<32xf32>
  return %r : tensor<32xf32>
}

// -----

// CHECK-LABEL: func.func @integers_are_grouped_for_their_instruction
//       CHECK:   sw.constant {{.*}} -> tensor<32x32xi8, #sw.packed<{{.*}} group = 2>>
func.func @integers_are_grouped_for_their_instruction(%a: tensor<32x32xi8>, %c: tensor<32x32xi32>)
    -> tensor<32x32xi32> {
  %w = arith.constant dense<2> : tensor<32x32xi8>
  %r = linalg.matmul ins(%a, %w : tensor<32x32xi8>, tensor<32x32xi8>) outs(%c : tensor<32x32xi32>)
      -> tensor<32x32xi32>
  return %r : tensor<32x32xi32>
}

// -----

// CHECK-LABEL: func.func @unfoldable_constant_is_not_packed
//   CHECK-NOT:   #sw.packed
//       CHECK:   return
func.func @unfoldable_constant_is_not_packed(%a: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %w = util.unfoldable_constant dense<2.0> : tensor<32x32xf32>
  %r = linalg.matmul ins(%a, %w : tensor<32x32xf32>, tensor<32x32xf32>) outs(%a : tensor<32x32xf32>)
      -> tensor<32x32xf32>
  return %r : tensor<32x32xf32>
}

// -----

// CHECK-LABEL: func.func @shared_kernel_splits_by_what_is_constant
//       CHECK:   sw.dispatch @sw.kernels::@[[KERNEL:[a-z_0-9]+]] ins
//       CHECK:   sw.dispatch @sw.kernels::@[[KERNEL]]_packed ins
func.func @shared_kernel_splits_by_what_is_constant(%a: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %w = arith.constant dense<2.0> : tensor<32x32xf32>
  %x = linalg.matmul ins(%a, %a : tensor<32x32xf32>, tensor<32x32xf32>) outs(%a : tensor<32x32xf32>)
      -> tensor<32x32xf32>
  %y = linalg.matmul ins(%x, %w : tensor<32x32xf32>, tensor<32x32xf32>) outs(%a : tensor<32x32xf32>)
      -> tensor<32x32xf32>
  return %y : tensor<32x32xf32>
}
