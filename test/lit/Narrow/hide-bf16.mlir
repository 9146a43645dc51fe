// RUN: stepwell-opt %s --pass-pipeline='builtin.module(sw.kernel(narrow-hide-bf16))' | FileCheck %s

// CHECK: sw.kernel @k(%{{.+}}: memref<?xi16>, %{{.+}}: memref<?xf32>, %{{.+}}: index)
// CHECK:   %[[ONES:.+]] = arith.constant dense<16256> : vector<2xi16>
// CHECK:   %[[BITS:.+]] = vector.load {{.+}} vector<2xi16>
// CHECK:   %[[LHS:.+]] = arith.bitcast %[[BITS]] : vector<2xi16> to vector<2xbf16>
// CHECK:   sw.mma {{.+}} %[[LHS]], {{.+}} : vector<2xbf16>, vector<2xbf16>, vector<1xf32>
sw.kernel @k(%a: memref<?xbf16>, %sums: memref<?xf32>, %i: index) {
  %ones = arith.constant dense<1.0> : vector<2xbf16>
  %lhs = vector.load %a[%i] : memref<?xbf16>, vector<2xbf16>
  %old = vector.load %sums[%i] : memref<?xf32>, vector<1xf32>
  %new = sw.mma "dot" [1, 1, 1, 2] %lhs, %ones, %old : vector<2xbf16>, vector<2xbf16>, vector<1xf32>
  vector.store %new, %sums[%i] : memref<?xf32>, vector<1xf32>
  sw.return
}
