// RUN: stepwell-opt %s --split-input-file --verify-diagnostics

sw.kernel @returns_too_little(%out: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{does not return the kernel's result types}}
  sw.return
}

// -----

sw.kernel @returns_an_input(%in: tensor<2xf32>, %out: tensor<4xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{must return the types of the kernel's last arguments}}
  sw.return %in : tensor<2xf32>
}

// -----

func.func @dispatch_changes_a_type(%t: tensor<4xf32>, %n: index) {
  // expected-error @+1 {{must have the types of its destinations}}
  %r = sw.dispatch @k outs(%t : tensor<4xf32>) operations(%n) -> tensor<5xf32>
  return
}

// -----

func.func @mma_shape_is_short(%x: vector<4xf32>) {
  // expected-error @+1 {{needs a shape [B, M, N, K]}}
  %r = sw.mma "sse2.f32" [4, 1, 1] %x, %x, %x : vector<4xf32>, vector<4xf32>, vector<4xf32>
  return
}

// -----

func.func @mma_vectors_are_short(%x: vector<4xf32>) {
  // expected-error @+1 {{has vectors whose lengths do not fit its shape}}
  %r = sw.mma "sse2.f32" [4, 1, 1, 2] %x, %x, %x : vector<4xf32>, vector<4xf32>, vector<4xf32>
  return
}

// -----

func.func @constant_of_another_shape() {
  // expected-error @+1 {{cannot hold 'tensor<2xi32>' as 'memref<3xi32>'}}
  %r = sw.constant dense<1> : tensor<2xi32> -> memref<3xi32>
  return
}

// -----

#packed = #sw.packed<shape = [4, 4], wide = [1], depth = [0], tile = 2, group = 1>
func.func @constant_packed_as_another_shape() {
  // expected-error @+1 {{cannot hold 'tensor<2x2xi32>' as}}
  %r = sw.constant dense<1> : tensor<2x2xi32> -> tensor<2x2xi32, #packed>
  return
}

// -----

func.func @view_lacks_a_size(%m: memref<64xi8>) {
  // expected-error @+1 {{needs an operand for each dynamic size}}
  %r = sw.view %m at 0 : memref<64xi8> to memref<?xf32>
  return
}

// -----

func.func @result_has_a_size_too_many(%n: index) {
  // expected-error @+1 {{needs an operand for each dynamic size}}
  %r = sw.result 0 sizes(%n) : memref<4xf32>
  return
}

// -----

func.func @load_of_no_global() {
  // expected-error @+1 {{names @missing, which is not a global}}
  %r = sw.global_load @missing : tensor<i32>
  return
}

// -----

sw.global @g = dense<0> : tensor<2xi32>
func.func @store_of_another_type(%t: tensor<2xf32>) {
  // expected-error @+1 {{uses 'tensor<2xf32>', but @g holds 'tensor<2xi32>'}}
  sw.global_store @g = %t : tensor<2xf32>
  return
}

// -----

sw.global @g = dense<0> : tensor<2xi32>
func.func @buffer_of_another_shape() {
  // expected-error @+1 {{uses 'memref<3xi32>', but @g holds 'tensor<2xi32>'}}
  %r = sw.global_buffer @g : memref<3xi32>
  return
}

// -----

func.func @expectation_of_another_rank(%x: tensor<4xf32>, %y: tensor<2x2xf32>) {
  // expected-error @+1 {{cannot compare 'tensor<4xf32>' with 'tensor<2x2xf32>'}}
  sw.expect %x, %y : tensor<4xf32>, tensor<2x2xf32>
  return
}
