// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-convert-globals \
// RUN:   | FileCheck %s --implicit-check-not=util. --implicit-check-not=ml_program.

//   CHECK-NOT: sw.global
// CHECK-LABEL: @global_never_stored_is_a_constant
//       CHECK:   %[[VALUE:.+]] = arith.constant dense<[1, 2]>
//       CHECK:   return %[[VALUE]]
util.global private mutable @weights = dense<[1, 2]> : tensor<2xi32>
func.func @global_never_stored_is_a_constant() -> tensor<2xi32> {
  %r = util.global.load @weights : tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----

// CHECK-LABEL: @exported_weights_are_a_constant
//       CHECK:   arith.constant dense<[3, 4]>
ml_program.global private @weights(dense<[3, 4]> : tensor<2xi32>) : tensor<2xi32>
func.func @exported_weights_are_a_constant() -> tensor<2xi32> {
  %r = ml_program.global_load_const @weights : tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----

// CHECK: sw.global @state = dense<0> : tensor<2xi32>
// CHECK: @stored_global_starts_as_zeros
// CHECK:   sw.global_store @state = %arg0
util.global private mutable @state : tensor<2xi32>
func.func @stored_global_starts_as_zeros(%t: tensor<2xi32>) {
  util.global.store %t, @state : tensor<2xi32>
  return
}

// -----

// CHECK: sw.global @count = dense<5> : tensor<i32>
// CHECK: @scalar_is_held_in_a_tensor
// CHECK:   %[[HELD:.+]] = sw.global_load @count
// CHECK:   %[[SCALAR:.+]] = tensor.extract %[[HELD]][]
// CHECK:   %[[NEXT:.+]] = tensor.from_elements %[[SCALAR]]
// CHECK:   sw.global_store @count = %[[NEXT]]
util.global private mutable @count = 5 : i32
func.func @scalar_is_held_in_a_tensor() {
  %count = util.global.load @count : i32
  util.global.store %count, @count : i32
  return
}

// -----

// expected-error @+1 {{a number or a tensor of static shape, but this is 'tensor<?xf32>'}}
util.global private mutable @dynamic : tensor<?xf32>

// -----

// expected-error @+1 {{must be a literal or a resource of type 'tensor<2xi32>'}}
ml_program.global private @outside(#ml_program.extern<tensor<2xi32>>) : tensor<2xi32>

// -----

func.func @load_of_no_global() {
  // expected-error @+1 {{there is no global named @missing}}
  %r = util.global.load @missing : i32
  return
}

// -----

util.global private @count = 5 : i32
func.func @load_of_another_type() {
  // expected-error @+1 {{this uses 'f32', but @count holds 'i32'}}
  %r = util.global.load @count : f32
  return
}
