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

// expected-error @+1 {{branches between blocks are not supported}}
func.func @several_blocks() {
  cf.br ^next
^next:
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

func.func @directed_rounding(%x: f32) {
  // expected-error @+1 {{the only rounding mode that is supported is to_nearest_even}}
  %r = arith.truncf %x upward : f32 to f16
  return
}

// -----

func.func @scaling_conversion(%x: f16) {
  // expected-error @+1 {{scaling conversions are not supported}}
  %r = arith.scaling_extf %x, %x : f16, f16 to f32
  return
}

// -----

func.func @power_of_an_index(%x: index) {
  // expected-error @+1 {{this op is not supported on index; cast to i64 first}}
  %r = math.ipowi %x, %x : index
  return
}
