// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64-v3,cpu:aarch64 \
// RUN:   | stepwell-opt --pass-pipeline='builtin.module(builtin.module(func.func(flow-resolve-tiles)))' \
// RUN:   | FileCheck %s

// CHECK: tensor.expand_shape {{.*}} into tensor<?x16xf32>
// CHECK: tensor.expand_shape {{.*}} into tensor<?x12xf32>
func.func @each_variant_has_its_tile(%t: tensor<?xf32>, %count: index) -> tensor<?x?xf32> {
  %m, %n, %k = sw.tile_sizes f32, f16, f32
  %r = tensor.expand_shape %t [[0, 1]] output_shape [%count, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
