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

// CHECK-LABEL: @parameter_is_hidden_from_folders
//       CHECK:   sw.constant #sw.parameter<"model", "w"> : tensor<2xf32>
util.global private @w = #flow.parameter.named<"model"::"w"> : tensor<2xf32>
func.func @parameter_is_hidden_from_folders() -> tensor<2xf32> {
  %r = util.global.load @w : tensor<2xf32>
  return %r : tensor<2xf32>
}

// -----

// CHECK-LABEL: @initializers_return_what_they_store
//       CHECK:   sw.constant #sw.initializer_result<0> : tensor<i32>
//       CHECK: @sw.initializer() -> tensor<i32>
//       CHECK:   %[[FIRST:.+]] = arith.constant 3
//       CHECK:   %[[SECOND:.+]] = arith.muli %[[FIRST]], %[[FIRST]]
//       CHECK:   tensor.from_elements %[[SECOND]]
util.global private @g : i32
func.func @first() attributes {sw.initializer} {
  %three = arith.constant 3 : i32
  util.global.store %three, @g : i32
  return
}
func.func @second() attributes {sw.initializer} {
  %old = util.global.load @g : i32
  %new = arith.muli %old, %old : i32
  util.global.store %new, @g : i32
  return
}
func.func @initializers_return_what_they_store() -> i32 {
  %r = util.global.load @g : i32
  return %r : i32
}

// -----

// CHECK-LABEL: @dynamic_global_is_passed_through
//  CHECK-SAME:   tensor<?xf32>) -> tensor<?xf32>
//  CHECK-SAME:   sw.reads = array<i64: 0>, sw.writes = array<i64: 0>
//       CHECK:   %[[NEW:.+]]:2 = scf.while (%{{.+}} = %arg0, %[[CARRIED:.+]] = %{{.+}})
//       CHECK:     scf.condition(%{{.+}}) %{{.+}}, %[[CARRIED]]
//       CHECK:   ^bb0(%{{.+}}: i1, %[[CURRENT:.+]]: tensor<?xf32>):
//       CHECK:     scf.if
//       CHECK:       math.exp %[[CURRENT]]
//       CHECK:     else
//       CHECK:       scf.yield %[[CURRENT]]
//       CHECK:   return %[[NEW]]#1
//       CHECK: @sw.initializer() -> tensor<?xf32>
//       CHECK:   tensor<0xf32>
util.global private mutable @g : tensor<?xf32>
func.func @dynamic_global_is_passed_through(%condition: i1) {
  %r = scf.while (%go = %condition) : (i1) -> i1 {
    scf.condition(%go) %go : i1
  } do {
  ^bb0(%go: i1):
    scf.if %go {
      %old = util.global.load @g : tensor<?xf32>
      %new = math.exp %old : tensor<?xf32>
      util.global.store %new, @g : tensor<?xf32>
    }
    scf.yield %go : i1
  }
  return
}

// -----

util.global private @fixed = 5 : i32
func.func @store_to_immutable(%x: i32) {
  // expected-error @+1 {{@fixed is not mutable, so only an initializer may store to it}}
  util.global.store %x, @fixed : i32
  return
}

// -----

// expected-error @+1 {{must be a literal, a resource or a parameter of type 'tensor<2xi32>'}}
ml_program.global private @outside(#ml_program.extern<tensor<2xi32>>) : tensor<2xi32>
func.func @load_of_extern() {
  %r = ml_program.global_load_const @outside : tensor<2xi32>
  return
}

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
