// RUN: stepwell-opt %s --stream-place-fences \
// RUN:   | FileCheck %s --implicit-check-not=sw.fence --implicit-check-not=sw.wait

!M = memref<16xf32>

// CHECK-LABEL: @only_shared_bytes_order_commands
//       CHECK:   sw.dispatch @beside
//  CHECK-NEXT:   sw.fence
//  CHECK-NEXT:   sw.dispatch @reads
//  CHECK-NEXT:   sw.fence
//  CHECK-NEXT:   sw.dispatch @reuses
func.func @only_shared_bytes_order_commands(%x: !M, %n: index) {
  %arena = memref.alloc() : memref<128xi8>
  %a = sw.view %arena at 0 : memref<128xi8> to !M
  %b = sw.view %arena at 64 : memref<128xi8> to !M
  %c = sw.view %arena at 0 : memref<128xi8> to memref<f32>
  sw.dispatch @first ins(%x : !M) outs(%a : !M) operations(%n)
  sw.dispatch @beside ins(%x : !M) outs(%b : !M) operations(%n)
  sw.dispatch @reads ins(%a : !M) outs(%b : !M) operations(%n)
  sw.dispatch @reuses outs(%c : memref<f32>) operations(%n)
  return
}

// CHECK-LABEL: @buffers_that_never_meet_may_share_bytes
//       CHECK:   sw.dispatch @beside
//  CHECK-NEXT:   sw.fence
//  CHECK-NEXT:   sw.dispatch @reuses
func.func @buffers_that_never_meet_may_share_bytes(%n: index) {
  %arena, %a, %b, %c = sw.arena from [0, 1, 2] to [2, 3, 3] : memref<?xi8> holds !M, !M, !M
  sw.dispatch @first outs(%a : !M) operations(%n)
  sw.dispatch @beside outs(%b : !M) operations(%n)
  sw.dispatch @reuses outs(%c : !M) operations(%n)
  return
}

// CHECK-LABEL: @host_waits_only_for_what_it_reads
//       CHECK:   memref.load %arg0
//  CHECK-NEXT:   sw.wait
//  CHECK-NEXT:   memref.load
//       CHECK:   sw.dispatch @second
func.func @host_waits_only_for_what_it_reads(%x: !M, %n: index) {
  %a = memref.alloc() : !M
  %b = memref.alloc() : !M
  sw.dispatch @first outs(%a : !M) operations(%n)
  %0 = memref.load %x[%n] : !M
  %1 = memref.load %a[%n] : !M
  sw.dispatch @second ins(%a : !M) outs(%b : !M) operations(%n)
  %2 = memref.load %a[%n] : !M
  return
}

// CHECK-LABEL: @trip_follows_the_one_before
//       CHECK:   scf.for
//  CHECK-NEXT:     sw.fence
func.func @trip_follows_the_one_before(%n: index) {
  %a = memref.alloc() : !M
  scf.for %i = %n to %n step %n {
    sw.dispatch @update outs(%a : !M) operations(%n)
  }
  return
}
