// RUN: stepwell-opt %s --input-phase --flow-phase=targets=cpu:x86-64-v3 | FileCheck %s

// CHECK: #sw.attention_schedule<instruction = "fma.f32", tile = [6, 2], keys = 96, most_rows_in_place = 12, in_place_rows = 4>
func.func @many_rows(%x: tensor<128x64xf32>) -> tensor<128x64xf32> {
  %0 = iree_linalg_ext.attention
      ins(%x, %x, %x : tensor<128x64xf32>, tensor<128x64xf32>, tensor<128x64xf32>)
      outs(%x : tensor<128x64xf32>) -> tensor<128x64xf32>
  return %0 : tensor<128x64xf32>
}

// CHECK: #sw.attention_schedule<instruction = "fma.f64", {{.*}} in_place_rows = 1>
func.func @one_row_of_doubles(%q: tensor<1x64xf64>, %k: tensor<?x64xf32>) -> tensor<1x64xf64> {
  %0 = iree_linalg_ext.attention
      ins(%q, %k, %k : tensor<1x64xf64>, tensor<?x64xf32>, tensor<?x64xf32>)
      outs(%q : tensor<1x64xf64>) -> tensor<1x64xf64>
  return %0 : tensor<1x64xf64>
}
