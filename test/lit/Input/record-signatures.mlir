// RUN: stepwell-opt %s --input-drop-hints --input-insert-checks --input-record-signatures | FileCheck %s

// CHECK-LABEL: @arguments_keep_their_names
//  CHECK-SAME:   <name = "image", type = tensor<2xf32>,
//  CHECK-SAME:   <name = "scale", type = f32,
func.func @arguments_keep_their_names(%x: tensor<2xf32> {iree.abi.name = "image"},
                                      %y: f32 loc("scale")) {
  return
}

// CHECK-LABEL: @unrelated_sizes_have_their_own_symbols
//  CHECK-SAME:   symbols = [0, 1]
//  CHECK-SAME:   symbols = [2]
func.func @unrelated_sizes_have_their_own_symbols(%x: tensor<?x?xf32>, %y: tensor<?xf32>) {
  return
}

// CHECK-LABEL: @sizes_that_must_agree_share_a_symbol
//  CHECK-SAME:   symbols = [0, 1]
//  CHECK-SAME:   symbols = [1, 2]
//  CHECK-SAME:   symbols = [0, 2]
//  CHECK-SAME:   -> <{{.*}} symbols = [0, 2]
func.func @sizes_that_must_agree_share_a_symbol(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>,
                                                %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>)
      -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @only_size_that_works_is_suggested
//  CHECK-SAME:   suggestions = [-1, 4]
func.func @only_size_that_works_is_suggested(%t: tensor<?x?xf32>) -> tensor<?x4xf32> {
  %r = tensor.cast %t : tensor<?x?xf32> to tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: @check_under_a_branch_binds_no_caller
//  CHECK-SAME:   suggestions = [-1]
func.func @check_under_a_branch_binds_no_caller(%t: tensor<?xf32>, %taken: i1) {
  scf.if %taken {
    %r = tensor.cast %t : tensor<?xf32> to tensor<4xf32>
  }
  return
}
