// RUN: stepwell-opt %s --input-lower-control-flow | FileCheck %s

// CHECK-LABEL: @branches_become_an_if
//   CHECK-NOT:   cf.cond_br
//       CHECK:   scf.if %arg0
func.func @branches_become_an_if(%taken: i1, %a: tensor<4xf32>) -> tensor<4xf32> {
  cf.cond_br %taken, ^change, ^done(%a : tensor<4xf32>)
^change:
  %e = math.exp %a : tensor<4xf32>
  cf.br ^done(%e : tensor<4xf32>)
^done(%r: tensor<4xf32>):
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @forall_carries_its_outputs
//       CHECK:   scf.for %[[I:.+]] = {{.*}} iter_args(%[[OUT:.+]] = %arg1)
//       CHECK:     %[[NEXT:.+]] = tensor.insert_slice %arg0 into %[[OUT]][%[[I]]]
//       CHECK:     scf.yield %[[NEXT]]
func.func @forall_carries_its_outputs(%x: tensor<2xf32>, %t: tensor<8xf32>) -> tensor<8xf32> {
  %r = scf.forall (%i) = (0) to (8) step (2) shared_outs(%out = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @assert_does_not_abort
//       CHECK:   sw.assert %arg0, "no"
func.func @assert_does_not_abort(%holds: i1) {
  cf.assert %holds, "no"
  return
}
