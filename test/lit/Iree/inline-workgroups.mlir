// RUN: stepwell-opt %s --input-inline-workgroups --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

!data = !flow.dispatch.tensor<readwrite:tensor<4xf32>>

// CHECK-LABEL: @tied_result_starts_from_its_argument
//       CHECK:   %[[NEW:.+]] = tensor.insert_slice %arg1 into %arg0[2] [2] [1]
//  CHECK-NEXT:   return %[[NEW]]
func.func @tied_result_starts_from_its_argument(%t: tensor<4xf32>, %u: tensor<2xf32>)
    -> tensor<4xf32> {
  %r = flow.dispatch.workgroups(%t, %u) : (tensor<4xf32>, tensor<2xf32>) -> %t =
      (%data: !data, %update: !flow.dispatch.tensor<readonly:tensor<2xf32>>) {
    %x = flow.dispatch.tensor.load %update, offsets = [0], sizes = [2], strides = [1]
        : !flow.dispatch.tensor<readonly:tensor<2xf32>> -> tensor<2xf32>
    flow.dispatch.tensor.store %x, %data, offsets = [2], sizes = [2], strides = [1]
        : tensor<2xf32> -> !data
    flow.return
  }
  return %r : tensor<4xf32>
}

// -----

!encoded = tensor<4xf32, #iree_encoding.encoding<operand_index = 0>>

func.func @encoded_result_is_not_its_source(%t: tensor<4xf32>) -> !encoded {
  // expected-error @+1 {{the encodings differ}}
  %r = flow.dispatch.workgroups(%t) : (tensor<4xf32>) -> %t as !encoded =
      (%data: !flow.dispatch.tensor<readwrite:tensor<4xf32>>) {
    flow.return
  }
  return %r : !encoded
}
