// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --input-convert-tosa \
// RUN:   --mlir-print-local-scope | FileCheck %s --implicit-check-not='= tosa.'

// CHECK-LABEL: @static_broadcasts_are_maps
//  CHECK-SAME:   -> tensor<4x8xf32>
//       CHECK:   linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, 0)>,
func.func @static_broadcasts_are_maps(%a: tensor<4x1xf32>, %b: tensor<4x8xf32>) -> tensor<*xf32> {
  %sum = tosa.add %a, %b : (tensor<4x1xf32>, tensor<4x8xf32>) -> tensor<*xf32>
  return %sum : tensor<*xf32>
}

// CHECK-LABEL: @one_batch_size_never_broadcasts
//   CHECK-NOT:   tensor.extract_slice
//       CHECK:   return
func.func @one_batch_size_never_broadcasts(%x: tensor<?x2x4xf32>) -> tensor<?x8xf32> {
  %shape = tosa.const_shape {values = dense<[-1, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %y = tosa.exp %x : (tensor<?x2x4xf32>) -> tensor<?x2x4xf32>
  %a = tosa.reshape %x, %shape : (tensor<?x2x4xf32>, !tosa.shape<2>) -> tensor<?x8xf32>
  %b = tosa.reshape %y, %shape : (tensor<?x2x4xf32>, !tosa.shape<2>) -> tensor<?x8xf32>
  %sum = tosa.add %a, %b : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  return %sum : tensor<?x8xf32>
}

// CHECK-LABEL: @zero_points_stay_out_of_the_convolution
//       CHECK:   %[[PADDED:.+]] = tensor.pad
//       CHECK:   linalg.generic {{.*}} ins(%[[PADDED]], %arg1 : tensor<1x6x6x2xi8>, tensor<3x3x3x2xi8>)
//  CHECK-NEXT:   ^bb0
//  CHECK-NEXT:   arith.extsi
//  CHECK-NEXT:   arith.extsi
//  CHECK-NEXT:   arith.muli
//  CHECK-NEXT:   arith.addi
//  CHECK-NEXT:   linalg.yield
func.func @zero_points_stay_out_of_the_convolution(
    %x: tensor<1x4x4x2xi8>, %w: tensor<3x3x3x2xi8>, %bias: tensor<3xi32>) -> tensor<1x4x4x3xi32> {
  %point = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %bias, %point, %zero {
    acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>
  } : (tensor<1x4x4x2xi8>, tensor<3x3x3x2xi8>, tensor<3xi32>, tensor<1xi8>, tensor<1xi8>)
      -> tensor<1x4x4x3xi32>
  return %y : tensor<1x4x4x3xi32>
}

// -----

func.func @sizes_that_inference_shows_to_be_wrong(%a: tensor<3xf32>, %b: tensor<4xf32>) {
  %c = tosa.abs %a : (tensor<3xf32>) -> tensor<?xf32>
  // expected-error @+1 {{tosa.add: sizes 3 and 4 of dimension 0 do not broadcast}}
  %sum = tosa.add %c, %b : (tensor<?xf32>, tensor<4xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @no_rank_to_start_from(%a: tensor<*xf32>) {
  // expected-error @+1 {{must follow from the ranked arguments of its function}}
  %b = tosa.abs %a : (tensor<*xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @custom(%a: tensor<3xf32>) {
  // expected-error @+1 {{the custom operator 'Blur' has no meaning}}
  %b = tosa.custom %a {operator_name = "Blur", domain_name = "", implementation_attrs = ""}
      : (tensor<3xf32>) -> tensor<3xf32>
  return
}
