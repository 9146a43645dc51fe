// RUN: stepwell-opt %s --flow-split-constant-work | FileCheck %s

// CHECK-LABEL: @costly_work_leaves_the_loop
//       CHECK:   %[[SCALES:.+]] = linalg.generic {{.*}} outs(%{{.+}} : tensor<2xf32>)
//       CHECK:     arith.addf
//       CHECK:     math.rsqrt
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %[[SCALES]] :
//  CHECK-NEXT:   ^bb0(%[[X:.+]]: f32, %[[SCALE:.+]]: f32, %{{.+}}: f32):
//   CHECK-NOT:     math.rsqrt
//       CHECK:     arith.mulf %[[X]], %[[SCALE]]
#all = affine_map<(n, c) -> (n, c)>
#channel = affine_map<(n, c) -> (c)>
func.func @costly_work_leaves_the_loop(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %variance = arith.constant dense<[3.0, 8.0]> : tensor<2xf32>
  %r = linalg.generic {indexing_maps = [#all, #channel, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x, %variance : tensor<?x2xf32>, tensor<2xf32>) outs(%x : tensor<?x2xf32>) {
  ^bb0(%a: f32, %v: f32, %unused: f32):
    %one = arith.constant 1.0 : f32
    %padded = arith.addf %v, %one : f32
    %scale = math.rsqrt %padded : f32
    %y = arith.mulf %a, %scale : f32
    linalg.yield %y : f32
  } -> tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}
