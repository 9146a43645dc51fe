// RUN: stepwell-opt %s --input-insert-checks --cse | FileCheck %s

// CHECK-LABEL: @static_shapes_need_no_check
//   CHECK-NOT:   sw.assert
//       CHECK:   return
func.func @static_shapes_need_no_check(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @sizes_of_one_loop_must_agree
//   CHECK-DAG:   %[[X:.+]] = tensor.dim %arg0, %c1
//   CHECK-DAG:   %[[Y:.+]] = tensor.dim %arg1, %c0
//       CHECK:   %[[SAME:.+]] = arith.cmpi eq, %[[X]], %[[Y]]
//       CHECK:   sw.assert %[[SAME]], "linalg.matmul: sizes disagree:
//  CHECK-SAME:     dimension 1 of operand 0 (tensor<4x?xf32>) is {},
//  CHECK-SAME:     but dimension 0 of operand 1 (tensor<?x4xf32>) is {}"(%[[X]], %[[Y]])
//  CHECK-NEXT:   linalg.matmul
func.func @sizes_of_one_loop_must_agree(%a: tensor<4x?xf32>, %b: tensor<?x4xf32>,
                                        %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x4xf32>) outs(%c : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @window_must_stay_inside
//       CHECK:   sw.assert {{.*}} is {}, but its indices run from {} to {}"(%{{.+}}, %c0, %c9)
func.func @window_must_stay_inside(%x: tensor<?xf32>, %w: tensor<3xf32>, %y: tensor<8xf32>)
    -> tensor<8xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<3xf32>) outs(%y : tensor<8xf32>)
      -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @new_size_cannot_be_negative
//       CHECK:   sw.assert {{.*}} a size cannot be negative, but one is {}"(%arg0)
func.func @new_size_cannot_be_negative(%n: index) -> tensor<?xf32> {
  %r = tensor.empty(%n) : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @cast_must_be_true
//       CHECK:   sw.assert {{.*}} is {}, but tensor<4xf32> needs {}"(%{{.+}}, %c4)
func.func @cast_must_be_true(%t: tensor<?xf32>) -> tensor<4xf32> {
  %r = tensor.cast %t : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @expansion_must_keep_the_count
//       CHECK:   sw.assert {{.*}} the size {} * {} overflows"
//       CHECK:   sw.assert {{.*}} is {}, but the sizes that it expands to multiply to {}"
func.func @expansion_must_keep_the_count(%t: tensor<?xf32>, %n: index) -> tensor<?x4xf32> {
  %r = tensor.expand_shape %t [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: @pieces_must_fill_the_result
//       CHECK:   sw.assert {{.*}} the result comes to {}, but its type is tensor<8xf32>"
func.func @pieces_must_fill_the_result(%t: tensor<?xf32>) -> tensor<8xf32> {
  %r = tensor.concat dim(0) %t, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @padding_cannot_be_negative
//       CHECK:   sw.assert {{.*}} padding of {} and {} is negative or too large"(%arg1, %c1)
func.func @padding_cannot_be_negative(%t: tensor<4xf32>, %n: index, %x: f32) -> tensor<?xf32> {
  %r = tensor.pad %t low[%n] high[1] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @tiles_must_cover_the_source
//       CHECK:   sw.assert {{.*}} a size of {} must be a multiple of its tile
//       CHECK:   sw.assert {{.*}} is {}, but there are {} tiles"
func.func @tiles_must_cover_the_source(%t: tensor<?xf32>, %out: tensor<?x4xf32>)
    -> tensor<?x4xf32> {
  %r = linalg.pack %t inner_dims_pos = [0] inner_tiles = [4] into %out
      : tensor<?xf32> -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: @index_must_be_inside
//       CHECK:   sw.assert {{.*}} index {} is outside dimension 0 {{.*}}"(%arg1, %c4)
//  CHECK-NEXT:   tensor.extract
func.func @index_must_be_inside(%t: tensor<4xf32>, %i: index) -> f32 {
  %r = tensor.extract %t[%i] : tensor<4xf32>
  return %r : f32
}

// CHECK-LABEL: @slice_must_be_inside
//       CHECK:   sw.assert {{.*}} {} elements from offset {} with stride {} are not inside
//  CHECK-SAME:     (%c2, %arg1, %c3, %c8)
func.func @slice_must_be_inside(%t: tensor<8xf32>, %i: index) -> tensor<2xf32> {
  %r = tensor.extract_slice %t[%i] [2] [3] : tensor<8xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @inserted_tensor_must_fit_its_slice
//       CHECK:   sw.assert {{.*}} is {}, but the slice has {}"(%{{.+}}, %arg2)
func.func @inserted_tensor_must_fit_its_slice(%x: tensor<?xf32>, %t: tensor<8xf32>, %n: index)
    -> tensor<8xf32> {
  %r = tensor.insert_slice %x into %t[0] [%n] [1] : tensor<?xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @divisor_cannot_be_zero
//       CHECK:   sw.assert %{{.+}}, "arith.divui: division by zero"
//  CHECK-NEXT:   arith.divui %arg0, %arg1
func.func @divisor_cannot_be_zero(%x: i32, %y: i32) -> i32 {
  %r = arith.divui %x, %y : i32
  return %r : i32
}

// CHECK-LABEL: @signed_overflow_divides_by_one
//       CHECK:   %[[DIVISOR:.+]] = arith.select %{{.+}}, %c1_i32, %arg1
//       CHECK:   arith.divsi %arg0, %[[DIVISOR]]
func.func @signed_overflow_divides_by_one(%x: i32, %y: i32) -> i32 {
  %r = arith.divsi %x, %y : i32
  return %r : i32
}

// CHECK-LABEL: @positive_constant_divisor_needs_no_check
//   CHECK-NOT:   sw.assert
func.func @positive_constant_divisor_needs_no_check(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %r = arith.divsi %x, %three : i32
  return %r : i32
}

// CHECK-LABEL: @dimension_must_exist
//       CHECK:   sw.assert {{.*}} there is no dimension {} in a tensor of rank {}"(%arg1, %c2)
func.func @dimension_must_exist(%t: tensor<?x?xf32>, %i: index) -> index {
  %r = tensor.dim %t, %i : tensor<?x?xf32>
  return %r : index
}

// CHECK-LABEL: @step_must_be_positive
//       CHECK:   sw.assert {{.*}} the step must be positive, but is {}"(%arg1)
func.func @step_must_be_positive(%n: index, %step: index) {
  scf.for %i = %n to %n step %step {}
  return
}
