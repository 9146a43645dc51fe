// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --stream-verify

// expected-error @+1 {{this module has no target}}
module {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {}
  func.func @tensor_on_the_host() {
    // expected-error @+1 {{'tensor.empty' op still uses tensors after stream}}
    %t = tensor.empty() : tensor<4xf32>
    return
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {
    sw.kernel @k(%in: tensor<4xf32>, %out: tensor<4xf32>) -> tensor<4xf32>
        attributes {schedule = #sw.loop_schedule<reduction_lanes = 8, #sw.nest<op = 0,
            order = [0], tiles = [4], along = 0, lanes = 4, across = -1, rows = 1>>} {
      %r = tensor.insert_slice %in into %out[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
      sw.return %r : tensor<4xf32>
    }
  }
  func.func @destination_is_also_an_input(%m: memref<4xf32>, %n: index) {
    // expected-error @+1 {{writes a buffer that is another of its operands}}
    sw.dispatch @sw.kernels::@k ins(%m : memref<4xf32>) outs(%m : memref<4xf32>) operations(%n)
    return
  }
}
