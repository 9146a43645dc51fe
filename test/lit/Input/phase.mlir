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
