// RUN: stepwell-opt %s --pass-pipeline='builtin.module(sw.kernel(codegen-bufferize))' \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc

// CHECK-LABEL: @only_the_boundary_gets_buffers
//  CHECK-SAME:   (%arg0: f32, %arg1: memref<4xf32>, %arg2: memref<f32>) {
//       CHECK:   %[[OUT:.+]] = bufferization.to_tensor %arg2 restrict writable
//       CHECK:   linalg.fill ins(%arg0 : f32) outs(%[[OUT]] :
//       CHECK:   %[[DOT:.+]] = linalg.dot
//       CHECK:   materialize_in_destination %[[DOT]] in writable %arg2
//       CHECK:   sw.return{{$}}
sw.kernel @only_the_boundary_gets_buffers(%zero: f32, %x: tensor<4xf32>, %out: tensor<f32>)
    -> tensor<f32> {
  %fill = linalg.fill ins(%zero : f32) outs(%out : tensor<f32>) -> tensor<f32>
  %r = linalg.dot ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%fill : tensor<f32>)
      -> tensor<f32>
  sw.return %r : tensor<f32>
}

#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>

// CHECK-LABEL: @encoding_becomes_a_layout
//  CHECK-SAME:   memref<2x3xf32, #{{.*}}packed
sw.kernel @encoding_becomes_a_layout(%w: tensor<2x3xf32, #packed>, %out: tensor<f32>)
    -> tensor<f32> {
  sw.return %out : tensor<f32>
}
