// RUN: stepwell-opt %s --narrow-make-signless --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @signs_are_only_declared(
//  CHECK-SAME:     %[[A:.+]]: tensor<2xi8>, %{{.+}}: i32) -> tensor<2xi8>
//  CHECK-SAME:     declared_type = (tensor<2xui8>, si32) -> tensor<2xsi8>
//       CHECK:   %[[KNOWN:.+]] = arith.constant dense<[-1, 1]> : tensor<2xi8>
//       CHECK:   sw.expect %[[A]], %[[KNOWN]] {declared_type = ui8}
//  CHECK-NEXT:   return %[[A]]
func.func @signs_are_only_declared(%a: tensor<2xui8>, %s: si32) -> tensor<2xsi8> {
  %k = arith.constant dense<[255, 1]> : tensor<2xi8>
  %known = tensor.bitcast %k : tensor<2xi8> to tensor<2xui8>
  sw.expect %a, %known : tensor<2xui8>, tensor<2xui8>
  %b = builtin.unrealized_conversion_cast %a : tensor<2xui8> to tensor<2xsi8>
  return %b : tensor<2xsi8>
}

// CHECK-LABEL: @bitcast_becomes_elementwise
//       CHECK:   arith.bitcast %{{.+}} : tensor<2xi32> to tensor<2xf32>
func.func @bitcast_becomes_elementwise(%a: tensor<2xui32>) -> tensor<2xf32> {
  %b = tensor.bitcast %a : tensor<2xui32> to tensor<2xf32>
  return %b : tensor<2xf32>
}

// -----

func.func @another_width(%a: ui8) -> i16 {
  // expected-error @+1 {{may only add, change or drop the sign of an integer type}}
  %b = builtin.unrealized_conversion_cast %a : ui8 to i16
  return %b : i16
}
