// RUN: stepwell-opt %s --input-phase --flow-phase=targets=vulkan:baseline \
// RUN:   | FileCheck %s --check-prefix=GPU --implicit-check-not=sw.dispatch
// RUN: stepwell-opt %s --input-phase --flow-phase=targets=cpu:x86-64-v3 \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not=sw.dispatch

!t = tensor<64x64xf32>

// GPU-COUNT-2: sw.dispatch
//         CPU: sw.dispatch
func.func @a_loop_for_each_element_is_no_epilogue(%a: !t, %b: !t, %c: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %product = linalg.matmul ins(%a, %b : !t, !t) outs(%zeros : !t) -> !t
  %rest = arith.remf %product, %c : !t
  return %rest : !t
}
