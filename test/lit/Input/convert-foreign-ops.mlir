// RUN: stepwell-opt %s --input-convert-foreign-ops | FileCheck %s

// CHECK-LABEL: @unfoldable_constant_is_hidden
//       CHECK:   %[[VALUE:.+]] = arith.constant dense<[1, 2]>
//       CHECK:   %[[HIDDEN:.+]] = sw.barrier %[[VALUE]]
//       CHECK:   return %[[HIDDEN]]
func.func @unfoldable_constant_is_hidden() -> tensor<2xi32> {
  %r = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
  return %r : tensor<2xi32>
}

// CHECK-LABEL: @each_value_of_a_barrier_is_hidden
//       CHECK:   %[[X:.+]] = sw.barrier %arg0
//       CHECK:   %[[Y:.+]] = sw.barrier %arg1
//       CHECK:   return %[[X]], %[[Y]]
func.func @each_value_of_a_barrier_is_hidden(%x: i32, %y: tensor<2xf32>) -> (i32, tensor<2xf32>) {
  %r:2 = util.optimization_barrier %x, %y : i32, tensor<2xf32>
  return %r#0, %r#1 : i32, tensor<2xf32>
}

// CHECK-LABEL: @dynamic_constant_hides_its_shape
//       CHECK:   %[[CAST:.+]] = tensor.cast %{{.+}} : tensor<2xi32> to tensor<?xi32>
//       CHECK:   sw.barrier %[[CAST]]
func.func @dynamic_constant_hides_its_shape() -> tensor<?xi32> {
  %r = flow.tensor.dynamic_constant dense<[1, 2]> : tensor<2xi32> -> tensor<?xi32>
  return %r : tensor<?xi32>
}

// CHECK-LABEL: @tied_shape_is_dropped
//  CHECK-NEXT:   return %arg0
func.func @tied_shape_is_dropped(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = flow.tensor.tie_shape %t : tensor<?xf32>{%n}
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @exact_check_has_no_tolerance
//       CHECK:   %[[WANTED:.+]] = arith.constant dense<2>
//       CHECK:   sw.expect %arg0, %[[WANTED]] : tensor
func.func @exact_check_has_no_tolerance(%t: tensor<2xi32>) {
  check.expect_eq_const(%t, dense<2> : tensor<2xi32>) : tensor<2xi32>
  return
}

// CHECK-LABEL: @close_check_has_a_default_tolerance
//       CHECK:   sw.expect %arg0, %arg1 {absolute = 1.0{{0*}}e-04 : f64}
func.func @close_check_has_a_default_tolerance(%x: tensor<2xf32>, %y: tensor<2xf32>) {
  check.expect_almost_eq(%x, %y) : tensor<2xf32>
  return
}

// CHECK-LABEL: @given_tolerances_are_kept
//       CHECK:   sw.expect {{.*}} {absolute = 5.0{{0*}}e-01 : f64, relative = 2.5{{0*}}e-01 : f64}
func.func @given_tolerances_are_kept(%x: tensor<2xf32>, %y: tensor<2xf32>) {
  check.expect_almost_eq(%x, %y, atol 0.5, rtol 0.25) : tensor<2xf32>
  return
}

// CHECK-LABEL: @conditions_compare_with_zero
//       CHECK:   %[[SET:.+]] = arith.cmpi ne, %arg0, %c0
//       CHECK:   sw.expect_true %[[SET]]
//       CHECK:   %[[CLEAR:.+]] = arith.cmpi eq, %arg0, %c0
//       CHECK:   sw.expect_true %[[CLEAR]]
func.func @conditions_compare_with_zero(%x: i32) {
  check.expect_true(%x) : i32
  check.expect_false(%x) : i32
  return
}

// CHECK-LABEL: @assertion_no_longer_aborts
//  CHECK-NEXT:   sw.assert %arg0, "too large"
//  CHECK-NEXT:   return
func.func @assertion_no_longer_aborts(%ok: i1) {
  cf.assert %ok, "too large"
  return
}

// CHECK-LABEL: @reshape_goes_through_one_dimension
//       CHECK:   %[[FLAT:.+]] = tensor.collapse_shape %arg0
//       CHECK:   tensor.expand_shape %[[FLAT]] {{.*}} into tensor<?x?x?xf32>
func.func @reshape_goes_through_one_dimension(%t: tensor<?x?xf32>, %shape: tensor<3xindex>)
    -> tensor<?x?x?xf32> {
  %r = tensor.reshape %t(%shape) : (tensor<?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  return %r : tensor<?x?x?xf32>
}
