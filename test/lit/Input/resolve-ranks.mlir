// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-resolve-ranks | FileCheck %s

// CHECK-LABEL: @from_a_cast
//  CHECK-SAME:   -> tensor<?x?xf32>
//       CHECK:   math.exp %{{.+}} : tensor<?x?xf32>
func.func @from_a_cast(%a: tensor<4x8xf32>) -> tensor<*xf32> {
  %u = tensor.cast %a : tensor<4x8xf32> to tensor<*xf32>
  %e = math.exp %u : tensor<*xf32>
  return %e : tensor<*xf32>
}

// -----

// expected-error @+1 {{nothing says what rank this 'tensor<*xf32>' has}}
func.func @from_nothing(%u: tensor<*xf32>) {
  return
}

// -----

func.func @from_two_casts(%a: tensor<4x8xf32>) {
  // expected-error @+1 {{this tensor is used with rank 2 and with rank 1}}
  %u = tensor.cast %a : tensor<4x8xf32> to tensor<*xf32>
  %v = tensor.cast %u : tensor<*xf32> to tensor<32xf32>
  return
}
