// RUN: stepwell-opt %s --split-input-file --input-decompose --flow-clone-for-targets=targets=cpu \
// RUN:   | stepwell-opt --split-input-file \
// RUN:     --pass-pipeline='builtin.module(builtin.module(flow-outline-kernels))' | FileCheck %s

// CHECK-LABEL: sw.kernel @fill_joins_its_user_contraction
//       CHECK:   %[[FILL:.+]] = linalg.fill
//       CHECK:   linalg.generic {{.*}} outs(%[[FILL]] :
// CHECK-LABEL: func.func @fill_joins_its_user
//  CHECK-NOT:    sw.dispatch
//       CHECK:   %[[EMPTY:.+]] = tensor.empty
//       CHECK:   sw.dispatch {{.*}} ins(%arg0, %arg0 : {{.*}} outs(%[[EMPTY]] :
//  CHECK-NEXT:   return
func.func @fill_joins_its_user(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %zero = arith.constant 0.0 : f32
  %fill = linalg.fill ins(%zero : f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%fill : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: func.func @destination_that_is_read_is_passed
//       CHECK:   sw.dispatch {{.*}} outs(%arg1 :
func.func @destination_that_is_read_is_passed(%x: tensor<4xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %r = linalg.dot ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%sum : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: func.func @destination_that_is_overwritten_is_empty
//       CHECK:   %[[EMPTY:.+]] = tensor.empty
//       CHECK:   sw.dispatch {{.*}} outs(%[[EMPTY]] :
func.func @destination_that_is_overwritten_is_empty(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func.func @multiply_add_counts_as_two_operations
//       CHECK:   sw.dispatch {{.*}} operations(%c30)
func.func @multiply_add_counts_as_two_operations(%a: tensor<3x5xi8>, %x: tensor<5xi8>,
                                                 %y: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.matvec ins(%a, %x : tensor<3x5xi8>, tensor<5xi8>) outs(%y : tensor<3xi32>)
      -> tensor<3xi32>
  return %r : tensor<3xi32>
}

// CHECK-LABEL: func.func @insertions_make_one_kernel
//   CHECK-NOT:   sw.dispatch
//       CHECK:   sw.dispatch {{.*}} ins(%arg0, %arg1 : f32, f32)
//  CHECK-NEXT:   return
func.func @insertions_make_one_kernel(%x: f32, %y: f32) -> tensor<2xf32> {
  %r = tensor.from_elements %x, %y : tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

// CHECK-LABEL: func.func @equal_kernels_are_shared
//       CHECK:   sw.dispatch @sw.kernels::@[[EXP:[a-z_0-9]+]] ins
//       CHECK:   sw.dispatch @sw.kernels::@[[EXP]] ins
//   CHECK-NOT:   @[[EXP]] ins
//       CHECK:   return
!t = tensor<4xf32>
func.func @equal_kernels_are_shared(%x: !t) -> (!t, !t, !t) {
  %a = linalg.exp ins(%x : !t) outs(%x : !t) -> !t
  %b = linalg.exp ins(%a : !t) outs(%x : !t) -> !t
  %c = linalg.log ins(%b : !t) outs(%x : !t) -> !t
  return %a, %b, %c : !t, !t, !t
}

// -----

// Each must report its own line.
// CHECK-LABEL: module @sw.kernels
// CHECK-COUNT-2: sw.kernel @kernels_that_can_fail_are_not_shared
!t = tensor<4xi1>
func.func @kernels_that_can_fail_are_not_shared(%x: !t) -> (!t, !t) {
  %a = linalg.map ins(%x : !t) outs(%x : !t) (%in: i1, %out: i1) {
    sw.assert %in, "false"
    linalg.yield %in : i1
  }
  %b = linalg.map ins(%a : !t) outs(%x : !t) (%in: i1, %out: i1) {
    sw.assert %in, "false"
    linalg.yield %in : i1
  }
  return %a, %b : !t, !t
}
