// RUN: stepwell-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @assertion_that_holds_is_dropped
//  CHECK-NEXT:   return
func.func @assertion_that_holds_is_dropped() {
  %true = arith.constant true
  sw.assert %true, "never"
  return
}

// CHECK-LABEL: @assertion_that_fails_stays
//       CHECK:   sw.assert %false, "always"
func.func @assertion_that_fails_stays() {
  %false = arith.constant false
  sw.assert %false, "always"
  return
}

// CHECK-LABEL: @nothing_folds_through_a_barrier
//       CHECK:   %[[HIDDEN:.+]] = sw.barrier
//       CHECK:   arith.muli %[[HIDDEN]], %[[HIDDEN]]
func.func @nothing_folds_through_a_barrier() -> i32 {
  %three = arith.constant 3 : i32
  %hidden = sw.barrier %three : i32
  %square = arith.muli %hidden, %hidden : i32
  return %square : i32
}
