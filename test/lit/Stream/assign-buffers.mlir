// RUN: stepwell-opt %s --stream-assign-buffers --cse --stream-elide-copies \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy

!T = tensor<4xf32>

// CHECK-LABEL: @chain_is_computed_in_the_callers_buffer
//   CHECK-NOT:   memref.alloc
//       CHECK:   %[[RESULT:.+]] = sw.result 0
//  CHECK-NEXT:   sw.dispatch @first outs(%[[RESULT]] :
//  CHECK-NEXT:   sw.dispatch @second outs(%[[RESULT]] :
//  CHECK-NEXT:   return %[[RESULT]]
func.func @chain_is_computed_in_the_callers_buffer(%n: index) -> !T {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  %y = sw.dispatch @second outs(%x : !T) operations(%n) -> !T
  return %y : !T
}

// CHECK-LABEL: @argument_is_never_written
//       CHECK:   memref.copy %arg0, %[[OWN:.+]] :
//       CHECK:   sw.dispatch @update outs(%[[OWN]] :
func.func @argument_is_never_written(%t: !T, %n: index) -> !T {
  %r = sw.dispatch @update outs(%t : !T) operations(%n) -> !T
  return %r : !T
}

// CHECK-LABEL: @constant_is_never_written
//       CHECK:   %[[CONSTANT:.+]] = sw.constant
//       CHECK:   memref.copy %[[CONSTANT]], %[[OWN:.+]] :
//       CHECK:   sw.dispatch @update outs(%[[OWN]] :
func.func @constant_is_never_written(%n: index) -> !T {
  %constant = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : !T
  %r = sw.dispatch @update outs(%constant : !T) operations(%n) -> !T
  return %r : !T
}

// CHECK-LABEL: @value_read_later_is_copied
//       CHECK:   sw.dispatch @first outs(%[[OLD:[^ ]+]] :
//       CHECK:   memref.copy %[[OLD]], %[[NEW:.+]] :
//       CHECK:   sw.dispatch @second outs(%[[NEW]] :
//       CHECK:   return %[[OLD]], %[[NEW]]
func.func @value_read_later_is_copied(%n: index) -> (!T, !T) {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  %y = sw.dispatch @second outs(%x : !T) operations(%n) -> !T
  return %x, %y : !T, !T
}

// CHECK-LABEL: @destination_that_is_an_input_under_another_shape_is_copied
//       CHECK:   sw.dispatch @first outs(%[[OLD:[^ ]+]] :
//       CHECK:   memref.copy %[[OLD]], %[[NEW:.+]] :
//       CHECK:   sw.dispatch @second {{.*}} outs(%[[NEW]] :
func.func @destination_that_is_an_input_under_another_shape_is_copied(%n: index) -> !T {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  %square = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : !T into tensor<2x2xf32>
  %y = sw.dispatch @second ins(%square : tensor<2x2xf32>) outs(%x : !T) operations(%n) -> !T
  return %y : !T
}

// CHECK-LABEL: @users_of_one_empty_tensor_get_their_own_memory
//       CHECK:   %[[FIRST:.+]] = sw.result 0
//       CHECK:   sw.dispatch @first outs(%[[FIRST]] :
//       CHECK:   %[[SECOND:.+]] = sw.result 1
//       CHECK:   sw.dispatch @second outs(%[[SECOND]] :
func.func @users_of_one_empty_tensor_get_their_own_memory(%n: index) -> (!T, !T) {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  %y = sw.dispatch @second outs(%empty : !T) operations(%n) -> !T
  return %x, %y : !T, !T
}

// CHECK-LABEL: @reshaped_result_is_not_copied
//       CHECK:   %[[RESULT:.+]] = sw.result 0 : memref<2x2xf32>
//       CHECK:   %[[FLAT:.+]] = sw.view %[[RESULT]] at 0 : memref<2x2xf32> to memref<4xf32>
//       CHECK:   sw.dispatch @first outs(%[[FLAT]] :
func.func @reshaped_result_is_not_copied(%n: index) -> tensor<2x2xf32> {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  %square = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : !T into tensor<2x2xf32>
  return %square : tensor<2x2xf32>
}

// CHECK-LABEL: @returned_argument_is_copied
//       CHECK:   %[[RESULT:.+]] = sw.result 0 sizes
//       CHECK:   memref.copy %arg0, %[[RESULT]]
func.func @returned_argument_is_copied(%t: tensor<?xf32>) -> tensor<?xf32> {
  return %t : tensor<?xf32>
}

// CHECK-LABEL: @value_returned_twice_has_two_buffers
//       CHECK:   %[[FIRST:.+]] = sw.result 0
//       CHECK:   %[[SECOND:.+]] = sw.result 1
//       CHECK:   memref.copy %[[FIRST]], %[[SECOND]]
func.func @value_returned_twice_has_two_buffers(%n: index) -> (!T, !T) {
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first outs(%empty : !T) operations(%n) -> !T
  return %x, %x : !T, !T
}

// CHECK-LABEL: @bitcast_is_a_view
//       CHECK:   %[[BYTES:.+]] = sw.view %arg0 at 0 : memref<4xf32> to memref<16xi8>
//       CHECK:   sw.dispatch @first ins(%[[BYTES]] :
func.func @bitcast_is_a_view(%t: !T, %n: index) -> !T {
  %bytes = sw.bitcast %t : !T to tensor<16xi8>
  %empty = tensor.empty() : !T
  %x = sw.dispatch @first ins(%bytes : tensor<16xi8>) outs(%empty : !T) operations(%n) -> !T
  return %x : !T
}
