// RUN: stepwell-opt %s --narrow-emulate-floats | FileCheck %s

// CHECK-LABEL: @arithmetic_is_in_f32
//       CHECK:   arith.addf {{.+}} : vector<8xf32>
//       CHECK:   %[[SUM:.+]] = arith.bitcast {{.+}} : vector<8xi8> to vector<8xf8E5M2>
//       CHECK:   return %[[SUM]]
func.func @arithmetic_is_in_f32(%a: vector<8xf8E5M2>, %b: vector<8xf8E5M2>) -> vector<8xf8E5M2> {
  %sum = arith.addf %a, %b : vector<8xf8E5M2>
  return %sum : vector<8xf8E5M2>
}

// CHECK-LABEL: @only_f32_to_f16_is_the_chips
//       CHECK:   arith.truncf %{{.+}} : f32 to f16
//   CHECK-NOT:   arith.truncf
func.func @only_f32_to_f16_is_the_chips(%a: f32, %b: f64) -> (f16, f16, f16, bf16) {
  %0 = arith.truncf %a : f32 to f16
  %1 = arith.truncf %a upward : f32 to f16
  %2 = arith.truncf %b : f64 to f16
  %3 = arith.truncf %a : f32 to bf16
  return %0, %1, %2, %3 : f16, f16, f16, bf16
}
