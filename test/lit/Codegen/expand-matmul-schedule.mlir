// The path that reads in place is given an instruction of its own, to tell it from the other.

// DEFINE: %{passes} = sw.kernel(codegen-bufferize, cpu-expand-schedule, cse)
// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | sed 's/in_place_instruction = "fma.f32"/in_place_instruction = "sse2.f32"/' \
// RUN:   | stepwell-opt --split-input-file \
// RUN:     --pass-pipeline='builtin.module(builtin.module(builtin.module(%{passes})))' \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic --implicit-check-not=_schedule

// CHECK-LABEL: sw.kernel @few_rows_only_read_in_place
//   CHECK-NOT:   sw.mma "fma.f32"
//       CHECK:   sw.mma "sse2.f32"
//   CHECK-NOT:   sw.mma "fma.f32"
//       CHECK:   sw.return
func.func @few_rows_only_read_in_place(
    %a: tensor<2x512xf32>, %b: tensor<512x512xf32>, %c: tensor<2x512xf32>) -> tensor<2x512xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x512xf32>, tensor<512x512xf32>)
      outs(%c : tensor<2x512xf32>) -> tensor<2x512xf32>
  return %r : tensor<2x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @many_rows_only_pack
//   CHECK-NOT:   sw.mma "sse2.f32"
//       CHECK:   sw.mma "fma.f32"
//   CHECK-NOT:   sw.mma "sse2.f32"
//       CHECK:   sw.return
func.func @many_rows_only_pack(
    %a: tensor<512x512xf32>, %b: tensor<512x512xf32>, %c: tensor<512x512xf32>)
    -> tensor<512x512xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<512x512xf32>, tensor<512x512xf32>)
      outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %r : tensor<512x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @dynamic_rows_decide_at_launch
//       CHECK:   %[[ROWS:.+]] = memref.dim
//       CHECK:   %[[FEW:.+]] = arith.cmpi sle, %[[ROWS]],
//       CHECK:   scf.if %[[FEW]]
//       CHECK:   sw.mma "sse2.f32"
//       CHECK:   } else {
//       CHECK:   sw.mma "fma.f32"
//       CHECK:   sw.return
func.func @dynamic_rows_decide_at_launch(
    %a: tensor<?x512xf32>, %b: tensor<512x512xf32>, %c: tensor<?x512xf32>) -> tensor<?x512xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x512xf32>, tensor<512x512xf32>)
      outs(%c : tensor<?x512xf32>) -> tensor<?x512xf32>
  return %r : tensor<?x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @packed_constant_has_one_path
//   CHECK-NOT:   sw.mma "sse2.f32"
//       CHECK:   sw.mma "fma.f32"
//   CHECK-NOT:   sw.mma "sse2.f32"
//       CHECK:   sw.return
func.func @packed_constant_has_one_path(
    %a: tensor<?x512xf32>, %c: tensor<?x512xf32>) -> tensor<?x512xf32> {
  %b = arith.constant dense<2.0> : tensor<512x512xf32>
  %r = linalg.matmul ins(%a, %b : tensor<?x512xf32>, tensor<512x512xf32>)
      outs(%c : tensor<?x512xf32>) -> tensor<?x512xf32>
  return %r : tensor<?x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @fill_takes_no_pass_of_its_own
//   CHECK-NOT:   memref.store {{.*}} : memref<512x512xf32>
//       CHECK:   sw.return
func.func @fill_takes_no_pass_of_its_own(
    %a: tensor<512x512xf32>, %b: tensor<512x512xf32>, %c: tensor<512x512xf32>)
    -> tensor<512x512xf32> {
  %zero = arith.constant 0.0 : f32
  %fill = linalg.fill ins(%zero : f32) outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  %r = linalg.matmul ins(%a, %b : tensor<512x512xf32>, tensor<512x512xf32>)
      outs(%fill : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %r : tensor<512x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @empty_result_does_nothing
//   CHECK-NOT:   scf.forall
//       CHECK:   sw.return
func.func @empty_result_does_nothing(
    %a: tensor<0x512xf32>, %b: tensor<512x512xf32>, %c: tensor<0x512xf32>) -> tensor<0x512xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<0x512xf32>, tensor<512x512xf32>)
      outs(%c : tensor<0x512xf32>) -> tensor<0x512xf32>
  return %r : tensor<0x512xf32>
}

// -----

// CHECK-LABEL: sw.kernel @matvec_reads_its_matrix_in_place
//   CHECK-NOT:   sw.mma "fma.f32"
//       CHECK:   sw.mma "sse2.f32"
//   CHECK-NOT:   sw.mma "fma.f32"
//       CHECK:   sw.return
func.func @matvec_reads_its_matrix_in_place(%a: tensor<512x512xf32>, %x: tensor<512xf32>)
    -> tensor<512xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<512x512xf32>, tensor<512xf32>) outs(%x : tensor<512xf32>)
      -> tensor<512xf32>
  return %r : tensor<512xf32>
}
