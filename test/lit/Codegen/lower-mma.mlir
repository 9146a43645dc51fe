// DEFINE: %{lower} = stepwell-opt \
// DEFINE:   --pass-pipeline='builtin.module(builtin.module(sw.kernel(cpu-lower-mma)))'
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64-v3+avxvnni | %{lower} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,X86 --implicit-check-not=sw.mma
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:aarch64+i8mm | %{lower} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ARM --implicit-check-not=sw.mma

// CHECK-LABEL: @floats_need_no_intrinsic
//       CHECK:   vector.fma %arg0, %arg1, %arg2
sw.kernel @floats_need_no_intrinsic(%a: vector<8xf32>, %b: vector<8xf32>, %c: vector<8xf32>) {
  %r = sw.mma "fma.f32" [8, 1, 1, 1] %a, %b, %c : vector<8xf32>, vector<8xf32>, vector<8xf32>
  sw.return
}

// CHECK-LABEL: @pairs_are_added_separately
//         X86:   %[[PAIRS:.+]] = llvm.call_intrinsic "llvm.x86.avx2.pmadd.wd"(%arg0, %arg1)
//         X86:   arith.addi %arg2, %[[PAIRS]]
// ARM-COUNT-2:   arith.muli {{.*}} : vector<8xi32>
sw.kernel @pairs_are_added_separately(%a: vector<16xi16>, %b: vector<16xi16>, %c: vector<8xi32>) {
  %r = sw.mma "avx2.vpmaddwd" [8, 1, 1, 2] %a, %b, %c
      : vector<16xi16>, vector<16xi16>, vector<8xi32>
  sw.return
}

// CHECK-LABEL: @rhs_is_the_unsigned_operand
//         X86:   llvm.call_intrinsic "llvm.x86.avx512.vpdpbusd.256"(%arg2, %arg1, %arg0)
//         ARM:   %[[LHS:.+]] = vector.shuffle %arg0, %arg0 [0, 4, 8, 12, 16, 20, 24, 28]
//         ARM:   arith.extsi %[[LHS]]
//         ARM:   %[[RHS:.+]] = vector.shuffle %arg1, %arg1 [0, 4, 8, 12, 16, 20, 24, 28]
//         ARM:   arith.extui %[[RHS]]
sw.kernel @rhs_is_the_unsigned_operand(%a: vector<32xi8>, %b: vector<32xi8>, %c: vector<8xi32>) {
  %r = sw.mma "avx.vpdpbusd" [8, 1, 1, 4] %a, %b, %c {unsigned_rhs}
      : vector<32xi8>, vector<32xi8>, vector<8xi32>
  sw.return
}

// CHECK-LABEL: @matrix_pairs_each_row_with_each_column
//         ARM:   llvm.call_intrinsic "llvm.aarch64.neon.smmla"(%arg2, %arg0, %arg1)
//         X86:   vector.shuffle %arg0, %arg0 [0, 0, 8, 8]
//         X86:   vector.shuffle %arg1, %arg1 [0, 8, 0, 8]
sw.kernel @matrix_pairs_each_row_with_each_column(%a: vector<16xi8>, %b: vector<16xi8>,
                                                  %c: vector<4xi32>) {
  %r = sw.mma "neon.smmla" [1, 2, 2, 8] %a, %b, %c : vector<16xi8>, vector<16xi8>, vector<4xi32>
  sw.return
}

// CHECK-LABEL: @missing_feature_is_spelled_out
//   CHECK-NOT:   llvm.call_intrinsic
//       CHECK:   vector.fma
sw.kernel @missing_feature_is_spelled_out(%a: vector<32xbf16>, %c: vector<16xf32>) {
  %r = sw.mma "avx512.vdpbf16ps" [16, 1, 1, 2] %a, %a, %c
      : vector<32xbf16>, vector<32xbf16>, vector<16xf32>
  sw.return
}
