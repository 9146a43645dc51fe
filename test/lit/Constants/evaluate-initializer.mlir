// RUN: stepwell-opt %s --split-input-file --input-phase --flow-evaluate-initializer | FileCheck %s
// The case that links a module is last, because lld resets the command line's options.

// CHECK-LABEL: @parameter_waits_for_load
//       CHECK:   arith.constant dense<1.0{{.*}}> : tensor<2xf32>
//       CHECK:   sw.constant #sw.initializer_result<0>
//       CHECK: @sw.initializer() -> tensor<2xf32>
util.global private @w = #flow.parameter.named<"w"> : tensor<2xf32>
util.global private @ones : tensor<2xf32>
util.global private @roots : tensor<2xf32>
util.initializer {
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  util.global.store %ones, @ones : tensor<2xf32>
  %w = util.global.load @w : tensor<2xf32>
  %roots = math.sqrt %w : tensor<2xf32>
  util.global.store %roots, @roots : tensor<2xf32>
  util.return
}
func.func @parameter_waits_for_load() -> (tensor<2xf32>, tensor<2xf32>) {
  %ones = util.global.load @ones : tensor<2xf32>
  %roots = util.global.load @roots : tensor<2xf32>
  return %ones, %roots : tensor<2xf32>, tensor<2xf32>
}

// -----

//       CHECK: sw.global @state = dense<[1.6{{.*}}, 8.1{{.*}}]>
// CHECK-LABEL: @loop_runs_at_compile_time
//   CHECK-NOT: @sw.initializer
util.global private mutable @state = dense<[2.0, 3.0]> : tensor<2xf32>
util.initializer {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    %old = util.global.load @state : tensor<2xf32>
    %new = arith.mulf %old, %old : tensor<2xf32>
    util.global.store %new, @state : tensor<2xf32>
  }
  util.return
}
func.func @loop_runs_at_compile_time(%x: tensor<2xf32>) {
  util.global.store %x, @state : tensor<2xf32>
  return
}
