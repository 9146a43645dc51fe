// RUN: stepwell-opt %s --input-convert-buffer-accesses --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

!in = memref<?x4xf32, strided<[4, 1], offset: ?>, #hal.descriptor_type<storage_buffer>>
!row = memref<4xf32, strided<[1], offset: ?>, #hal.descriptor_type<storage_buffer>>
!out = memref<4xf32, #hal.descriptor_type<storage_buffer>>

// CHECK-LABEL: @buffers_become_bound_tensors
//  CHECK-NEXT:   %[[IN:[0-9]+]] = {{.*}} binding(0) offset(%arg0) {{.*}}readonly:tensor<?x4xf32>>{%arg0}
//  CHECK-NEXT:   %[[OUT:[0-9]+]] = {{.*}} binding(1) {{.*}}writeonly:tensor<4xf32>>
//  CHECK-NEXT:   %[[ROW:.+]] = flow.dispatch.tensor.load %[[IN]], offsets = [2, 0], sizes = [1, 4]
//  CHECK-NEXT:   flow.dispatch.tensor.store %[[ROW]], %[[OUT]], offsets = [0], sizes = [4]
//  CHECK-NEXT:   return
func.func @buffers_become_bound_tensors(%n: index) {
  %in = hal.interface.binding.subspan layout(<bindings = []>) binding(0) offset(%n) : !in{%n}
  %out = hal.interface.binding.subspan layout(<bindings = []>) binding(1) : !out
  %aligned = memref.assume_alignment %out, 64 : !out
  %row = memref.subview %in[2, 0] [1, 4] [1, 1] : !in to !row
  %x = iree_codegen.load_from_buffer %row : !row -> tensor<4xf32>
  iree_codegen.store_to_buffer %x, %aligned : tensor<4xf32> into !out
  return
}

// -----

!padded = memref<2x4xf32, strided<[8, 1]>>

func.func @rows_with_gaps() {
  %in = hal.interface.binding.subspan layout(<bindings = []>) binding(0) : !padded
  // expected-error @+1 {{must be a dense subspan}}
  %x = iree_codegen.load_from_buffer %in : !padded -> tensor<2x4xf32>
  return
}
