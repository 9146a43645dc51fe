// RUN: stepwell-opt %s --stream-hoist-scalars | FileCheck %s

sw.global @state = dense<0> : tensor<i32>

// CHECK-LABEL: @checks_and_sizes_come_first_in_their_order
//  CHECK-NEXT:   sw.assert %arg2, "first"
//  CHECK-NEXT:   arith.divui
//  CHECK-NEXT:   sw.dispatch
//  CHECK-NEXT:   return
func.func @checks_and_sizes_come_first_in_their_order(%m: memref<i32>, %n: index, %ok: i1) {
  sw.dispatch @k outs(%m : memref<i32>) operations(%n)
  sw.assert %ok, "first"
  %size = arith.divui %n, %n : index
  sw.assert %ok, "repeated"
  return
}

// CHECK-LABEL: @only_harmless_ops_pass_a_store
//  CHECK-NEXT:   arith.muli
//       CHECK:   memref.copy
//  CHECK-NEXT:   sw.assert
//  CHECK-NEXT:   arith.floordivsi
func.func @only_harmless_ops_pass_a_store(%m: memref<i32>, %n: index, %ok: i1) {
  %state = sw.global_buffer @state : memref<i32>
  memref.copy %m, %state : memref<i32> to memref<i32>
  sw.assert %ok, "wrong"
  %quotient = arith.floordivsi %n, %n : index
  %square = arith.muli %n, %n : index
  return
}
