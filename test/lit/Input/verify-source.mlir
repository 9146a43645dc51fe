// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-verify-source

module {
  // expected-error @+1 {{a file holds one module, with its functions directly inside}}
  module @nested {}
}

// -----

// expected-error @+1 {{a function's name cannot start with 'sw.' or hold a NUL}}
func.func @sw.kernels() {
  return
}

// -----

// expected-error @+1 {{compiles programs on ranked tensors, but this uses 'memref<4xf32>'}}
func.func @buffer(%m: memref<4xf32>) {
  return
}

// -----

func.func @function_as_a_value() {
  // expected-error @+1 {{indirect calls are not supported}}
  %f = func.constant @function_as_a_value : () -> ()
  return
}

// -----

func.func @map_divides_by_a_negative_number(%t: tensor<?xf32>) {
  // expected-error @+1 {{an indexing map may only divide by a positive constant}}
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv -2)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]}
      ins(%t : tensor<?xf32>) outs(%t : tensor<?xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<?xf32>
  return
}

// -----

func.func @softmax_of_integers(%t: tensor<4xi32>) {
  // expected-error @+1 {{softmax takes and gives floats of one type}}
  %r = linalg.softmax dimension(0) ins(%t : tensor<4xi32>) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @winograd_of_unknown_size(%f: tensor<?x3x3x5xf32>, %out: tensor<4x4x5x?xf32>) {
  // expected-error @+1 {{a Winograd transform takes floats, in tensors of static shape}}
  %r = linalg.winograd_filter_transform fmr(F_2_3) ins(%f : tensor<?x3x3x5xf32>)
      outs(%out : tensor<4x4x5x?xf32>) -> tensor<4x4x5x?xf32>
  return
}
