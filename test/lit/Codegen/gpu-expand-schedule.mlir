// DEFINE: %{passes} = sw.kernel(codegen-bufferize, gpu-expand-schedule, cse)
// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=vulkan:rdna3 \
// RUN:   | stepwell-opt --split-input-file \
// RUN:     --pass-pipeline='builtin.module(builtin.module(builtin.module(%{passes})))' \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic

// CHECK-LABEL: sw.kernel @the_next_step_is_loaded_before_this_one_is_multiplied
//       CHECK:   scf.for
//       CHECK:     memref.store {{.*}} #gpu.address_space<workgroup>
//       CHECK:     gpu.barrier
//       CHECK:     memref.load {{.*}} : memref<?xf32>
//       CHECK:     scf.for
//       CHECK:       memref.load {{.*}} #gpu.address_space<workgroup>
//       CHECK:       arith.mulf
//       CHECK:     gpu.barrier
func.func @the_next_step_is_loaded_before_this_one_is_multiplied(
    %a: tensor<256x256xf32>, %b: tensor<256x256xf32>, %c: tensor<256x256xf32>)
    -> tensor<256x256xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<256x256xf32>, tensor<256x256xf32>)
      outs(%c : tensor<256x256xf32>) -> tensor<256x256xf32>
  return %r : tensor<256x256xf32>
}

// -----

//   CHECK-LABEL: sw.kernel @a_row_within_a_subgroup_needs_no_barrier
//     CHECK-NOT:   gpu.barrier
// CHECK-COUNT-5:   gpu.shuffle xor
//     CHECK-NOT:   gpu.{{barrier|shuffle}}
//         CHECK:   sw.return
func.func @a_row_within_a_subgroup_needs_no_barrier(%x: tensor<8192x512xf32>, %s: tensor<8192xf32>)
    -> tensor<8192xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<8192x512xf32>) outs(%s : tensor<8192xf32>)
      dimensions = [1]
  return %r : tensor<8192xf32>
}

// -----

// CHECK-LABEL: sw.kernel @a_long_sum_is_cut_into_parts
//       CHECK:   memref.alloc
//       CHECK:   gpu.launch
//       CHECK:   gpu.launch
func.func @a_long_sum_is_cut_into_parts(%x: tensor<10000000xf32>, %s: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<10000000xf32>) outs(%s : tensor<f32>)
      dimensions = [0]
  return %r : tensor<f32>
}
