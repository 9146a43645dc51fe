// RUN: stepwell-opt %s --split-input-file --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s --implicit-check-not=sw.dispatch

!t = tensor<8x64xf32>

// CHECK-LABEL: func.func @softmax_with_its_neighbours
//       CHECK:   sw.dispatch
func.func @softmax_with_its_neighbours(%x: !t, %y: !t) -> !t {
  %sum = arith.addf %x, %y : !t
  %weights = linalg.softmax dimension(1) ins(%sum : !t) outs(%x : !t) -> !t
  %r = arith.mulf %weights, %y : !t
  return %r : !t
}

// CHECK-LABEL: func.func @softmax_of_columns
//       CHECK:   sw.dispatch
func.func @softmax_of_columns(%x: !t) -> !t {
  %r = linalg.softmax dimension(0) ins(%x : !t) outs(%x : !t) -> !t
  return %r : !t
}

// CHECK-LABEL: func.func @gate_stays_in_the_epilogue
// CHECK-COUNT-2: sw.dispatch
func.func @gate_stays_in_the_epilogue(%x: !t, %w: tensor<64x64xf32>) -> !t {
  %a = linalg.matmul ins(%x, %w : !t, tensor<64x64xf32>) outs(%x : !t) -> !t
  %gate = math.tanh %a : !t
  %gated = arith.mulf %a, %gate : !t
  %r = linalg.matmul ins(%gated, %w : !t, tensor<64x64xf32>) outs(%x : !t) -> !t
  return %r : !t
}

// CHECK-LABEL: func.func @norm
//       CHECK:   sw.dispatch
func.func @norm(%x: !t, %zeros: tensor<8xf32>) -> !t {
  %sums = linalg.reduce {arith.addf} ins(%x : !t) outs(%zeros : tensor<8xf32>) dimensions = [1]
  %means = linalg.broadcast ins(%sums : tensor<8xf32>) outs(%x : !t) dimensions = [1]
  %centred = arith.subf %x, %means : !t
  %squares = arith.mulf %centred, %centred : !t
  %spreads = linalg.reduce {arith.addf} ins(%squares : !t) outs(%zeros : tensor<8xf32>)
      dimensions = [1]
  %inverse = math.rsqrt %spreads : tensor<8xf32>
  %scales = linalg.broadcast ins(%inverse : tensor<8xf32>) outs(%x : !t) dimensions = [1]
  %r = arith.mulf %centred, %scales : !t
  return %r : !t
}

// CHECK-LABEL: func.func @costly_op_is_not_repeated_under_a_broadcast
// CHECK-COUNT-2: sw.dispatch
func.func @costly_op_is_not_repeated_under_a_broadcast(%x: !t, %v: tensor<64xf32>) -> !t {
  %e = math.exp %v : tensor<64xf32>
  %rows = linalg.broadcast ins(%e : tensor<64xf32>) outs(%x : !t) dimensions = [0]
  %r = arith.mulf %x, %rows : !t
  return %r : !t
}

// CHECK-LABEL: func.func @value_of_two_kernels_is_computed_once
// CHECK-COUNT-3: sw.dispatch
func.func @value_of_two_kernels_is_computed_once(%x: !t) -> (!t, !t) {
  %e = math.exp %x : !t
  %a = arith.addf %e, %x : !t
  %b = arith.subf %e, %x : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func.func @transpose_joins_each_of_its_users
// CHECK-COUNT-2: sw.dispatch {{.*}} ins(%arg0 :
func.func @transpose_joins_each_of_its_users(%x: tensor<64x8xf32>, %out: !t) -> (!t, !t) {
  %t = linalg.transpose ins(%x : tensor<64x8xf32>) outs(%out : !t) permutation = [1, 0]
  %a = math.exp %t : !t
  %b = math.log %t : !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func.func @producers_write_into_a_concat
//       CHECK:   %[[FIRST:.+]] = sw.dispatch {{.*}} ins(%arg0 :
//       CHECK:   sw.dispatch {{.*}} ins(%arg0 : {{.*}} outs(%[[FIRST]] :
func.func @producers_write_into_a_concat(%x: !t) -> tensor<8x128xf32> {
  %a = math.exp %x : !t
  %b = math.log %x : !t
  %r = tensor.concat dim(1) %a, %b : (!t, !t) -> tensor<8x128xf32>
  return %r : tensor<8x128xf32>
}

// CHECK-LABEL: func.func @pad_joins_a_pooling
//       CHECK:   sw.dispatch
func.func @pad_joins_a_pooling(%x: tensor<1x8x16xf32>, %p: f32, %window: tensor<3xf32>)
    -> tensor<1x8x16xf32> {
  %padded = tensor.pad %x low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%n: index, %i: index, %c: index):
    tensor.yield %p : f32
  } : tensor<1x8x16xf32> to tensor<1x10x16xf32>
  %r = linalg.pooling_nwc_max ins(%padded, %window : tensor<1x10x16xf32>, tensor<3xf32>)
      outs(%x : tensor<1x8x16xf32>) -> tensor<1x8x16xf32>
  return %r : tensor<1x8x16xf32>
}

// CHECK-LABEL: func.func @barrier_stops_fusion
// CHECK-COUNT-2: sw.dispatch
func.func @barrier_stops_fusion(%x: !t) -> !t {
  %e = math.exp %x : !t
  %hidden = util.optimization_barrier %e : !t
  %r = math.log %hidden : !t
  return %r : !t
}

// Each step reads the last at two offsets. In one kernel, the first would be computed 16 times.
// CHECK-LABEL: func.func @copies_of_an_op_are_bounded
// CHECK-COUNT-2: sw.dispatch
func.func @copies_of_an_op_are_bounded(%x: tensor<12xf32>) -> tensor<8xf32> {
  %t0 = arith.negf %x : tensor<12xf32>
  %a0 = tensor.extract_slice %t0[0] [11] [1] : tensor<12xf32> to tensor<11xf32>
  %b0 = tensor.extract_slice %t0[1] [11] [1] : tensor<12xf32> to tensor<11xf32>
  %t1 = arith.addf %a0, %b0 : tensor<11xf32>
  %a1 = tensor.extract_slice %t1[0] [10] [1] : tensor<11xf32> to tensor<10xf32>
  %b1 = tensor.extract_slice %t1[1] [10] [1] : tensor<11xf32> to tensor<10xf32>
  %t2 = arith.addf %a1, %b1 : tensor<10xf32>
  %a2 = tensor.extract_slice %t2[0] [9] [1] : tensor<10xf32> to tensor<9xf32>
  %b2 = tensor.extract_slice %t2[1] [9] [1] : tensor<10xf32> to tensor<9xf32>
  %t3 = arith.addf %a2, %b2 : tensor<9xf32>
  %a3 = tensor.extract_slice %t3[0] [8] [1] : tensor<9xf32> to tensor<8xf32>
  %b3 = tensor.extract_slice %t3[1] [8] [1] : tensor<9xf32> to tensor<8xf32>
  %t4 = arith.addf %a3, %b3 : tensor<8xf32>
  return %t4 : tensor<8xf32>
}
