// A schedule can be edited in the output of flow. The gate accepts one only if it still fits.

// RUN: stepwell-opt %s --input-phase --flow-phase=targets=cpu:x86-64-v3 -o %t
// DEFINE: %{resume} = stepwell-opt \
// DEFINE:   --pass-pipeline='builtin.module(builtin.module(flow-select-schedules, flow-verify))'

// RUN: sed 's/fma.f32/neon.f32/g' %t | %{resume} | FileCheck %s --check-prefix=KEPT
// KEPT: , instruction = "neon.f32"

// RUN: sed 's/fma.f32/unknown/g' %t | not %{resume} 2>&1 | FileCheck %s --check-prefix=UNFIT
// RUN: sed 's/fma.f32/avx2.i32/g' %t | not %{resume} 2>&1 | FileCheck %s --check-prefix=UNFIT
// RUN: sed 's/ k = .2./ k = [0]/' %t | not %{resume} 2>&1 | FileCheck %s --check-prefix=UNFIT
// RUN: sed 's/swapped = false/swapped = true/' %t | not %{resume} 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNFIT
// UNFIT: error: 'sw.kernel' op has no schedule that fits its computation

// RUN: sed 's/, tile = .[0-9]*/, tile = [0/' %t | not %{resume} 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-ROWS
// NO-ROWS: error: a register tile is [rows, vectors], each from 1 to

func.func @matmul(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<64x64xf32>, tensor<64x64xf32>) outs(%a : tensor<64x64xf32>)
      -> tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}
