// RUN: stepwell-opt %s --stream-assign-buffers --cse --stream-hoist-scalars \
// RUN:   --stream-elide-copies --stream-insert-frees \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=memref.dealloc

!T = tensor<?xf32>

// CHECK-LABEL: @loop_updates_the_callers_buffer
//       CHECK:   %[[RESULT:.+]] = sw.result 0 sizes(%arg0)
//       CHECK:   scf.for {{.*}} step %arg0 {
//       CHECK:     scf.if %arg1 {
//       CHECK:       sw.dispatch @update outs(%[[RESULT]] :
func.func @loop_updates_the_callers_buffer(%n: index, %c: i1) -> !T {
  %empty = tensor.empty(%n) : !T
  %r = scf.for %i = %n to %n step %n iter_args(%t = %empty) -> !T {
    %next = scf.if %c -> !T {
      %u = sw.dispatch @update outs(%t : !T) operations(%n) -> !T
      scf.yield %u : !T
    } else {
      scf.yield %t : !T
    }
    scf.yield %next : !T
  }
  return %r : !T
}

// CHECK-LABEL: @while_copies_an_argument_once
//       CHECK:   %[[RESULT:.+]] = sw.result 0
//       CHECK:   memref.copy %arg0, %[[RESULT]]
//       CHECK:   scf.while : () -> ()
//       CHECK:     sw.dispatch @update outs(%[[RESULT]] :
func.func @while_copies_an_argument_once(%a: !T, %n: index, %c: i1) -> !T {
  %r = scf.while (%t = %a) : (!T) -> !T {
    scf.condition(%c) %t : !T
  } do {
  ^bb0(%t: !T):
    %u = sw.dispatch @update outs(%t : !T) operations(%n) -> !T
    scf.yield %u : !T
  }
  return %r : !T
}

// CHECK-LABEL: @swapping_and_growing_copy_nothing
//       CHECK:   %[[LAST:.+]]:2 = scf.for {{.*}} iter_args(%[[X:.+]] = %{{.+}}, %[[Y:.+]] = %{{.+}})
//       CHECK:     %[[NEW:.+]] = memref.alloc
//  CHECK-NEXT:     sw.dispatch @grow ins(%[[X]] :
//  CHECK-NEXT:     memref.dealloc %[[X]]
//  CHECK-NEXT:     scf.yield %[[Y]], %[[NEW]]
//   CHECK-DAG:   memref.dealloc %[[LAST]]#0
//   CHECK-DAG:   memref.dealloc %[[LAST]]#1
func.func @swapping_and_growing_copy_nothing(%n: index) {
  %empty = tensor.empty(%n) : !T
  scf.for %i = %n to %n step %n iter_args(%x = %empty, %y = %empty) -> (!T, !T) {
    %larger = tensor.empty(%i) : !T
    %z = sw.dispatch @grow ins(%x : !T) outs(%larger : !T) operations(%n) -> !T
    scf.yield %y, %z : !T, !T
  }
  return
}

// CHECK-LABEL: @value_from_outside_a_loop_is_not_overwritten
//       CHECK:   sw.dispatch @first outs(%[[OUTER:[^ ]+]] :
//       CHECK:   scf.for
//       CHECK:     memref.copy %[[OUTER]], %[[OWN:.+]] :
//       CHECK:     memref.dealloc %[[OWN]]
//       CHECK:   }
//       CHECK:   memref.dealloc %[[OUTER]]
func.func @value_from_outside_a_loop_is_not_overwritten(%n: index) {
  %empty = tensor.empty(%n) : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  scf.for %i = %n to %n step %n {
    %y = sw.dispatch @update outs(%x : !T) operations(%n) -> !T
  }
  return
}

// CHECK-LABEL: @each_branch_makes_the_result
//       CHECK:   scf.if
//  CHECK-NEXT:     sw.result 0 sizes(%arg1)
//  CHECK-NEXT:     sw.dispatch @first
//       CHECK:   else
//  CHECK-NEXT:     sw.result 0 sizes(%arg2)
//  CHECK-NEXT:     sw.dispatch @second
func.func @each_branch_makes_the_result(%c: i1, %m: index, %n: index) -> !T {
  %r = scf.if %c -> !T {
    %empty = tensor.empty(%m) : !T
    %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
    scf.yield %x : !T
  } else {
    %empty = tensor.empty(%n) : !T
    %y = sw.dispatch @second outs(%empty : !T) operations(%n) -> !T
    scf.yield %y : !T
  }
  return %r : !T
}
