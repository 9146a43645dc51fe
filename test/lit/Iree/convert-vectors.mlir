// RUN: stepwell-opt %s --input-convert-vectors --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: @transfers_are_slices
//       CHECK:   %[[PART:.+]] = tensor.extract_slice %arg1[%arg2] [4] [1]
//       CHECK:   %[[NEW:.+]] = arith.negf %[[PART]] : tensor<4xf32>
//       CHECK:   tensor.insert_slice %[[NEW]] into %arg1[%arg2] [4] [1]
func.func @transfers_are_slices(%b: !stream.binding, %t: tensor<8xf32>, %i: index, %pad: f32) {
  %v = vector.transfer_read %t[%i], %pad {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  %n = arith.negf %v : vector<4xf32>
  %r = vector.transfer_write %n, %t[%i] {in_bounds = [true]} : vector<4xf32>, tensor<8xf32>
  return
}

// CHECK-LABEL: @other_functions_stay
//  CHECK-NEXT:   vector.broadcast
func.func @other_functions_stay(%x: f32) {
  %v = vector.broadcast %x : f32 to vector<4xf32>
  return
}

// -----

func.func @masks_are_refused(%b: !stream.binding, %n: index) {
  // expected-error @+1 {{take the dispatch from a dump before vectorization}}
  %mask = vector.create_mask %n : vector<4xi1>
  return
}
