// RUN: stepwell-opt %s --stream-assign-buffers --cse --stream-hoist-scalars --stream-elide-copies \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy

!T = tensor<4xf32>
sw.global @state = dense<0.0> : !T

// CHECK-LABEL: @loaded_global_survives_a_store
//       CHECK:   %[[STATE:.+]] = sw.global_buffer @state
//       CHECK:   memref.copy %[[STATE]], %[[OLD:.+]] :
//       CHECK:   memref.copy %arg0, %[[STATE]]
//       CHECK:   return %[[OLD]]
func.func @loaded_global_survives_a_store(%t: !T) -> !T {
  %old = sw.global_load @state : !T
  sw.global_store @state = %t : !T
  return %old : !T
}

// CHECK-LABEL: @cache_is_updated_in_place_after_the_checks
//       CHECK:   sw.assert
//       CHECK:   %[[STATE:.+]] = sw.global_buffer @state
//       CHECK:   sw.dispatch @insert outs(%[[STATE]] :
//       CHECK:   sw.dispatch @attend ins(%[[STATE]] :
func.func @cache_is_updated_in_place_after_the_checks(%n: index, %ok: i1) -> !T {
  %old = sw.global_load @state : !T
  %new = sw.dispatch @insert outs(%old : !T) operations(%n) -> !T
  sw.assert %ok, "wrong"
  %empty = tensor.empty() : !T
  %r = sw.dispatch @attend ins(%new : !T) outs(%empty : !T) operations(%n) -> !T
  sw.global_store @state = %new : !T
  return %r : !T
}

// CHECK-LABEL: @update_that_may_not_be_stored_is_made_aside
//       CHECK:   memref.copy %[[STATE:.+]], %[[OWN:.+]] :
//       CHECK:   scf.if
//       CHECK:     memref.copy %[[OWN]], %[[STATE]]
func.func @update_that_may_not_be_stored_is_made_aside(%n: index, %c: i1) {
  %old = sw.global_load @state : !T
  %new = sw.dispatch @insert outs(%old : !T) operations(%n) -> !T
  scf.if %c {
    sw.global_store @state = %new : !T
  }
  return
}

// CHECK-LABEL: @new_value_is_stored_whole
//       CHECK:   sw.dispatch @next ins(%[[STATE:[^ ]+]] : {{.*}} outs(%[[OWN:[^ ]+]] :
//  CHECK-NEXT:   memref.copy %[[OWN]], %[[STATE]]
func.func @new_value_is_stored_whole(%n: index) {
  %old = sw.global_load @state : !T
  %empty = tensor.empty() : !T
  %new = sw.dispatch @next ins(%old : !T) outs(%empty : !T) operations(%n) -> !T
  sw.global_store @state = %new : !T
  return
}

// CHECK-LABEL: @result_is_not_placed_before_its_shape_is_checked
//       CHECK:   sw.assert
//       CHECK:   sw.result 0
//       CHECK:   memref.copy
func.func @result_is_not_placed_before_its_shape_is_checked(%n: index, %i: index) -> tensor<4xi1> {
  %empty = tensor.empty(%n) : tensor<?xi1>
  %x = sw.dispatch @first outs(%empty : tensor<?xi1>) operations(%n) -> tensor<?xi1>
  %ok = tensor.extract %x[%i] : tensor<?xi1>
  sw.assert %ok, "wrong"
  %r = tensor.cast %x : tensor<?xi1> to tensor<4xi1>
  return %r : tensor<4xi1>
}
