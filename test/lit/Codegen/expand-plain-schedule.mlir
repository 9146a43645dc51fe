// RUN: stepwell-opt %s \
// RUN:   --pass-pipeline='builtin.module(sw.kernel(cpu-expand-schedule, canonicalize))' \
// RUN:   | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=_schedule

// CHECK-LABEL: @tiles_run_in_a_grid
//       CHECK:   scf.forall
//       CHECK:     memref.load %arg0[%[[I:.+]]]
//       CHECK:     memref.store %{{.+}}, %arg1[%[[I]]]
sw.kernel @tiles_run_in_a_grid(%x: memref<?xf32>, %out: memref<?xf32>)
    attributes {schedule = #sw.plain_schedule<tiles = [64], order = [0]>} {
  linalg.exp ins(%x : memref<?xf32>) outs(%out : memref<?xf32>)
  sw.return
}

// CHECK-LABEL: @loops_nest_in_the_given_order
//       CHECK:   scf.for %[[COLUMN:[^ ]+]] = %{{.+}} to %c7
//       CHECK:     scf.for %[[ROW:[^ ]+]] = %{{.+}} to %c5
//       CHECK:       memref.load %arg0[%[[ROW]], %[[COLUMN]]]
sw.kernel @loops_nest_in_the_given_order(%x: memref<5x7xf32>, %out: memref<5x7xf32>)
    attributes {schedule = #sw.plain_schedule<tiles = [0, 0], order = [1, 0]>} {
  linalg.exp ins(%x : memref<5x7xf32>) outs(%out : memref<5x7xf32>)
  sw.return
}

// CHECK-LABEL: @fill_ends_before_the_main_op_starts
//       CHECK:   scf.forall
//       CHECK:     memref.store %arg0, %arg2
//       CHECK:   scf.forall
//       CHECK:     arith.addf
sw.kernel @fill_ends_before_the_main_op_starts(%zero: f32, %x: memref<?x?xf32>, %out: memref<?xf32>)
    attributes {schedule = #sw.plain_schedule<tiles = [8, 0], order = [0, 1]>} {
  linalg.fill ins(%zero : f32) outs(%out : memref<?xf32>)
  linalg.reduce {arith.addf} ins(%x : memref<?x?xf32>) outs(%out : memref<?xf32>) dimensions = [1]
  sw.return
}
