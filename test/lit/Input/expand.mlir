// RUN: stepwell-opt %s --input-note-origins --input-expand-tensor-ops --input-expand-arithmetic \
// RUN:   --input-insert-checks | FileCheck %s

// CHECK-LABEL: @gather_checks_only_its_data
//       CHECK:   linalg.generic
//       CHECK:     sw.assert {{.*}} "tensor.gather: index {} is outside dimension 0
//   CHECK-NOT:     sw.assert
//       CHECK:     tensor.extract %arg0
func.func @gather_checks_only_its_data(%t: tensor<4x?xf32>, %at: tensor<?x1xi32>) -> tensor<?x?xf32> {
  %r = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x?xf32>, tensor<?x1xi32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @arithmetic_keeps_its_name
//       CHECK:   sw.assert {{.*}} "arith.addf: sizes disagree
//       CHECK:   linalg.generic
//       CHECK:     arith.addf %{{.+}}, %{{.+}} : f32
func.func @arithmetic_keeps_its_name(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.addf %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @index_op_is_checked_as_arith
//       CHECK:   sw.assert {{.*}} "index.divu: division by zero"
//       CHECK:   arith.divui
func.func @index_op_is_checked_as_arith(%x: index, %y: index) -> index {
  %r = index.divu %x, %y
  return %r : index
}
