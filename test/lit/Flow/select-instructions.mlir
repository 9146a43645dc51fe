// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:x86-64 | FileCheck %s --check-prefixes=CHECK,SSE
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:x86-64-v3+avxvnni | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:x86-64-v4+avx512vnni+avx512bf16 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:aarch64 | FileCheck %s --check-prefixes=CHECK,NEON
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:aarch64+dotprod | FileCheck %s --check-prefixes=CHECK,DOT
// RUN: stepwell-opt %s --split-input-file --input-phase \
// RUN:   --flow-phase=targets=cpu:aarch64+i8mm | FileCheck %s --check-prefixes=CHECK,I8MM

// CHECK-LABEL: sw.kernel @f32_takes_the_widest_vectors
//    SSE-SAME:   , instruction = "sse2.f32"
//   AVX2-SAME:   , instruction = "fma.f32"
//   VNNI-SAME:   , instruction = "fma.f32"
// AVX512-SAME:   , instruction = "avx512.f32"
//   NEON-SAME:   , instruction = "neon.f32"
//    DOT-SAME:   , instruction = "neon.f32"
//   I8MM-SAME:   , instruction = "neon.f32"
func.func @f32_takes_the_widest_vectors(
    %a: tensor<96x96xf32>, %c: tensor<96x96xf32>) -> tensor<96x96xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<96x96xf32>, tensor<96x96xf32>)
      outs(%c : tensor<96x96xf32>) -> tensor<96x96xf32>
  return %r : tensor<96x96xf32>
}

// -----

// CHECK-LABEL: sw.kernel @bf16_is_widened_unless_the_chip_multiplies_it
//    SSE-SAME:   , instruction = "sse2.f32"
//   AVX2-SAME:   , instruction = "fma.f32"
//   VNNI-SAME:   , instruction = "fma.f32"
// AVX512-SAME:   , instruction = "avx512.vdpbf16ps"
//   NEON-SAME:   , instruction = "neon.f32"
//    DOT-SAME:   , instruction = "neon.f32"
//   I8MM-SAME:   , instruction = "neon.f32"
func.func @bf16_is_widened_unless_the_chip_multiplies_it(
    %a: tensor<96x96xbf16>, %c: tensor<96x96xf32>) -> tensor<96x96xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<96x96xbf16>, tensor<96x96xbf16>)
      outs(%c : tensor<96x96xf32>) -> tensor<96x96xf32>
  return %r : tensor<96x96xf32>
}

// -----

// CHECK-LABEL: sw.kernel @i8_takes_the_deepest_dot_product
//    SSE-SAME:   , instruction = "sse2.pmaddwd"
//   AVX2-SAME:   , instruction = "avx2.vpmaddwd"
//   VNNI-SAME:   , instruction = "avx.vpdpbusd"
// AVX512-SAME:   , instruction = "avx512.vpdpbusd"
//   NEON-SAME:   , instruction = "neon.smlal"
//    DOT-SAME:   , instruction = "neon.sdot"
//   I8MM-SAME:   , instruction = "neon.smmla"
func.func @i8_takes_the_deepest_dot_product(
    %a: tensor<96x96xi8>, %c: tensor<96x96xi32>) -> tensor<96x96xi32> {
  %r = linalg.matmul ins(%a, %a : tensor<96x96xi8>, tensor<96x96xi8>)
      outs(%c : tensor<96x96xi32>) -> tensor<96x96xi32>
  return %r : tensor<96x96xi32>
}

// -----

// CHECK-LABEL: sw.kernel @unsigned_i8_is_widened_to_i16
//    SSE-SAME:   , instruction = "sse2.pmaddwd"
//   AVX2-SAME:   , instruction = "avx2.vpmaddwd"
//   VNNI-SAME:   , instruction = "avx2.vpmaddwd"
// AVX512-SAME:   , instruction = "avx512.vpmaddwd"
//   NEON-SAME:   , instruction = "neon.smlal"
//    DOT-SAME:   , instruction = "neon.smlal"
//   I8MM-SAME:   , instruction = "neon.smlal"
func.func @unsigned_i8_is_widened_to_i16(
    %a: tensor<96x96xi8>, %c: tensor<96x96xi32>) -> tensor<96x96xi32> {
  %r = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<96x96xi8>, tensor<96x96xi8>)
      outs(%c : tensor<96x96xi32>) -> tensor<96x96xi32>
  return %r : tensor<96x96xi32>
}
