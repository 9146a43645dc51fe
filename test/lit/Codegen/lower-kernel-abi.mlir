// The byte offsets here are those of the structures in runtime/Abi.h.

// RUN: stepwell-opt %s --cpu-lower-kernel-abi | FileCheck %s --implicit-check-not=sw.kernel

#target = #sw.target<name = "cpu", architecture = "x86_64", chip = "znver3", features = "avx,fma">
module attributes {sw.target = #target} {

// CHECK-LABEL: llvm.func internal @entry_has_the_runtimes_signature
//  CHECK-SAME:   (%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i32
//  CHECK-SAME:   #llvm.target_features<["+avx", "+fma"]>, tune_cpu = "znver3"
//       CHECK:   %[[OK:.+]] = llvm.mlir.constant(0 : i32)
//       CHECK:   llvm.return %[[OK]]
sw.kernel @entry_has_the_runtimes_signature() {
  sw.return
}

// CHECK-LABEL: llvm.func internal @sizes_and_scalars_come_in_argument_order
//       CHECK:   llvm.mlir.constant(8 : i64)
//  CHECK-NEXT:   %[[SCALAR:.+]] = llvm.getelementptr %arg2[
//       CHECK:   %[[WORD:.+]] = llvm.load %[[SCALAR]]
//       CHECK:   llvm.trunc %[[WORD]] : i64 to i32
//       CHECK:   llvm.mlir.constant(8 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg1[
//       CHECK:   llvm.mlir.constant(16 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg2[
sw.kernel @sizes_and_scalars_come_in_argument_order(%a: memref<?xi32>, %x: i32, %b: memref<?xi32>) {
  sw.return
}

// CHECK-LABEL: llvm.func internal @grid_is_handed_to_the_runtime(
//       CHECK:   %[[GRID:.+]] = llvm.mlir.addressof @grid_is_handed_to_the_runtime.grid0
//       CHECK:   llvm.mlir.constant(32 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   %[[STATUS:.+]] = llvm.call %{{.+}}(%arg0, %[[GRID]],
//       CHECK:   sw.propagate %[[STATUS]]
//       CHECK: llvm.func {{.*}}@grid_is_handed_to_the_runtime.grid0
//  CHECK-SAME:   (%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: i64, %arg3: i64, %arg4: !llvm.ptr)
//       CHECK:   %[[INDEX:.+]] = builtin.unrealized_conversion_cast %arg2 : i64 to index
//       CHECK:   memref.store %{{.+}}, %{{.+}}[%[[INDEX]]]
sw.kernel @grid_is_handed_to_the_runtime(%x: f32, %out: memref<4xf32>) {
  scf.forall (%i) in (4) {
    memref.store %x, %out[%i] : memref<4xf32>
  }
  sw.return
}

// CHECK-LABEL: llvm.func internal @scratch_in_a_grid_is_the_workers_own(
//   CHECK-NOT:   llvm.mlir.constant(40 : i64)
//       CHECK: llvm.func {{.*}}.grid0
//       CHECK:   llvm.getelementptr {{.*}}%arg4[
//   CHECK-NOT:   memref.alloc
sw.kernel @scratch_in_a_grid_is_the_workers_own() {
  scf.forall (%i) in (4) {
    %scratch = memref.alloc() : memref<100xf32>
  }
  sw.return
}

// CHECK-LABEL: llvm.func internal @scratch_outside_a_grid_is_shared
//       CHECK:   llvm.mlir.constant(40 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.call {{.*}} -> !llvm.ptr
//       CHECK:   sw.propagate
sw.kernel @scratch_outside_a_grid_is_shared() {
  %scratch = memref.alloc() : memref<100xf32>
  sw.return
}

// CHECK-LABEL: llvm.func internal @machine_is_read_from_the_environment
//       CHECK:   llvm.mlir.constant(8 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.mlir.constant(16 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
//       CHECK:   llvm.mlir.constant(24 : i64)
//  CHECK-NEXT:   llvm.getelementptr %arg0[
sw.kernel @machine_is_read_from_the_environment() {
  %workers, %l1, %l2, %l3 = sw.machine
  sw.return
}

// CHECK-LABEL: llvm.func internal @failed_assertion_tells_the_runtime
//       CHECK:   scf.if
//       CHECK:     llvm.mlir.constant(48 : i64)
//  CHECK-NEXT:     llvm.getelementptr %arg0[
//       CHECK:     llvm.call
//       CHECK:     sw.propagate
sw.kernel @failed_assertion_tells_the_runtime(%ok: i1) {
  sw.assert %ok, "wrong"
  sw.return
}

}
