// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --hal-lay-out-data \
// RUN:   | FileCheck %s --implicit-check-not=sw.data --implicit-check-not=sw.uses_globals

// CHECK-LABEL: @equal_constants_are_stored_once
//       CHECK:   sw.view %{{.+}} at 0 : memref<64xi8>
//       CHECK: @other_function
//       CHECK:   sw.view %{{.+}} at 0 : memref<64xi8>
//       CHECK: sw.data at 0 = dense<[1, 2]>
func.func @equal_constants_are_stored_once() {
  %a = sw.constant dense<[1, 2]> : tensor<2xi32> -> memref<2xi32>
  return
}
func.func @other_function() {
  %b = sw.constant dense<[1, 2]> : tensor<2xi32> -> memref<2xi32>
  return
}

// -----

// CHECK-LABEL: @constants_start_on_cache_lines
//       CHECK: sw.data at 0 = dense<1>
//       CHECK: sw.data at 128 = dense<2>
func.func @constants_start_on_cache_lines() {
  %a = sw.constant dense<1> : tensor<65xi8> -> memref<65xi8>
  %b = sw.constant dense<2> : tensor<1xi8> -> memref<1xi8>
  return
}

// -----

// CHECK-LABEL: @each_layout_is_stored_with_its_padding
//       CHECK: sw.data at 0 = dense<1> : tensor<2x3xi32> layout #
//       CHECK: sw.data at 128 = dense<1> : tensor<2x3xi32>{{$}}
#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 16, group = 1>
func.func @each_layout_is_stored_with_its_padding() {
  %a = sw.constant dense<1> : tensor<2x3xi32> -> memref<2x3xi32, #packed>
  %b = sw.constant dense<1> : tensor<2x3xi32> -> memref<2x3xi32>
  return
}

// -----

// CHECK-LABEL: @equal_globals_stay_apart
//  CHECK-SAME:   sw.uses_globals
//       CHECK:   sw.segment global : memref<128xi8>
//       CHECK: sw.data global at 0 = dense<7>
//       CHECK: sw.data global at 64 = dense<7>
sw.global @first = dense<7> : tensor<i32>
sw.global @second = dense<7> : tensor<i32>
func.func @equal_globals_stay_apart() {
  %a = sw.global_buffer @first : memref<i32>
  %b = sw.global_buffer @second : memref<i32>
  return
}

// -----

// CHECK-LABEL: @equal_bytes_are_stored_once
//       CHECK: sw.data at 0 = dense_resource<first>
func.func @equal_bytes_are_stored_once() {
  %a = sw.constant dense_resource<first> : tensor<2xi32> -> memref<2xi32>
  %b = sw.constant dense_resource<second> : tensor<2x1xi32> -> memref<2x1xi32>
  %c = sw.constant dense<[1, 2]> : tensor<2xi32> -> memref<2xi32>
  return
}
{-# dialect_resources: {builtin: {
  first: "0x040000000100000002000000", second: "0x040000000100000002000000"}} #-}

// -----

// CHECK-LABEL: @late_constants_have_segments_of_their_own
//       CHECK:   sw.segment number 2
//       CHECK: sw.data transient in 1 at 0 = #sw.parameter<"", "a">
//       CHECK: sw.data in 2 at 0 = #sw.parameter<"", "b">
//       CHECK: @sw.initializer
func.func @sw.initializer() {
  %a = sw.constant #sw.parameter<"", "a"> : tensor<2xi32> -> memref<2xi32>
  %b = sw.constant #sw.parameter<"", "b"> : tensor<2xi32> -> memref<2xi32>
  return
}
func.func @late_constants_have_segments_of_their_own() {
  %b = sw.constant #sw.parameter<"", "b"> : tensor<2xi32> -> memref<2xi32>
  return
}

// -----

func.func @constant_too_large_to_store() {
  // expected-error @+1 {{this needs 100000000000 bytes, and a module holds at most 68719476736}}
  %a = sw.constant dense<1> : tensor<100000000000xi8> -> memref<100000000000xi8>
  return
}
