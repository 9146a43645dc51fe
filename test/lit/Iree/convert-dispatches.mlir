// RUN: stepwell-opt %s --input-convert-dispatches --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

!in = !flow.dispatch.tensor<readonly:tensor<?xf32>>
!both = !flow.dispatch.tensor<readwrite:tensor<2xi8>>
!out = !flow.dispatch.tensor<writeonly:tensor<?xf32>>

// CHECK-LABEL: @bindings_in_order_and_then_constants(
//  CHECK-SAME:     %arg0: tensor<2xi8>, %arg1: tensor<?xf32>, %arg2: i32, %arg3: i32)
//  CHECK-SAME:     -> (tensor<?xf32>, tensor<2xi8>)
//       CHECK:   arith.index_castui %arg3
//       CHECK:   sw.assert {{.*}} "dimension 0 of binding_2 is {}, but the dispatch needs {}"
//       CHECK:   return %arg1, %arg0
func.func @bindings_in_order_and_then_constants() {
  %n = hal.interface.constant.load[1] : index
  %in = hal.interface.binding.subspan set(0) binding(2) type(storage_buffer) : !in{%n}
  %both = hal.interface.binding.subspan set(0) binding(1) type(storage_buffer) : !both
  %out = hal.interface.binding.subspan set(0) binding(0) type(storage_buffer) : !out{%n}
  %x = flow.dispatch.tensor.load %in, offsets = [0], sizes = [%n], strides = [1]
      : !in{%n} -> tensor<?xf32>
  flow.dispatch.tensor.store %x, %out, offsets = [0], sizes = [%n], strides = [1]
      : tensor<?xf32> -> !out{%n}
  return
}

// CHECK-LABEL: @bindings_as_arguments(%arg0: tensor<?xf32>, %arg1: tensor<2xi8>, %arg2: index)
//  CHECK-SAME:     -> tensor<2xi8>
func.func @bindings_as_arguments(%n: index, %raw: !stream.binding, %both: !both) {
  %c0 = arith.constant 0 : index
  %in = stream.binding.subspan %raw[%c0] : !stream.binding -> !in{%n}
  %x = flow.dispatch.tensor.load %both, offsets = [0], sizes = [1], strides = [1] : !both -> tensor<i8>
  return
}

// CHECK-LABEL: @loops_carry_what_they_store
//       CHECK:   %[[LAST:.+]] = scf.while (%[[BEFORE:.+]] = %arg0)
//       CHECK:     scf.condition(%{{.+}}) %[[BEFORE]]
//       CHECK:   ^bb0(%[[AFTER:.+]]: tensor<2xi8>):
//       CHECK:     scf.for {{.*}} iter_args(%[[INNER:.+]] = %[[AFTER]])
//       CHECK:       tensor.insert_slice %{{.+}} into %[[INNER]]
//       CHECK:   return %[[LAST]]
func.func @loops_carry_what_they_store(%both: !both, %again: i1, %x: tensor<i8>) {
  scf.while : () -> () {
    scf.condition(%again)
  } do {
    scf.forall (%i) in (2) {
      flow.dispatch.tensor.store %x, %both, offsets = [%i], sizes = [1], strides = [1]
          : tensor<i8> -> !both
    }
    scf.yield
  }
  return
}

// -----

!encoded = tensor<4xf32, #iree_encoding.encoding<operand_index = 0>>
!data = !flow.dispatch.tensor<readwrite:tensor<4xf32>>

func.func @encoding_in_place(%x: !encoded) {
  %data = hal.interface.binding.subspan layout(<bindings = []>) binding(0) : !data
  // expected-error @+2 {{stores 'tensor<4xf32, #iree_encoding.encoding<operand_index = 0 : index>>' into 'tensor<4xf32>'}}
  // expected-note @unknown {{binding(1) : !flow.dispatch.tensor<writeonly:tensor<4xf32, #iree_enc}}
  flow.dispatch.tensor.store %x, %data, offsets = [0], sizes = [4], strides = [1] : !encoded -> !data
  return
}

// -----

!encoded = tensor<4xf32, #iree_encoding.encoding<operand_index = 0>>
!data = !flow.dispatch.tensor<readonly:tensor<4xf32>>

func.func @load_under_another_encoding(%data: !data) {
  // expected-error @+1 {{the encodings differ: this loads}}
  %x = flow.dispatch.tensor.load %data, offsets = [0], sizes = [4], strides = [1] : !data -> !encoded
  return
}

// -----

!data = !flow.dispatch.tensor<readonly:tensor<f32>>

func.func @store_to_readonly(%data: !data, %x: tensor<f32>) {
  // expected-error @+1 {{stores to a binding that is readonly}}
  flow.dispatch.tensor.store %x, %data, offsets = [], sizes = [], strides = [] : tensor<f32> -> !data
  return
}

// -----

func.func @constant_past_the_layout() {
  // expected-error @+1 {{there is no push constant 2: the layout has 2}}
  %n = hal.interface.constant.load layout(<constants = 2, bindings = []>) ordinal(2) : i32
  return
}

// -----

// expected-error @+1 {{has 4000000001 push constants; the limit is 1024}}
func.func @too_many_constants() {
  %n = hal.interface.constant.load[4000000000] : i32
  return
}

// -----

func.func @bufferized() {
  // expected-error @+1 {{already bufferized}}
  %m = hal.interface.binding.subspan layout(<bindings = []>) binding(0)
      : memref<4xf32, #hal.descriptor_type<storage_buffer>>
  return
}

// -----

func.func @incomplete_encoding() {
  // expected-error @+1 {{needs an operand_index of 0 to 2, three element_types}}
  %m = hal.interface.binding.subspan layout(<bindings = []>) binding(0)
      : !flow.dispatch.tensor<readonly:tensor<4xf32, #iree_encoding.encoding<operand_index = 0>>>
  return
}

// -----

func.func @unknown_layout() {
  // expected-error @+1 {{a binding may be plain or in tiles}}
  %m = hal.interface.binding.subspan layout(<bindings = []>) binding(0)
      : !flow.dispatch.tensor<readonly:tensor<4xf32, #iree_encoding.padding<[4]>>>
  return
}

// -----

func.func @missing_size() {
  // expected-error @+1 {{a value for each dynamic size}}
  %m = hal.interface.binding.subspan layout(<bindings = []>) binding(0)
      : !flow.dispatch.tensor<readonly:tensor<?xf32>>
  return
}

// -----

func.func @subspan_in_a_branch(%c: i1) {
  scf.if %c {
    // expected-error @+1 {{a subspan cannot be under control flow}}
    %m = hal.interface.binding.subspan layout(<bindings = []>) binding(0)
        : !flow.dispatch.tensor<readonly:f32>
  }
  return
}

// -----

!data = !flow.dispatch.tensor<readonly:f32>

func.func @chosen_binding(%c: i1, %x: !data, %y: !data) {
  // expected-error @+1 {{can only be loaded from and stored to}}
  %m = arith.select %c, %x, %y : !data
  return
}
