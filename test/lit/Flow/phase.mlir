// RUN: stepwell-opt %s --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s --implicit-check-not=tensor.empty --implicit-check-not=sw.dispatch

// CHECK-LABEL: func.func @broadcast_weights_are_never_materialised
//       CHECK:   sw.dispatch {{.*}} ins(%arg0, %arg1 : tensor<?x8x32xf32>, tensor<32x16xf16>)
func.func @broadcast_weights_are_never_materialised(%x: tensor<?x8x32xf32>, %w: tensor<32x16xf16>,
                                                    %c: tensor<?x8x16xf32>) -> tensor<?x8x16xf32> {
  %zero = arith.constant 0 : index
  %batches = tensor.dim %x, %zero : tensor<?x8x32xf32>
  %empty = tensor.empty(%batches) : tensor<?x32x16xf16>
  %copies = linalg.broadcast ins(%w : tensor<32x16xf16>) outs(%empty : tensor<?x32x16xf16>)
      dimensions = [0]
  %r = linalg.batch_matmul ins(%x, %copies : tensor<?x8x32xf32>, tensor<?x32x16xf16>)
      outs(%c : tensor<?x8x16xf32>) -> tensor<?x8x16xf32>
  return %r : tensor<?x8x16xf32>
}
