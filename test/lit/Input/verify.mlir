// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-verify

func.func @scalar_control_flow_is_accepted(%taken: i1, %t: tensor<f32>, %x: f32) -> f32 {
  %r = scf.if %taken -> f32 {
    %element = tensor.extract %t[] : tensor<f32>
    scf.yield %element : f32
  } else {
    scf.yield %x : f32
  }
  return %r : f32
}

// -----

// expected-error @+1 {{compiles programs on ranked tensors, but this uses 'memref<4xf32>'}}
func.func @buffer(%m: memref<4xf32>) {
  return
}

// -----

// expected-error @+1 {{compiles programs on ranked tensors, but this uses 'tensor<*xf32>'}}
func.func @unknown_rank(%t: tensor<*xf32>) {
  return
}

// -----

// expected-error @+1 {{the encoding of 'tensor<4xf32, "sparse">' is not supported}}
func.func @encoding(%t: tensor<4xf32, "sparse">) {
  return
}

// -----

// expected-error @+1 {{the size of 'tensor<4294967296x4294967296xf32>' overflows}}
func.func @too_many_bytes(%t: tensor<4294967296x4294967296xf32>) {
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @+1 {{a constant must be `dense` or `dense_resource`}}
  %r = arith.constant sparse<[[0]], [1]> : tensor<4xi32>
  return
}

// -----

func.func @elided_constant() {
  // expected-error @+1 {{the file has no data for the resource '__elided__'}}
  %r = arith.constant dense_resource<__elided__> : tensor<4xi32>
  return
}

// -----

func.func @short_resource() {
  // expected-error @+1 {{the resource 'short' has 4 bytes, but 'tensor<4xi32>' needs 16}}
  %r = arith.constant dense_resource<short> : tensor<4xi32>
  return
}
{-# dialect_resources: {builtin: {short: "0x0400000001000000"}} #-}

// -----

// expected-error @+1 {{after input, a function has one block}}
func.func @several_blocks() {
  cf.br ^next
^next:
  return
}

// -----

// expected-error @+1 {{'arith.constant' must be inside a `func.func`}}
%stray = arith.constant 1 : i32

// -----

func.func @tensor_under_a_branch_is_accepted(%taken: i1) {
  scf.if %taken {
    %r = tensor.empty() : tensor<4xf32>
  }
  return
}

// -----

func.func @tensor_in_a_body(%t: tensor<f32>) {
  %r = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []}
      outs(%t : tensor<f32>) {
  ^bb0(%out: f32):
    // expected-error @+1 {{the body of an op that computes elements cannot make tensors}}
    %inner = tensor.empty() : tensor<4xf32>
    linalg.yield %out : f32
  } -> tensor<f32>
  return
}

// -----

func.func @op_of_another_dialect(%t: tensor<4xf32>) {
  // expected-error @+1 {{'tosa.abs' is not supported on tensors; export the program as linalg on tensors}}
  %r = tosa.abs %t : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

// expected-error @+1 {{the program has no public function}}
module {}

// -----

func.func @tensor_op_with_no_lowering(%t: tensor<4xf32>, %at: tensor<2x1xindex>) {
  // expected-error @+1 {{'tensor.gather' is not supported}}
  %r = tensor.gather %t[%at] gather_dims([0]) : (tensor<4xf32>, tensor<2x1xindex>) -> tensor<2xf32>
  return
}
