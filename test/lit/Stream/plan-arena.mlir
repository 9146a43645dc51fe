// RUN: stepwell-opt %s --stream-plan-arena | FileCheck %s

// CHECK-LABEL: @temporaries_that_never_meet_share_bytes
//  CHECK-NEXT:   %[[ARENA:.+]] = memref.alloc() {live_bytes = 256 : i64} : memref<256xi8>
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

// CHECK-LABEL: @dynamic_sizes_are_left_to_the_runtime
//  CHECK-NEXT:   %[[ARENA:[a-z]+]], {{.*}} = sw.arena sizes(%arg0) from [0, 1] to [1, 2]
//  CHECK-SAME:   holds memref<?xf32>, memref<4xf32>
//  CHECK-NEXT:   scf.if
//  CHECK-NEXT:   }
//  CHECK-NEXT:   memref.dealloc %[[ARENA]]
func.func @dynamic_sizes_are_left_to_the_runtime(%n: index, %c: i1) {
  %a = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %a : memref<?xf32>
  scf.if %c {
    %b = memref.alloc() : memref<4xf32>
    memref.dealloc %b : memref<4xf32>
  }
  return
}

// CHECK-LABEL: @size_from_data_opens_another_arena
//       CHECK:   sw.arena sizes(%arg0) {{.*}} holds memref<index>, memref<?xi16>
//       CHECK:   %[[N:.+]] = memref.load
//       CHECK:   sw.arena sizes(%[[N]], %[[N]]) {{.*}} holds memref<?xf32>, memref<?xf64>
func.func @size_from_data_opens_another_arena(%m: index) {
  %a = memref.alloc() : memref<index>
  %n = memref.load %a[] : memref<index>
  memref.dealloc %a : memref<index>
  %b = memref.alloc(%n) : memref<?xf32>
  %c = memref.alloc(%m) : memref<?xi16>
  %d = memref.alloc(%n) : memref<?xf64>
  memref.dealloc %b : memref<?xf32>
  memref.dealloc %c : memref<?xi16>
  memref.dealloc %d : memref<?xf64>
  return
}
