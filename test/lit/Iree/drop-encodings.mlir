// RUN: stepwell-opt %s --input-drop-encodings | FileCheck %s

!encoded = tensor<2xf32, #iree_encoding.encoding<operand_index = 0, iteration_sizes = [?, 4]>>
!bits = tensor<8xi1, #iree_encoding.packed_storage>

// CHECK-LABEL: @only_packed_storage_stays(
//  CHECK-SAME:     tensor<8xi1, #iree_encoding.packed_storage>, %arg1: tensor<2xf32>) -> tensor<2xf32>
//  CHECK-NEXT:   arith.constant dense<[1.0{{.*}}]> : tensor<2xf32>
func.func @only_packed_storage_stays(%b: !bits, %p: tensor<2xf32, #iree_encoding.padding<[8]>>)
    -> !encoded {
  %r = arith.constant dense<[1.0, 2.0]> : !encoded
  return %r : !encoded
}
