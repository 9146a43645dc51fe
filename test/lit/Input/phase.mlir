// RUN: stepwell-opt %s --input-phase | FileCheck %s

// CHECK-LABEL: func.func @unfoldable_constant_stays_unfolded
//       CHECK:   %[[HIDDEN:.+]] = sw.barrier
//       CHECK:   %[[SUM:.+]] = linalg.generic {{.*}}(%[[HIDDEN]]
//       CHECK:     arith.addi
//       CHECK:   sw.expect %[[SUM]]
func.func @unfoldable_constant_stays_unfolded() {
  %x = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
  %sum = arith.addi %x, %x : tensor<2xi32>
  check.expect_eq_const(%sum, dense<[2, 4]> : tensor<2xi32>) : tensor<2xi32>
  return
}

// CHECK-LABEL: func.func @dynamic_constant_stays_dynamic
//       CHECK:   %[[HIDDEN:.+]] = sw.barrier %{{.+}} : tensor<?xi32>
//       CHECK:   tensor.dim %[[HIDDEN]]
func.func @dynamic_constant_stays_dynamic() -> index {
  %zero = arith.constant 0 : index
  %t = flow.tensor.dynamic_constant dense<[1, 2]> : tensor<2xi32> -> tensor<?xi32>
  %size = tensor.dim %t, %zero : tensor<?xi32>
  return %size : index
}

// CHECK-LABEL: func.func @arithmetic_on_tensors_is_checked
//       CHECK:   sw.assert {{.*}} sizes disagree
func.func @arithmetic_on_tensors_is_checked(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.addf %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func.func @check_outlives_an_unused_division
//       CHECK:   sw.assert {{.*}} division by zero
//   CHECK-NOT:   arith.divui
func.func @check_outlives_an_unused_division(%x: i32, %y: i32) {
  %unused = arith.divui %x, %y : i32
  return
}

// CHECK-LABEL: func.func @whole_copy_is_erased
//  CHECK-NEXT:   return %arg0
func.func @whole_copy_is_erased(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.copy ins(%x : tensor<4xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

#diagonal = affine_map<(i) -> (i, i)>

// CHECK-LABEL: func.func @copy_of_a_diagonal_stays
//       CHECK:   linalg.generic {{.*}} outs(%arg1 :
func.func @copy_of_a_diagonal_stays(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.generic {indexing_maps = [#diagonal, #diagonal], iterator_types = ["parallel"]}
      ins(%x : tensor<4x4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @check_outlives_a_folded_read
//       CHECK:   sw.assert {{.*}} index {} is outside dimension 0
func.func @check_outlives_a_folded_read(%i: index) -> f32 {
  %splat = arith.constant dense<1.0> : tensor<4xf32>
  %r = tensor.extract %splat[%i] : tensor<4xf32>
  return %r : f32
}
