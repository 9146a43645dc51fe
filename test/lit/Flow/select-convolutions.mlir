// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s

// CHECK-LABEL: sw.kernel @pixels_are_rows_and_the_pad_is_fused
//  CHECK-SAME:   #sw.matmul_schedule<m = [0, 1, 2], n = [3], k = [4, 5, 6], swapped = false,
//       CHECK:   tensor.pad
//   CHECK-NOT: sw.kernel @
func.func @pixels_are_rows_and_the_pad_is_fused(%x: tensor<2x14x14x16xf32>,
    %w: tensor<3x3x16x32xf32>, %y: tensor<2x14x14x32xf32>) -> tensor<2x14x14x32xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<2x14x14x16xf32> to tensor<2x16x16x16xf32>
  %r = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<2x16x16x16xf32>, tensor<3x3x16x32xf32>)
      outs(%y : tensor<2x14x14x32xf32>) -> tensor<2x14x14x32xf32>
  return %r : tensor<2x14x14x32xf32>
}

// -----

// CHECK-LABEL: sw.kernel @a_dynamic_batch_may_be_one
//  CHECK-SAME:   #sw.matmul_schedule<m = [0, 1, 2], n = [3],
func.func @a_dynamic_batch_may_be_one(%x: tensor<?x14x14x64xf32>, %w: tensor<1x1x64x32xf32>,
                                      %y: tensor<?x7x7x32xf32>) -> tensor<?x7x7x32xf32> {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%x, %w : tensor<?x14x14x64xf32>, tensor<1x1x64x32xf32>)
      outs(%y : tensor<?x7x7x32xf32>) -> tensor<?x7x7x32xf32>
  return %r : tensor<?x7x7x32xf32>
}

// -----

// CHECK-LABEL: sw.kernel @pixels_are_columns
//  CHECK-SAME:   #sw.matmul_schedule<m = [1], n = [2, 3], k = [4, 5, 6], swapped = true,
func.func @pixels_are_columns(%x: tensor<2x16x16x16xf32>, %w: tensor<32x16x3x3xf32>,
                              %y: tensor<2x32x14x14xf32>) -> tensor<2x32x14x14xf32> {
  %r = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<2x16x16x16xf32>, tensor<32x16x3x3xf32>)
      outs(%y : tensor<2x32x14x14xf32>) -> tensor<2x32x14x14xf32>
  return %r : tensor<2x32x14x14xf32>
}

// -----

// CHECK-LABEL: sw.kernel @depthwise_is_no_matmul
//   CHECK-NOT:   #sw.matmul_schedule
func.func @depthwise_is_no_matmul(%x: tensor<2x16x16x16xf32>, %w: tensor<3x3x16xf32>,
                                  %y: tensor<2x14x14x16xf32>) -> tensor<2x14x14x16xf32> {
  %r = linalg.depthwise_conv_2d_nhwc_hwc ins(%x, %w : tensor<2x16x16x16xf32>, tensor<3x3x16xf32>)
      outs(%y : tensor<2x14x14x16xf32>) -> tensor<2x14x14x16xf32>
  return %r : tensor<2x14x14x16xf32>
}

// -----

// CHECK-LABEL: sw.kernel @tiles_are_flattened
//  CHECK-SAME:   #sw.matmul_schedule<m = [{{[0-9], [0-9]}}], n = [{{[0-9], [0-9]}}],
func.func @tiles_are_flattened(%a: tensor<9x64x8x1xf32>, %c: tensor<9x9x8x8xf32>)
    -> tensor<9x9x8x8xf32> {
  %r = linalg.mmt4d ins(%a, %a : tensor<9x64x8x1xf32>, tensor<9x64x8x1xf32>)
      outs(%c : tensor<9x9x8x8xf32>) -> tensor<9x9x8x8xf32>
  return %r : tensor<9x9x8x8xf32>
}
