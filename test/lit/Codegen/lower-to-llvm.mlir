// RUN: stepwell-opt %s --codegen-lower-to-llvm | FileCheck %s

// CHECK-LABEL: @failure_returns_early
//       CHECK:   %[[FAILED:.+]] = llvm.icmp "ne" %arg0
//       CHECK:   llvm.cond_br %[[FAILED]] {{.*}}, ^[[LEAVE:bb[0-9]+]], ^
//       CHECK: ^[[LEAVE]]:
//  CHECK-NEXT:   llvm.return %arg0
llvm.func @failure_returns_early(%status: i32, %taken: i1, %ok: i32) -> i32 {
  scf.if %taken {
    sw.propagate %status
  }
  llvm.return %ok : i32
}

// CHECK-LABEL: @math_with_no_intrinsic_calls_libm_in_f64
//       CHECK:   %[[WIDE:.+]] = llvm.fpext %arg0 : f16 to f64
//       CHECK:   %[[ERF:.+]] = llvm.call @erf(%[[WIDE]])
//       CHECK:   llvm.fptrunc %[[ERF]] : f64 to f16
llvm.func @math_with_no_intrinsic_calls_libm_in_f64(%x: f16) -> f16 {
  %r = math.erf %x : f16
  llvm.return %r : f16
}

// CHECK-LABEL: @integer_power_needs_no_library
//   CHECK-NOT:   llvm.call
//       CHECK:   llvm.mul %arg0, %arg0
//   CHECK-NOT:   llvm.call
llvm.func @integer_power_needs_no_library(%x: i8, %y: i8) -> i8 {
  %r = math.ipowi %x, %y : i8
  llvm.return %r : i8
}
