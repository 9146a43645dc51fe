// The tensor dialect. printing.py gives the inputs.

// The argument is read after both updates, which must leave it alone.
func.func @updates(%t: tensor<4x6xi32>, %part: tensor<3xi32>, %s: i32, %i1: index, %i2: index)
    -> (tensor<4x6xi32>, tensor<2x2xi32>, i32) {
  %0 = tensor.insert %s into %t[%i1, %i2] : tensor<4x6xi32>
  %1 = tensor.insert_slice %part into %0[%i2, %i1] [1, 3] [1, %i2]
      : tensor<3xi32> into tensor<4x6xi32>
  %2 = tensor.extract_slice %t[%i1, 0] [2, 2] [1, %i2] : tensor<4x6xi32> to tensor<2x2xi32>
  %3 = tensor.extract %t[%i1, %i2] : tensor<4x6xi32>
  return %1, %2, %3 : tensor<4x6xi32>, tensor<2x2xi32>, i32
}

func.func @slice_into_itself(%t: tensor<8xi16>, %i2: index) -> tensor<8xi16> {
  %part = tensor.extract_slice %t[0] [5] [1] : tensor<8xi16> to tensor<5xi16>
  %0 = tensor.insert_slice %part into %t[%i2] [5] [1] : tensor<5xi16> into tensor<8xi16>
  return %0 : tensor<8xi16>
}

func.func @reshapes(%t: tensor<4x12xi8>, %i2: index, %i3: index, %i6: index)
    -> (tensor<2x2x3x2xi8>, tensor<24xi8>, tensor<8x6xi8>) {
  %odd = tensor.extract_slice %t[0, 1] [4, %i6] [1, 2] : tensor<4x12xi8> to tensor<4x?xi8>
  %split = tensor.expand_shape %odd [[0, 1], [2, 3]] output_shape [2, 2, %i3, 2]
      : tensor<4x?xi8> into tensor<2x2x?x2xi8>
  %0 = tensor.cast %split : tensor<2x2x?x2xi8> to tensor<2x2x3x2xi8>
  %flat = tensor.collapse_shape %odd [[0, 1]] : tensor<4x?xi8> into tensor<?xi8>
  %1 = tensor.cast %flat : tensor<?xi8> to tensor<24xi8>
  %i8 = arith.addi %i2, %i6 : index
  %shape = tensor.from_elements %i8, %i6 : tensor<2xindex>
  %2 = tensor.reshape %t(%shape) : (tensor<4x12xi8>, tensor<2xindex>) -> tensor<8x6xi8>
  return %0, %1, %2 : tensor<2x2x3x2xi8>, tensor<24xi8>, tensor<8x6xi8>
}

func.func @sizes(%t: tensor<2x3x5xf32>, %i2: index) -> (index, index) {
  %any = tensor.cast %t : tensor<2x3x5xf32> to tensor<*xf32>
  %0 = tensor.rank %any : tensor<*xf32>
  %1 = tensor.dim %t, %i2 : tensor<2x3x5xf32>
  return %0, %1 : index, index
}

func.func @pads(%t: tensor<2x3xi64>, %s: i64, %i1: index) -> (tensor<4x5xi64>, tensor<3x6xi64>) {
  %0 = tensor.pad %t low[%i1, 0] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %s : i64
  } : tensor<2x3xi64> to tensor<4x5xi64>
  %1 = tensor.pad %t low[0, 2] high[1, 1] {
  ^bb0(%i: index, %j: index):
    %k = affine.apply affine_map<(i, j) -> (10 * i + j)>(%i, %j)
    %value = arith.index_cast %k : index to i64
    tensor.yield %value : i64
  } : tensor<2x3xi64> to tensor<3x6xi64>
  return %0, %1 : tensor<4x5xi64>, tensor<3x6xi64>
}

func.func @new_tensors(%t: tensor<3x2xi32>, %s: i32, %i2: index) -> tensor<2x6xi32> {
  %transposed = tensor.generate %i2 {
  ^bb0(%i: index, %j: index):
    %value = tensor.extract %t[%j, %i] : tensor<3x2xi32>
    tensor.yield %value : i32
  } : tensor<?x3xi32>
  %splat = tensor.splat %s[%i2] : tensor<?x1xi32>
  %part = tensor.extract_slice %t[1, 0] [2, 2] [1, 1] : tensor<3x2xi32> to tensor<2x2xi32>
  %empty = bufferization.alloc_tensor() : tensor<2x2xi32>
  %filled = bufferization.materialize_in_destination %part in %empty
      : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %0 = tensor.concat dim(1) %splat, %transposed, %filled
      : (tensor<?x1xi32>, tensor<?x3xi32>, tensor<2x2xi32>) -> tensor<2x6xi32>
  return %0 : tensor<2x6xi32>
}

func.func @complex_elements(%a: f32, %b: f32, %i1: index) -> (f32, f32) {
  %x = complex.create %a, %b : complex<f32>
  %y = complex.create %b, %a : complex<f32>
  %t = tensor.from_elements %x, %x, %x, %y : tensor<4xcomplex<f32>>
  %odd = tensor.extract_slice %t[1] [2] [2] : tensor<4xcomplex<f32>> to tensor<2xcomplex<f32>>
  %z = tensor.extract %odd[%i1] : tensor<2xcomplex<f32>>
  %0 = complex.re %z : complex<f32>
  %1 = complex.im %z : complex<f32>
  return %0, %1 : f32, f32
}
