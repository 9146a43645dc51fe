// RUN: stepwell-opt %s --narrow-split-wide-scalars | FileCheck %s

// CHECK: sw.kernel @k(%[[LOW:.+]]: i64, %[[HIGH:.+]]: i64, %{{.+}}: memref<i128>)
// CHECK:   arith.shli
// CHECK:   %[[WHOLE:.+]] = arith.ori
// CHECK:   memref.store %[[WHOLE]]
sw.kernel @k(%z: i128, %out: memref<i128>) {
  memref.store %z, %out[] : memref<i128>
  sw.return
}

// CHECK: sw.dispatch @k ins(%{{.+}}, %{{.+}} : i64, i64)
func.func @host(%z: i128, %out: memref<i128>, %n: index) {
  sw.dispatch @k ins(%z : i128) outs(%out : memref<i128>) operations(%n)
  return
}
