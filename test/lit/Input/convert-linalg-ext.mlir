// RUN: stepwell-opt %s --split-input-file | stepwell-opt --split-input-file -o /dev/null
// RUN: stepwell-opt %s --split-input-file --input-convert-linalg-ext --mlir-print-local-scope \
// RUN:   | FileCheck %s

#q = affine_map<(m, d, k, n) -> (m, d)>
#k = affine_map<(m, d, k, n) -> (k, d)>
#v = affine_map<(m, d, k, n) -> (k, n)>
#none = affine_map<(m, d, k, n) -> ()>
#o = affine_map<(m, d, k, n) -> (m, n)>
!T = tensor<4x4xf32>

//   CHECK-LABEL: @every_syntax
// CHECK-COUNT-5:   sw.attention {indexing_maps = [{{.*}} -> (d0, d1)>, {{.*}} -> (d2, d1)>, {{.*}} -> (d2, d3)>, {{.*}} -> ()>, {{.*}} -> (d0, d3)>]} ins({{.*}}) outs(%arg0 : tensor<4x4xf32>) -> tensor
func.func @every_syntax(%x: !T, %s: f32) {
  %0 = iree_linalg_ext.attention ins(%x, %x, %x : !T, !T, !T) outs(%x : !T) -> !T
  %1 = iree_linalg_ext.attention {indexing_maps = [#q, #k, #v, #o]}
      ins(%x, %x, %x, %s : !T, !T, !T, f32) outs(%x : !T) -> !T
  %2 = iree_linalg_ext.attention
      <indexing_maps = [#q, #k, #v, #none, #o], decomposition_config = {qk_attrs = {}}>
      ins(%x, %x, %x, %s : !T, !T, !T, f32) outs(%x : !T) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !T
  %3 = "iree_linalg_ext.attention"(%x, %x, %x, %s, %x) <{indexing_maps = [#q, #k, #v, #none, #o]}> ({
  ^bb0(%score: f32):
    "iree_linalg_ext.yield"(%score) : (f32) -> ()
  }) : (!T, !T, !T, f32, !T) -> !T
  %4 = iree_linalg_ext.attention <{indexing_maps = [#q, #k, #v, #none, #o]}>
      ins(%x, %x, %x, %s : !T, !T, !T, f32) outs(%x : !T) -> !T
  return
}

// -----

// CHECK-LABEL: @gather_reads_each_element
//       CHECK:   linalg.generic
//       CHECK:     %[[ID:.+]] = tensor.extract %arg1
//       CHECK:     %[[ROW:.+]] = arith.index_cast %[[ID]]
//       CHECK:     tensor.extract %arg0[%[[ROW]],
func.func @gather_reads_each_element(%table: tensor<9x4xf32>, %ids: tensor<2xi32>,
                                     %out: tensor<2x4xf32>) {
  %0 = iree_linalg_ext.gather dimension_map = [0] ins(%table, %ids : tensor<9x4xf32>, tensor<2xi32>)
      outs(%out : tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}
