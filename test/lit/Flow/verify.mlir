// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --flow-verify

// expected-error @+1 {{this module has no target}}
module {}

// -----

#target = #sw.target<name = "cpu", architecture = "x86_64", chip = "x86-64", features = "dotprod">
// expected-error @+1 {{unknown architecture or feature in #sw.target}}
module attributes {sw.target = #target} {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
// expected-error @+1 {{this variant has no module @sw.kernels}}
module attributes {sw.target = #sse2} {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {}
  func.func @dispatch_of_no_kernel(%t: tensor<4xf32>, %n: index) {
    // expected-error @+1 {{names @sw.kernels::@missing, which is no kernel}}
    %r = sw.dispatch @sw.kernels::@missing outs(%t : tensor<4xf32>) operations(%n) -> tensor<4xf32>
    return
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {
    sw.kernel @k(%out: tensor<8xf32>) -> tensor<8xf32> {
      sw.return %out : tensor<8xf32>
    }
  }
  func.func @dispatch_of_another_shape(%t: tensor<4xf32>, %n: index) {
    // expected-error @+1 {{does not fit its kernel, '(tensor<8xf32>) -> tensor<8xf32>'}}
    %r = sw.dispatch @sw.kernels::@k outs(%t : tensor<4xf32>) operations(%n) -> tensor<4xf32>
    return
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {
    // expected-error @+1 {{has no schedule that fits its computation}}
    sw.kernel @no_schedule(%x: f32, %out: tensor<4xf32>) -> tensor<4xf32> {
      %r = linalg.fill ins(%x : f32) outs(%out : tensor<4xf32>) -> tensor<4xf32>
      sw.return %r : tensor<4xf32>
    }
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {
    // expected-error @+1 {{has no schedule that fits its computation}}
    sw.kernel @nest_over_a_missing_dimension(%x: tensor<8xf32>, %out: tensor<f32>) -> tensor<f32>
        attributes {schedule = #sw.loop_schedule<reduction_lanes = 8, #sw.nest<op = 0,
            order = [0], tiles = [4], along = 0, lanes = 4, across = -1, rows = 1>>} {
      %zero = arith.constant 0.0 : f32
      %r = linalg.fill ins(%zero : f32) outs(%out : tensor<f32>) -> tensor<f32>
      sw.return %r : tensor<f32>
    }
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {}
  func.func @computation_on_the_host(%x: f32, %t: tensor<4xf32>) {
    // expected-error @+1 {{'linalg.fill' op must be in a kernel after flow}}
    %r = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
    return
  }
}
