// RUN: stepwell-opt %s --input-convert-buffer-views | FileCheck %s

// CHECK-LABEL: @views_become_tensors(%arg0: tensor<?xf32>) -> (tensor<?xf32>, index)
//       CHECK:   %[[SIZE:.+]] = tensor.dim %arg0
//  CHECK-NEXT:   return %arg0, %[[SIZE]]
util.func @views_become_tensors(%view: !hal.buffer_view) -> (!hal.buffer_view, index) {
  %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
  %t = hal.tensor.import on(#hal.device.affinity<@d>) %view "x"
      : !hal.buffer_view -> tensor<?xf32>{%n}
  %r = hal.tensor.export %t "y" : tensor<?xf32>{%n} -> !hal.buffer_view
  util.return %r, %n : !hal.buffer_view, index
}
