// DEFINE: %{approximate} = stepwell-opt \
// DEFINE:   --pass-pipeline='builtin.module(builtin.module(func.func(codegen-approximate-math)))'
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64-v3 | %{approximate} \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: stepwell-opt %s --flow-clone-for-targets=targets=cpu:x86-64 | %{approximate} \
// RUN:   | FileCheck %s --implicit-check-not=math.fma

// CHECK-LABEL: @narrow_floats_go_through_f32
//       CHECK:   arith.extf %{{.*}} : vector<8xbf16> to vector<8xf32>
//         FMA:   math.fma
//   CHECK-NOT:   math.exp
//       CHECK:   arith.truncf %{{.*}} : vector<8xf32> to vector<8xbf16>
func.func @narrow_floats_go_through_f32(%x: vector<8xbf16>) -> vector<8xbf16> {
  %y = math.exp %x : vector<8xbf16>
  return %y : vector<8xbf16>
}

// CHECK-LABEL: @a_cube_is_two_products
//  CHECK-SAME:   (%[[X:.+]]: vector<8xf32>)
//       CHECK:   %[[SQUARE:.+]] = arith.mulf %[[X]], %[[X]]
//  CHECK-NEXT:   %[[CUBE:.+]] = arith.mulf %[[SQUARE]], %[[X]]
//  CHECK-NEXT:   return %[[CUBE]]
func.func @a_cube_is_two_products(%x: vector<8xf32>) -> vector<8xf32> {
  %three = arith.constant 3.0 : f32
  %threes = vector.broadcast %three : f32 to vector<8xf32>
  %y = math.powf %x, %threes : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @only_huge_angles_call_the_library
//       CHECK:   %[[ANY:.+]] = vector.reduction <or>
//  CHECK-NEXT:   scf.if %[[ANY]]
//       CHECK:     scf.for
//       CHECK:       math.sin %{{.*}} : f64
func.func @only_huge_angles_call_the_library(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}

//   CHECK-LABEL: @calls_take_one_lane_each
// CHECK-COUNT-2:   math.erf %{{.*}} : f64
//         CHECK:   vector.from_elements
func.func @calls_take_one_lane_each(%x: vector<2xf64>) -> vector<2xf64> {
  %y = math.erf %x : vector<2xf64>
  return %y : vector<2xf64>
}
