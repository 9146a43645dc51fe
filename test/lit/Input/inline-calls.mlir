// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-inline-calls \
// RUN:   | FileCheck %s --implicit-check-not=call --implicit-check-not=private

// CHECK-LABEL: @chain_is_flattened
//  CHECK-NEXT:   %[[SQUARE:.+]] = arith.muli %arg0, %arg0
//  CHECK-NEXT:   return %[[SQUARE]]
func.func @chain_is_flattened(%x: i32) -> i32 {
  %r = call @middle(%x) : (i32) -> i32
  return %r : i32
}
func.func private @middle(%x: i32) -> i32 {
  %r = call @square(%x) : (i32) -> i32
  return %r : i32
}
func.func private @square(%x: i32) -> i32 attributes {no_inline} {
  %r = arith.muli %x, %x : i32
  return %r : i32
}

// -----

// CHECK: func.func @public_function_stays
// CHECK: func.func @user
func.func @public_function_stays() {
  return
}
func.func @user() {
  call @public_function_stays() : () -> ()
  return
}

// -----

// expected-error @+1 {{@forever is recursive}}
func.func @forever() {
  call @forever() : () -> ()
  return
}

// -----

func.func private @outside()
func.func @user() {
  // expected-error @+1 {{@outside has no body}}
  call @outside() : () -> ()
  return
}
