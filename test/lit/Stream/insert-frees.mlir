// RUN: stepwell-opt %s --stream-insert-frees | FileCheck %s --implicit-check-not=memref.dealloc

!M = memref<4xf32>

// CHECK-LABEL: @view_keeps_its_temporary_alive
//       CHECK:   sw.dispatch @first
//  CHECK-NEXT:   memref.dealloc %alloc
//  CHECK-NEXT:   sw.dispatch @second
func.func @view_keeps_its_temporary_alive(%m: !M, %n: index) {
  %t = memref.alloc() : !M
  %v = sw.view %t at 0 : !M to !M
  sw.dispatch @first outs(%v : !M) operations(%n)
  sw.dispatch @second outs(%m : !M) operations(%n)
  return
}

// CHECK-LABEL: @branch_frees_what_only_the_other_hands_over
//       CHECK:   %[[OLD:.+]] = memref.alloc
//       CHECK:   %[[CHOSEN:.+]] = scf.if
//       CHECK:   else
//  CHECK-NEXT:     memref.dealloc %[[OLD]]
//       CHECK:   memref.dealloc %[[CHOSEN]]
func.func @branch_frees_what_only_the_other_hands_over(%c: i1) {
  %old = memref.alloc() : !M
  %chosen = scf.if %c -> !M {
    scf.yield %old : !M
  } else {
    %new = memref.alloc() : !M
    scf.yield %new : !M
  }
  return
}
