// RUN: stepwell-opt %s --input-decompose | FileCheck %s

// CHECK-LABEL: @named_op_becomes_generic
//       CHECK:   linalg.generic {{.*}} ["parallel", "parallel", "reduction"]
func.func @named_op_becomes_generic(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @fill_stays
//  CHECK-NEXT:   linalg.fill
func.func @fill_stays(%x: f32, %t: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @splat_becomes_fill
//       CHECK:   %[[EMPTY:.+]] = tensor.empty(%arg1)
//       CHECK:   linalg.fill ins(%arg0 : f32) outs(%[[EMPTY]]
func.func @splat_becomes_fill(%x: f32, %n: index) -> tensor<?xf32> {
  %r = tensor.splat %x[%n] : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @generate_becomes_generic
//       CHECK:   linalg.generic
//       CHECK:     %[[I:.+]] = linalg.index 0
//       CHECK:     linalg.yield %[[I]]
func.func @generate_becomes_generic() -> tensor<4xindex> {
  %r = tensor.generate {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<4xindex>
  return %r : tensor<4xindex>
}

// CHECK-LABEL: @elements_are_inserted_in_row_major_order
//       CHECK:   tensor.insert %arg0 into %{{.+}}[%c0, %c0]
//       CHECK:   tensor.insert %arg1 into %{{.+}}[%c0, %c1]
//       CHECK:   tensor.insert %arg2 into %{{.+}}[%c1, %c0]
func.func @elements_are_inserted_in_row_major_order(%x: f32, %y: f32, %z: f32) -> tensor<2x2xf32> {
  %r = tensor.from_elements %x, %y, %z, %x : tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// CHECK-LABEL: @pad_of_one_value_stays
//       CHECK:   tensor.pad
//  CHECK-NEXT:   ^bb0
//  CHECK-NEXT:     tensor.yield
func.func @pad_of_one_value_stays(%t: tensor<4xf32>) -> tensor<7xf32> {
  %r = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    %x = arith.constant 2.0 : f32
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %r : tensor<7xf32>
}

// CHECK-LABEL: @computed_pad_becomes_generic
//       CHECK:   linalg.generic
//       CHECK:     scf.if
//       CHECK:       tensor.extract %arg0
func.func @computed_pad_becomes_generic(%t: tensor<4xindex>) -> tensor<7xindex> {
  %r = tensor.pad %t low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<4xindex> to tensor<7xindex>
  return %r : tensor<7xindex>
}

// CHECK-LABEL: @concat_inserts_each_piece
//       CHECK:   %[[FIRST:.+]] = tensor.insert_slice %arg0 into %{{.+}}[0] [2] [1]
//       CHECK:   tensor.insert_slice %arg1 into %[[FIRST]][2] [3] [1]
func.func @concat_inserts_each_piece(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<5xf32> {
  %r = tensor.concat dim(0) %x, %y : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// CHECK-LABEL: @softmax_subtracts_the_maximum
//       CHECK:   arith.max
//       CHECK:   arith.subf
//       CHECK:   math.exp
//       CHECK:   arith.divf
//       CHECK:   arith.mulf
func.func @softmax_subtracts_the_maximum(%t: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %r = linalg.softmax dimension(1) ins(%t : tensor<2x8xf32>) outs(%t : tensor<2x8xf32>)
      -> tensor<2x8xf32>
  return %r : tensor<2x8xf32>
}

// CHECK-LABEL: @pack_is_a_reshape_and_a_transpose
//       CHECK:   %[[TILED:.+]] = tensor.expand_shape %arg0
//       CHECK:   linalg.generic {{.*}} ins(%[[TILED]] : tensor<2x4x3xf32>)
func.func @pack_is_a_reshape_and_a_transpose(%t: tensor<8x3xf32>, %out: tensor<2x3x4xf32>)
    -> tensor<2x3x4xf32> {
  %r = linalg.pack %t inner_dims_pos = [0] inner_tiles = [4] into %out
      : tensor<8x3xf32> -> tensor<2x3x4xf32>
  return %r : tensor<2x3x4xf32>
}

// CHECK-LABEL: @unpack_is_a_transpose_and_views
//       CHECK:   linalg.generic
//       CHECK:   tensor.collapse_shape
//       CHECK:   tensor.extract_slice
func.func @unpack_is_a_transpose_and_views(%t: tensor<2x3x4xf32>, %out: tensor<7x3xf32>)
    -> tensor<7x3xf32> {
  %r = linalg.unpack %t inner_dims_pos = [0] inner_tiles = [4] into %out
      : tensor<2x3x4xf32> -> tensor<7x3xf32>
  return %r : tensor<7x3xf32>
}
