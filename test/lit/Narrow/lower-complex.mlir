// RUN: stepwell-opt %s --narrow-lower-complex --narrow-make-signless --split-input-file \
// RUN:   --verify-diagnostics | FileCheck %s

!T = tensor<2xcomplex<f64>>

// CHECK-LABEL: @imaginary_part_is_the_high_half(
//  CHECK-SAME:     %[[Z:.+]]: i64) -> f32 attributes {declared_type = (complex<f32>) -> f32}
//       CHECK:   %[[HIGH:.+]] = arith.shrui %[[Z]], %c32
//       CHECK:   %[[BITS:.+]] = arith.trunci %[[HIGH]] : i64 to i32
//       CHECK:   arith.bitcast %[[BITS]] : i32 to f32
func.func @imaginary_part_is_the_high_half(%z: complex<f32>) -> f32 {
  %y = complex.im %z : complex<f32>
  return %y : f32
}

// CHECK-LABEL: @named_op_keeps_its_meaning
//       CHECK:   linalg.generic {{.+}} : tensor<2xi128>
// CHECK-COUNT-2:   arith.addf {{.+}} : f64
func.func @named_op_keeps_its_meaning(%a: !T, %b: !T) -> !T {
  %c = linalg.add ins(%a, %b : !T, !T) outs(%a : !T) -> !T
  return %c : !T
}

// -----

// expected-error @+1 {{the type 'tensor<2xi128>' is not supported}}
func.func @wide_integers(%a: tensor<2xi128>) {
  return
}

// -----

// expected-error @+1 {{pass a scalar complex<f64> as a tensor<complex<f64>>}}
func.func @wide_scalar(%a: complex<f64>) {
  return
}
