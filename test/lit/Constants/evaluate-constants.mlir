// RUN: stepwell-opt %s --input-phase --flow-evaluate-constants | FileCheck %s

// CHECK-LABEL: @work_on_literals_is_done
//       CHECK:   %[[ROOTS:.+]] = arith.constant dense<[3.0{{.*}}, 5.0{{.*}}]>
//       CHECK:   linalg.generic {{.*}} ins(%arg0, %[[ROOTS]] :
//   CHECK-NOT:   math.sqrt
func.func @work_on_literals_is_done(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = arith.constant dense<[9.0, 25.0]> : tensor<2xf32>
  %roots = math.sqrt %c : tensor<2xf32>
  %r = arith.addf %x, %roots : tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @only_what_is_beneath_a_widening_is_done
//       CHECK:   arith.constant dense<{{\[}}[1, 3], [2, 4]]> : tensor<2x2xi8>
//       CHECK:   arith.sitofp
func.func @only_what_is_beneath_a_widening_is_done() -> tensor<2x2xf32> {
  %c = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %empty = tensor.empty() : tensor<2x2xi8>
  %t = linalg.transpose ins(%c : tensor<2x2xi8>) outs(%empty : tensor<2x2xi8>) permutation = [1, 0]
  %r = arith.sitofp %t : tensor<2x2xi8> to tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}

// CHECK-LABEL: @broadcast_stays
//       CHECK:   arith.constant dense<[1, 2]> : tensor<2xi32>
//       CHECK:   linalg.generic
func.func @broadcast_stays() -> tensor<8x2xi32> {
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  %empty = tensor.empty() : tensor<8x2xi32>
  %r = linalg.broadcast ins(%c : tensor<2xi32>) outs(%empty : tensor<8x2xi32>) dimensions = [0]
  return %r : tensor<8x2xi32>
}

// CHECK-LABEL: @barrier_hides_a_constant
//       CHECK:   math.sqrt
func.func @barrier_hides_a_constant() -> tensor<2xf32> {
  %c = util.unfoldable_constant dense<[9.0, 25.0]> : tensor<2xf32>
  %r = math.sqrt %c : tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @check_that_holds_is_gone
//  CHECK-NEXT:   %[[QUOTIENTS:.+]] = arith.constant dense<[7, 5]>
//  CHECK-NEXT:   return %[[QUOTIENTS]]
func.func @check_that_holds_is_gone() -> tensor<2xi32> {
  %a = arith.constant dense<[14, 15]> : tensor<2xi32>
  %b = arith.constant dense<[2, 3]> : tensor<2xi32>
  %r = arith.divsi %a, %b : tensor<2xi32>
  return %r : tensor<2xi32>
}
