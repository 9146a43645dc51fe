// The byte offsets from %arg0 are those of `HostTable` in runtime/Abi.h, and lists are of `Opcode`s.

// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --hal-lower-host | FileCheck %s

module @sw.kernels {
  llvm.func @first() {
    llvm.return
  }
  llvm.func @workgroup() attributes {sym_visibility = "private"} {
    llvm.return
  }
  llvm.func @second() {
    llvm.return
  }
}

// CHECK-LABEL: llvm.func internal @host.0
//  CHECK-SAME:   (%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i32
//  CHECK-SAME:   #sw.signature<"name_stays_only_in_the_signature"()>
func.func @name_stays_only_in_the_signature()
    attributes {sw.signature = #sw.signature<"name_stays_only_in_the_signature"()>} {
  return
}

// CHECK-LABEL: llvm.func internal @host.1
//       CHECK:   llvm.mlir.constant(16 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   %[[BUFFER:.+]] = llvm.call %{{.+}}(%arg1, {{.*}} -> !llvm.ptr
//       CHECK:   llvm.mlir.constant(24 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call %{{.+}}(%arg1, %[[BUFFER]])
func.func @allocation_is_released(%n: index) {
  %buffer = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %buffer : memref<?xf32>
  return
}

// The check holds "<unknown>: x". The dispatch is described as "second" at "<unknown>". Kernels
// are numbered among entry points.
// CHECK-LABEL: @host.2.commands
//  CHECK-SAME:   dense<[5, 0, 2, {{[0-9]+}}, {{[0-9]+}}, 1,
//  CHECK-SAME:   7, 10, 1, 110425477965171, 2, {{[0-9]+}}, 62, 1, 0, 17, 1, 4,
//  CHECK-SAME:   1, 1, 1, 0, 14, 3, 0, 3, 2, 3, 0, 5, 8, 16, 0]>
//       CHECK: llvm.func internal @host.2
//       CHECK:   llvm.call {{.*}} -> !llvm.ptr
//       CHECK:   llvm.call {{.*}} -> i32
//   CHECK-NOT:   llvm.call
//       CHECK:   llvm.return
func.func @commands_are_one_list(%m: memref<2xf32>, %other: memref<3xf32>, %ok: i1) {
  sw.assert %ok, "x" loc(unknown)
  %seven = arith.constant 7 : index
  sw.dispatch @sw.kernels::@second outs(%m : memref<2xf32>) operations(%seven) loc(unknown)
  sw.fence
  %tail = sw.view %other at 4 : memref<3xf32> to memref<2xf32>
  memref.copy %m, %tail : memref<2xf32> to memref<2xf32>
  return
}

// CHECK-LABEL: llvm.func internal @host.3
//       CHECK:   llvm.call {{.*}} -> !llvm.ptr
//       CHECK:   llvm.call {{.*}} -> i32
//       CHECK:   llvm.cond_br
//       CHECK:   llvm.udiv
func.func @division_waits_for_its_check(%n: index, %ok: i1) -> index {
  sw.assert %ok, "division by zero"
  %quotient = arith.divui %n, %n : index
  return %quotient : index
}

// CHECK-LABEL: llvm.func internal @host.4
//       CHECK:   llvm.mlir.constant(80 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call {{.*}} -> ()
//  CHECK-NEXT:   llvm.br
func.func @failed_expectation_lets_the_call_go_on(%ok: i1) {
  sw.expect_true %ok, "wrong"
  return
}

// -----

module @sw.kernels {}
func.func @no_such_dimension(%m: memref<?xf32>) -> index {
  %two = arith.constant 2 : index
  // expected-error @+1 {{must name one of its buffer's dimensions}}
  %size = memref.dim %m, %two : memref<?xf32>
  return %size : index
}

// -----

module @sw.kernels {}
func.func @unknown_use_of_a_buffer(%m: memref<f32>, %x: f32) {
  // expected-error @+1 {{is not supported in host code}}
  memref.store %x, %m[] : memref<f32>
  return
}
