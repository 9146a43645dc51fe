// RUN: stepwell-opt %s --input-insert-checks --input-resolve-sizes --canonicalize | FileCheck %s

// CHECK-LABEL: @a_chain_checks_each_pair_once
//       CHECK:   %[[N:.+]] = tensor.dim %arg0
//       CHECK:   sw.assert
//   CHECK-NOT:   {{sw.assert|tensor.dim}}
//       CHECK:   return %{{.+}}, %[[N]]
func.func @a_chain_checks_each_pair_once(%a: tensor<?xf32>, %b: tensor<?xf32>)
    -> (tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %x = linalg.add ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%b : tensor<?xf32>) -> tensor<?xf32>
  %y = linalg.mul ins(%b, %x : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  return %y, %n : tensor<?xf32>, index
}

// CHECK-LABEL: @a_check_in_a_branch_says_nothing_after_it
//       CHECK:   scf.if
//       CHECK:     sw.assert
//       CHECK:   }
//       CHECK:   sw.assert
func.func @a_check_in_a_branch_says_nothing_after_it(%taken: i1, %a: tensor<?xf32>, %i: index) -> f32 {
  scf.if %taken {
    %inside = tensor.extract %a[%i] : tensor<?xf32>
  }
  %after = tensor.extract %a[%i] : tensor<?xf32>
  return %after : f32
}

// CHECK-LABEL: @a_check_precedes_the_ops_that_it_makes_static
//       CHECK:   sw.assert
//       CHECK:   linalg.exp {{.*}} -> tensor<4xf32>
func.func @a_check_precedes_the_ops_that_it_makes_static(%a: tensor<?xf32>) -> tensor<4xf32> {
  %e = linalg.exp ins(%a : tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32>
  %r = tensor.cast %e : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @a_loop_keeps_a_size
//       CHECK:   %[[N:.+]] = tensor.dim %arg0
//       CHECK:   return %[[N]]
func.func @a_loop_keeps_a_size(%a: tensor<?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> tensor<?xf32> {
    %e = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %e : tensor<?xf32>
  }
  %size = tensor.dim %r, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @a_loop_changes_a_size
//       CHECK:   %[[GROWN:.+]] = scf.for
//       CHECK:   tensor.dim %[[GROWN]]
func.func @a_loop_changes_a_size(%a: tensor<?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> tensor<?xf32> {
    %e = tensor.concat dim(0) %x, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %e : tensor<?xf32>
  }
  %size = tensor.dim %r, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @an_index_that_is_known_to_be_inside
//   CHECK-NOT:   sw.assert
func.func @an_index_that_is_known_to_be_inside(%a: tensor<?xi8>, %table: tensor<256xi8>)
    -> tensor<?xi8> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a : tensor<?xi8>) {
  ^bb0(%out: i8):
    %i = linalg.index 0 : index
    %byte = tensor.extract %a[%i] : tensor<?xi8>
    %entry = arith.index_castui %byte : i8 to index
    %found = tensor.extract %table[%entry] : tensor<256xi8>
    linalg.yield %found : i8
  } -> tensor<?xi8>
  return %r : tensor<?xi8>
}

// CHECK-LABEL: @nothing_follows_a_certain_failure
//       CHECK:   sw.assert %false, "linalg.exp: sizes disagree
//  CHECK-NEXT:   return
func.func @nothing_follows_a_certain_failure(%a: tensor<4xf32>, %b: tensor<5xf32>) -> tensor<?xf32> {
  %x = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %y = tensor.cast %b : tensor<5xf32> to tensor<?xf32>
  %r = linalg.exp ins(%x : tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
