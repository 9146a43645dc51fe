// The byte offsets from %arg0 are those of `HostTable` in runtime/Abi.h.

// RUN: stepwell-opt %s --hal-lower-host | FileCheck %s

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
//       CHECK:   %[[BUFFER:.+]] = llvm.call %{{.+}}(%arg1, {{.*}} -> !llvm.ptr
//       CHECK:   llvm.icmp "eq" %[[BUFFER]]
//       CHECK:   llvm.cond_br
//       CHECK:   llvm.mlir.constant(8 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call %{{.+}}(%arg1, %[[BUFFER]])
func.func @allocation_is_checked_and_released(%n: index) {
  %buffer = memref.alloc(%n) : memref<?xf32>
  memref.dealloc %buffer : memref<?xf32>
  return
}

// CHECK-LABEL: llvm.func internal @host.2
//       CHECK:   llvm.mlir.constant(16 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.mlir.constant(56 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   %[[STATUS:.+]] = llvm.call
//       CHECK:   llvm.return %[[STATUS]]
func.func @failed_copy_ends_the_call(%m: memref<4xf32>) -> memref<4xf32> {
  %result = sw.result 0 : memref<4xf32>
  memref.copy %m, %result : memref<4xf32> to memref<4xf32>
  return %result : memref<4xf32>
}

// CHECK-LABEL: llvm.func internal @host.3
//       CHECK:   llvm.mlir.constant(64 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.mlir.constant(24 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
func.func @element_is_read_and_returned_through_the_runtime(%m: memref<f32>) -> f32 {
  %element = memref.load %m[] : memref<f32>
  return %element : f32
}

// CHECK-LABEL: llvm.func internal @host.4
//       CHECK:   llvm.cond_br
//       CHECK:   llvm.mlir.constant(88 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call
//       CHECK:   %[[STATUS:.+]] = llvm.intr.umax
//       CHECK:   llvm.return %[[STATUS]]
func.func @failed_assertion_ends_the_call(%ok: i1) {
  sw.assert %ok, "wrong"
  return
}

// CHECK-LABEL: llvm.func internal @host.5
//       CHECK:   llvm.mlir.constant(80 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call {{.*}} -> ()
//  CHECK-NEXT:   llvm.br
func.func @failed_expectation_lets_the_call_go_on(%ok: i1) {
  sw.expect_true %ok, "wrong"
  return
}

// CHECK-LABEL: llvm.func internal @host.6
//       CHECK:   %[[NUMBER:.+]] = llvm.mlir.constant(1 : index)
//       CHECK:   llvm.mlir.constant(48 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call %{{.+}}(%arg1, %[[NUMBER]],
func.func @kernel_is_numbered_among_entry_points(%m: memref<4xf32>, %n: index) {
  sw.dispatch @sw.kernels::@second outs(%m : memref<4xf32>) operations(%n)
  return
}
