// DEFINE: %{passes} = sw.kernel(codegen-bufferize, gpu-expand-schedule, cse, gpu-lower-memory)
// DEFINE: %{lower} = stepwell-opt --split-input-file \
// DEFINE:   --pass-pipeline='builtin.module(builtin.module(builtin.module(%{passes})))'
// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=vulkan:baseline \
// RUN:   | %{lower} | FileCheck %s --check-prefixes=CHECK,WORDS
// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=vulkan:valhall \
// RUN:   | %{lower} | FileCheck %s --check-prefixes=CHECK,BYTES

// CHECK-LABEL: sw.kernel @aligned_bytes_move_16_at_once
//       CHECK:   vector.load {{.*}} vector<4xi32>
//   CHECK-NOT:   load
//       CHECK:   vector.store {{.*}} vector<4xi32>
//   CHECK-NOT:   store
//       CHECK:   gpu.terminator
func.func @aligned_bytes_move_16_at_once(%x: tensor<4096xi8>) -> tensor<4096xi8> {
  %r = arith.muli %x, %x : tensor<4096xi8>
  return %r : tensor<4096xi8>
}

// -----

// CHECK-LABEL: sw.kernel @a_single_byte_leaves_its_neighbours_alone
//       WORDS:   memref.atomic_rmw andi {{.*}} memref<?xi32>
//       WORDS:   memref.atomic_rmw ori {{.*}} memref<?xi32>
//   BYTES-NOT:   atomic
//       BYTES:   memref.store {{.*}} memref<?xi8>
func.func @a_single_byte_leaves_its_neighbours_alone(%x: tensor<?xi8>) -> tensor<?xi8> {
  %r = arith.muli %x, %x : tensor<?xi8>
  return %r : tensor<?xi8>
}
