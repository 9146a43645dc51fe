// RUN: stepwell-opt %s --stream-plan-arena | FileCheck %s

// CHECK-LABEL: @temporaries_that_never_meet_share_bytes
//  CHECK-NEXT:   %[[ARENA:.+]] = memref.alloc() : memref<256xi8>
//  CHECK-NEXT:   sw.view %[[ARENA]] at 0 {{.*}} to memref<32xf32>
//  CHECK-NEXT:   sw.view %[[ARENA]] at 0 {{.*}} to memref<64xf32>
//  CHECK-NEXT:   memref.dealloc %[[ARENA]]
//  CHECK-NEXT:   return
func.func @temporaries_that_never_meet_share_bytes() {
  %a = memref.alloc() : memref<32xf32>
  memref.dealloc %a : memref<32xf32>
  %b = memref.alloc() : memref<64xf32>
  memref.dealloc %b : memref<64xf32>
  return
}

// CHECK-LABEL: @live_temporaries_start_on_their_own_cache_lines
//       CHECK:   sw.view %{{.+}} at 0 : memref<128xi8>
//       CHECK:   sw.view %{{.+}} at 64 : memref<128xi8>
func.func @live_temporaries_start_on_their_own_cache_lines() {
  %a = memref.alloc() : memref<3xi8>
  %b = memref.alloc() : memref<3xi8>
  memref.dealloc %a : memref<3xi8>
  memref.dealloc %b : memref<3xi8>
  return
}

// CHECK-LABEL: @chain_takes_turns_in_two_places
//       CHECK:   sw.view %{{.+}} at 0 : memref<128xi8>
//       CHECK:   sw.view %{{.+}} at 64 : memref<128xi8>
//       CHECK:   sw.view %{{.+}} at 0 : memref<128xi8>
func.func @chain_takes_turns_in_two_places() {
  %a = memref.alloc() : memref<16xf32>
  %b = memref.alloc() : memref<16xf32>
  memref.dealloc %a : memref<16xf32>
  %c = memref.alloc() : memref<16xf32>
  memref.dealloc %b : memref<16xf32>
  memref.dealloc %c : memref<16xf32>
  return
}

// CHECK-LABEL: @dynamic_temporaries_keep_their_allocations
//   CHECK-NOT:   sw.view
//       CHECK:   return
func.func @dynamic_temporaries_keep_their_allocations(%n: index) {
  %a = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %a : memref<?xf32>
  %b = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %b : memref<?xf32>
  return
}
