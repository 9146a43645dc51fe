// RUN: stepwell-opt %s --pass-pipeline='builtin.module(sw.kernel(codegen-bufferize))' \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc --implicit-check-not=linalg.

// CHECK-LABEL: @destination_is_written_in_place
//  CHECK-SAME:   (%arg0: f32, %arg1: memref<4xf32>, %arg2: memref<f32>) {
//       CHECK:   linalg.fill ins(%arg0 : f32) outs(%arg2 :
//       CHECK:   linalg.dot ins(%arg1, %arg1 : {{.*}} outs(%arg2 :
//       CHECK:   sw.return{{$}}
sw.kernel @destination_is_written_in_place(%zero: f32, %x: tensor<4xf32>, %out: tensor<f32>)
    -> tensor<f32> {
  %fill = linalg.fill ins(%zero : f32) outs(%out : tensor<f32>) -> tensor<f32>
  %r = linalg.dot ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%fill : tensor<f32>)
      -> tensor<f32>
  sw.return %r : tensor<f32>
}

// CHECK-LABEL: @insertion_copies_only_its_slice
//       CHECK:   %[[SLICE:.+]] = memref.subview %arg1[2] [4] [1]
//       CHECK:   linalg.generic {{.*}} ins(%arg0 : {{.*}} outs(%[[SLICE]] :
//       CHECK:     linalg.yield
sw.kernel @insertion_copies_only_its_slice(%x: tensor<4xf32>, %out: tensor<8xf32>)
    -> tensor<8xf32> {
  %r = tensor.insert_slice %x into %out[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  sw.return %r : tensor<8xf32>
}

#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>

// CHECK-LABEL: @encoding_becomes_a_layout
//  CHECK-SAME:   memref<2x3xf32, #{{.*}}packed
sw.kernel @encoding_becomes_a_layout(%w: tensor<2x3xf32, #packed>, %out: tensor<f32>)
    -> tensor<f32> {
  sw.return %out : tensor<f32>
}
