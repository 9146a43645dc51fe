// Upstream's rewrites that have no pass of their own.

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @lower_scans_and_concats(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %f {
      transform.apply_patterns.vector.lower_scan
      transform.apply_patterns.tensor.decompose_concat
    } : !op
    transform.yield
  }
  transform.named_sequence @lower_vectors(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %f {
      transform.apply_patterns.vector.lower_bitcast
      transform.apply_patterns.vector.lower_broadcast
      transform.apply_patterns.vector.lower_create_mask
      transform.apply_patterns.vector.lower_interleave
      transform.apply_patterns.vector.lower_outerproduct
      transform.apply_patterns.vector.lower_scan
      transform.apply_patterns.vector.lower_shape_cast
      transform.apply_patterns.vector.lower_transpose lowering_strategy = shuffle_1d
    } : !op
    transform.yield
  }
  transform.named_sequence @lower_to_outer_products(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %f {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = outerproduct
    } : !op
    transform.yield
  }
  transform.named_sequence @lower_transfers(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %f {
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.lower_transfer max_transfer_rank = 2
    } : !op
    transform.yield
  }
  transform.named_sequence @tile(%root: !op {transform.readonly}) {
    %ops = transform.structured.match attributes {three_loops} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %ops tile_sizes [4, 2, 4]
        : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
  transform.named_sequence @vectorize_with_masks(%root: !op {transform.readonly}) {
    %ops = transform.structured.match attributes {three_loops} in %root : (!op) -> !op
    transform.structured.vectorize %ops vector_sizes [4, 2, 4] : !op
    transform.yield
  }
  transform.named_sequence @vectorize(%root: !op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %done = transform.structured.vectorize_children_and_apply_patterns %f
        {vectorize_nd_extract, vectorize_padding} : (!op) -> !op
    transform.yield
  }
}
