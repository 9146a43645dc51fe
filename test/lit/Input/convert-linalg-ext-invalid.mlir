// RUN: stepwell-opt %s --split-input-file --input-convert-linalg-ext --verify-diagnostics

!T = tensor<4x4xf32>
func.func @sizes(%x: !T, %y: tensor<5x4xf32>) {
  // expected-error @+1 {{sizes disagree: loop d2 of an attention has 4, but dimension 0 of operand 2}}
  %0 = iree_linalg_ext.attention ins(%x, %x, %y : !T, !T, tensor<5x4xf32>) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @too_few_maps(%x: !T) {
  // expected-error @+1 {{attention needs an indexing map for each of its 5 operands, but has 2}}
  %0 = iree_linalg_ext.attention {indexing_maps = [
        affine_map<(m, d, k, n) -> (m, d)>,
        affine_map<(m, d, k, n) -> (k, d)>]}
      ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @computed_index(%x: !T) {
  // expected-error @+1 {{indexing map 1 of an attention must have 4 loops, and pick a different one}}
  %0 = iree_linalg_ext.attention {indexing_maps = [
        affine_map<(m, d, k, n) -> (m, d)>,
        affine_map<(m, d, k, n) -> (k floordiv 2, d)>,
        affine_map<(m, d, k, n) -> (k, n)>,
        affine_map<(m, d, k, n) -> (m, n)>]}
      ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @no_role(%x: !T) {
  // expected-error @+1 {{loop d1 of an attention is none of a batch, a row, a column, a key or the depth}}
  %0 = iree_linalg_ext.attention {indexing_maps = [
        affine_map<(m, d, k, n) -> (m, d)>,
        affine_map<(m, d, k, n) -> (k, d)>,
        affine_map<(m, d, k, n) -> (d, n)>,
        affine_map<(m, d, k, n) -> (m, n)>]}
      ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @integers(%x: !T, %y: tensor<4x4xi8>) {
  // expected-error @+1 {{takes floats, or integers as a mask, not}}
  %0 = iree_linalg_ext.attention ins(%y, %x, %x : tensor<4x4xi8>, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @one_destination(%x: !T) {
  // expected-error @+1 {{cannot have 3 operands in `ins` and 1 in `outs`}}
  %0 = iree_linalg_ext.online_attention ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @region(%x: !T) {
  // expected-error @+1 {{needs a region that takes ('f32') and yields 'f32'}}
  %0 = iree_linalg_ext.attention ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) {
  ^bb0(%a: f32, %b: f32):
    iree_linalg_ext.yield %a : f32
  } -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @unknown_setting(%x: !T) {
  // expected-error @+1 {{has no setting 'causal'}}
  %0 = iree_linalg_ext.attention <causal = true> ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @dimension_map(%x: !T, %ids: tensor<4xi32>) {
  // expected-error @+1 {{needs a `dimension_map` that permutes the first dimensions}}
  %0 = iree_linalg_ext.gather dimension_map = [1] ins(%x, %ids : !T, tensor<4xi32>) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @float_indices(%x: !T) {
  // expected-error @+1 {{needs signless integers as indices}}
  %0 = iree_linalg_ext.gather dimension_map = [0] ins(%x, %x : !T, !T) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @ranks(%x: !T, %ids: tensor<4x4x4x4xi32>) {
  // expected-error @+1 {{cannot pair}}
  %0 = iree_linalg_ext.scatter dimension_map = [0] ins(%x, %ids : !T, tensor<4x4x4x4xi32>)
      outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @dimension(%x: !T) {
  // expected-error @+1 {{names dimension 2, which}}
  %0 = iree_linalg_ext.sort dimension(2) outs(%x : !T) -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @comparator(%x: !T) {
  // expected-error @+1 {{needs a region that takes ('f32', 'f32') and yields 'i1'}}
  %0 = iree_linalg_ext.sort dimension(0) outs(%x : !T) {
  ^bb0(%a: f32, %b: f32):
    iree_linalg_ext.yield %a : f32
  } -> !T
  return
}

// -----

!T = tensor<4x4xf32>
func.func @shapes(%x: !T, %y: tensor<5x9xf32>) {
  // expected-error @+1 {{has operands whose shapes do not go together}}
  %0 = iree_linalg_ext.topk_v2 dimension(1) ins(%y : tensor<5x9xf32>) outs(%x : !T) -> !T
  return
}
