// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64 \
// RUN:   --stream-phase --codegen-phase --hal-phase | FileCheck %s --implicit-check-not=@sw.kernels

// CHECK-LABEL: #sw.signature<"empty_table_still_has_an_address"
//       CHECK: llvm.mlir.global external constant @stepwell_kernels() {{.*}} !llvm.array<1 x ptr>
func.func @empty_table_still_has_an_address() {
  return
}

// -----

// CHECK-LABEL: #sw.signature<"tables_hold_only_entry_points"
//       CHECK: @stepwell_kernels() {{.*}} !llvm.array<2 x ptr>
//       CHECK:   llvm.mlir.addressof @tables_hold_only_entry_points_elementwise_0 :
//       CHECK: @stepwell_functions() {{.*}} !llvm.array<3 x ptr>
//       CHECK:   llvm.mlir.addressof @host.0
//       CHECK:   llvm.mlir.addressof @host.1
func.func @tables_hold_only_entry_points(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = math.erf %x : tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @second() {
  return
}

// -----

// CHECK-LABEL: module attributes {sw.target
//       CHECK: llvm.func @cbrt(
//   CHECK-NOT: llvm.func @cbrt
func.func @libm_is_declared_once(%t: tensor<4xf64>, %x: f64) -> (tensor<4xf64>, f64) {
  %in_a_kernel = math.cbrt %t : tensor<4xf64>
  %on_the_host = math.cbrt %x : f64
  return %in_a_kernel, %on_the_host : tensor<4xf64>, f64
}
