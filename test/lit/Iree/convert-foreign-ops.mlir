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

// CHECK-LABEL: @region_is_inlined
//  CHECK-NEXT:   %[[SUM:.+]] = arith.addf %arg0, %arg0
//  CHECK-NEXT:   return %[[SUM]]
func.func @region_is_inlined(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r = flow.dispatch.region[%n] -> (tensor<?xf32>{%n}) {
    %sum = arith.addf %t, %t : tensor<?xf32>
    flow.return %sum : tensor<?xf32>
  } count(%w: index) -> (index, index, index) {
    flow.return %w, %w, %w : index, index, index
  }
  return %r : tensor<?xf32>
}

util.global private mutable @state = #util.uninitialized : tensor<4xf32>

// CHECK-LABEL: @indirect_access_is_direct
//  CHECK-NEXT:   util.global.store %arg0, @state
//  CHECK-NEXT:   util.global.load @state
util.func @indirect_access_is_direct(%t: tensor<4xf32>) -> tensor<4xf32> {
  %p = util.global.address @state : !util.ptr<tensor<4xf32>>
  util.global.store.indirect %t, %p : tensor<4xf32> -> !util.ptr<tensor<4xf32>>
  %r = util.global.load.indirect %p : !util.ptr<tensor<4xf32>> -> tensor<4xf32>
  util.return %r : tensor<4xf32>
}

//      CHECK: func.func @__initializer_{{.*}} attributes {sw.initializer}
// CHECK-NEXT:   sw.constant #sw.parameter<"scope", "key">
// CHECK-NEXT:   sw.constant #sw.parameter<"", "other">
util.initializer {
  %a = flow.tensor.constant #flow.parameter.named<"scope"::"key"> : tensor<4xf32>
  %b = flow.tensor.constant #stream.parameter.named<"other", {hint = 1}> : tensor<4xf32>
  util.return
}
