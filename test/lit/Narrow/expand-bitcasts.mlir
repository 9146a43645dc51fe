// RUN: stepwell-opt %s --narrow-expand-bitcasts --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @dynamic_sizes_are_checked
//       CHECK:   sw.assert {{.+}} "a bitcast cannot give a size of {}"
//       CHECK:   sw.assert {{.+}} "a bitcast keeps the number of bytes
//       CHECK:   sw.bitcast
func.func @dynamic_sizes_are_checked(%a: tensor<?xi8>, %n: index) -> tensor<?xi4> {
  %b = sw.bitcast %a sizes(%n) : tensor<?xi8> to tensor<?xi4>
  return %b : tensor<?xi4>
}

// CHECK-LABEL: @packed_argument_is_unpacked(
//  CHECK-SAME:     %[[A:.+]]: tensor<4x4xui1>) -> tensor<4x4xi8>
//       CHECK:   %[[BYTES:.+]] = sw.bitcast %[[A]] : tensor<4x4xui1> to tensor<2xi8>
//       CHECK:   %[[FLAGS:.+]] = linalg.generic {{.+}} ins(%[[BYTES]] : {{.+}} : tensor<2x8xi1>)
//       CHECK:   %[[SHAPED:.+]] = sw.bitcast %[[FLAGS]] : tensor<2x8xi1> to tensor<4x4xi1>
//       CHECK:   tensor.cast %[[SHAPED]] : tensor<4x4xi1> to tensor<4x4xi1>
func.func @packed_argument_is_unpacked(%a: tensor<4x4xi1, #iree_encoding.packed_storage>)
    -> tensor<4x4xi8> {
  %plain = tensor.cast %a : tensor<4x4xi1, #iree_encoding.packed_storage> to tensor<4x4xi1>
  %b = arith.extui %plain : tensor<4x4xi1> to tensor<4x4xi8>
  return %b : tensor<4x4xi8>
}

// -----

func.func @too_few_bytes(%a: tensor<3xi8>) -> tensor<8xi4> {
  // expected-error @+1 {{'tensor<3xi8>' has 3 and 'tensor<8xi4>' has 4}}
  %b = sw.bitcast %a : tensor<3xi8> to tensor<8xi4>
  return %b : tensor<8xi4>
}
