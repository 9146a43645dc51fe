// RUN: stepwell-opt %s --narrow-emulate-memory | FileCheck %s

// CHECK-LABEL: @even_offset_is_one_word
//       CHECK:   %[[BYTES:.+]] = vector.load {{.+}} : memref<?xi8>, vector<4xi8>
//   CHECK-NOT:   vector.load
//       CHECK:   vector.bitcast %[[BYTES]] : vector<4xi8> to vector<1xi32>
//       CHECK:   arith.shli {{.+}} : vector<8xi32>
//       CHECK:   %[[LANES:.+]] = arith.shrsi {{.+}} : vector<8xi32>
//       CHECK:   arith.sitofp %[[LANES]]
func.func @even_offset_is_one_word(%m: memref<?xi4>, %row: index, %out: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c62 = arith.constant 62 : index
  %start = arith.muli %row, %c62 : index
  scf.for %i = %c0 to %c62 step %c8 {
    %at = arith.addi %start, %i : index
    %v = vector.load %m[%at] : memref<?xi4>, vector<8xi4>
    %f = arith.sitofp %v : vector<8xi4> to vector<8xf32>
    vector.store %f, %out[%i] : memref<?xf32>, vector<8xf32>
  }
  return
}

// The second load is of the last element's byte, which may be the last of the buffer.
// CHECK-LABEL: @any_offset_stays_inside
//  CHECK-SAME:     %[[I:[^:]+]]: index
//       CHECK:   vector.load {{.+}} vector<4xi8>
//       CHECK:   %[[LAST:.+]] = arith.addi %[[I]], %c7
//       CHECK:   %[[BYTE:.+]] = arith.shrsi %[[LAST]], %c1
//       CHECK:   vector.load %{{.+}}[%[[BYTE]]] {{.+}} vector<1xi8>
func.func @any_offset_stays_inside(%m: memref<?xi4>, %i: index) -> vector<8xi4> {
  %v = vector.load %m[%i] : memref<?xi4>, vector<8xi4>
  return %v : vector<8xi4>
}

// CHECK-LABEL: @odd_widths_take_whole_words
//       CHECK:   arith.extui %{{.+}} : vector<8xi24> to vector<8xi32>
//       CHECK:   vector.maskedstore {{.+}} : memref<?xi32>, vector<8xi1>, vector<8xi32>
//       CHECK:   %[[BYTES:.+]] = vector.load {{.+}} : memref<?xi8>, vector<8xi8>
//       CHECK:   arith.trunci %[[BYTES]] : vector<8xi8> to vector<8xi1>
func.func @odd_widths_take_whole_words(%m: memref<?xi24>, %flags: memref<?xi1>, %i: index,
                                       %mask: vector<8xi1>, %v: vector<8xi24>) -> vector<8xi1> {
  vector.maskedstore %m[%i], %mask, %v : memref<?xi24>, vector<8xi1>, vector<8xi24>
  %f = vector.load %flags[%i] : memref<?xi1>, vector<8xi1>
  return %f : vector<8xi1>
}
