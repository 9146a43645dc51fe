func.func @packs(%x: tensor<4x6xf32>) -> (tensor<2x2x2x3xf32>, tensor<4x6xf32>) {
  %tiles = linalg.init_tensor [2, 2, 2, 3] : tensor<2x2x2x3xf32>
  %packed = tensor.pack %x inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %tiles
      : tensor<4x6xf32> -> tensor<2x2x2x3xf32>
  %plain = tensor.empty() : tensor<4x6xf32>
  %back = "tensor.unpack"(%packed, %plain)
      <{inner_dims_pos = array<i64: 0, 1>, static_inner_tiles = array<i64: 2, 3>}>
      : (tensor<2x2x2x3xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
  return %packed, %back : tensor<2x2x2x3xf32>, tensor<4x6xf32>
}

// -----
func.func @transposed_matmuls(%a: tensor<3x4xf32>, %b: tensor<2x3x4xf32>)
    -> (tensor<4x4xf32>, tensor<3x3xf32>, tensor<2x4x4xf32>, tensor<2x3x3xf32>) {
  %z0 = arith.constant dense<0.0> : tensor<4x4xf32>
  %z1 = arith.constant dense<0.0> : tensor<3x3xf32>
  %z2 = arith.constant dense<0.0> : tensor<2x4x4xf32>
  %z3 = arith.constant dense<0.0> : tensor<2x3x3xf32>
  %a2 = math.abs %a : tensor<3x4xf32>
  %b2 = arith.maxf %b, %b : tensor<2x3x4xf32>
  %b3 = math.exp %b2 : tensor<2x3x4xf32>
  %0 = linalg.matmul_transpose_a ins(%a, %a2 : tensor<3x4xf32>, tensor<3x4xf32>)
      outs(%z0 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.matmul_transpose_b {cast = #linalg.type_fn<cast_signed>}
      ins(%a, %a2 : tensor<3x4xf32>, tensor<3x4xf32>) outs(%z1 : tensor<3x3xf32>) -> tensor<3x3xf32>
  %2 = linalg.batch_matmul_transpose_a ins(%b, %b3 : tensor<2x3x4xf32>, tensor<2x3x4xf32>)
      outs(%z2 : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  %3 = linalg.batch_matmul_transpose_b ins(%b, %b3 : tensor<2x3x4xf32>, tensor<2x3x4xf32>)
      outs(%z3 : tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  return %0, %1, %2, %3 : tensor<4x4xf32>, tensor<3x3xf32>, tensor<2x4x4xf32>, tensor<2x3x3xf32>
}

// -----
!rows = tensor<?x2x3xf32>

func.func @elementwise(%x: tensor<?xf32>, %n: tensor<?xi8>) -> tensor<?x2x3xf32> {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = linalg.init_tensor [%size] : tensor<?xf32>
  %twos = linalg.fill(%two, %empty) : f32, tensor<?xf32> -> tensor<?xf32>
  %0 = linalg.elemwise_unary ins(%x : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %1 = linalg.elemwise_binary {fun = #linalg.binary_fn<sub>, cast = #linalg.type_fn<cast_unsigned>}
      ins(%0, %n : tensor<?xf32>, tensor<?xi8>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %2 = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>}
      ins(%1, %two : tensor<?xf32>, f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %3 = linalg.map ins(%2, %twos : tensor<?xf32>, tensor<?xf32>) outs(%empty : tensor<?xf32>)
      (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  }
  %4 = tensor.expand_shape %3 [[0, 1, 2]]  // A comment, with a > and a {.
      : tensor<?xf32> into !rows
  return %4 : !rows
}

// -----
// In the generic form of 2022: lists in brackets, `value`, and an axis of i64.
func.func @tosa_shapes(%x: tensor<2x3x4xf32>, %bias: tensor<6xf32>) -> tensor<1x8xf32> {
  %order = "tosa.const"() {value = dense<[2, 0, 1]> : tensor<3xi32>} : () -> tensor<3xi32>
  %0 = "tosa.transpose"(%x, %order) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<4x2x3xf32>
  %1 = "tosa.reshape"(%0) {new_shape = [-1, 6]} : (tensor<4x2x3xf32>) -> tensor<4x6xf32>
  %2 = "tosa.mul"(%1, %bias) {shift = 0 : i32} : (tensor<4x6xf32>, tensor<6xf32>) -> tensor<4x6xf32>
  %3 = "tosa.slice"(%2) {start = [1, 2], size = [3, 3]} : (tensor<4x6xf32>) -> tensor<3x3xf32>
  %amounts = arith.constant dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>
  %4 = "tosa.pad"(%3, %amounts) : (tensor<3x3xf32>, tensor<2x2xi64>) -> tensor<4x4xf32>
  %5 = "tosa.tile"(%4) {multiples = [1, 2]} : (tensor<4x4xf32>) -> tensor<4x8xf32>
  %6 = "tosa.clamp"(%5) {min_fp = -0.5 : f32, max_fp = 3.40282347E+38 : f32, min_int = 0 : i64,
                         max_int = 2147483647 : i64} : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %7 = "tosa.negate"(%6) : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %8 = "tosa.reduce_sum"(%7) {axis = 0 : i64} : (tensor<4x8xf32>) -> tensor<1x8xf32>
  return %8 : tensor<1x8xf32>
}

// -----
// In the custom form of 2024. Both strides leave input over.
func.func @tosa_quantized(%x: tensor<1x10x10x3xi8>, %w: tensor<4x3x3x3xi8>, %v: tensor<5x4xi8>)
    -> tensor<1x5xi32> {
  %bias = "tosa.const"() <{value = dense<[1, -2, 3, 400]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %0 = tosa.conv2d %x, %w, %bias {
    dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 2, 2>,
    quantization_info = #tosa.conv_quant<input_zp = -128, weight_zp = 0>
  } : (tensor<1x10x10x3xi8>, tensor<4x3x3x3xi8>, tensor<4xi32>) -> tensor<1x5x5x4xi32>
  %1 = tosa.rescale %0 {
    double_round = true, input_zp = 0 : i32, output_zp = -3 : i32, per_channel = false,
    multiplier = array<i32: 1234567890>, scale32 = true, shift = array<i8: 41>
  } : (tensor<1x5x5x4xi32>) -> tensor<1x5x5x4x!quant.uniform<i8:f32, 0.1:-3>>
  %2 = tosa.clamp %1 {max_fp = 0.0 : f32, max_int = 300 : i64, min_fp = 0.0 : f32, min_int = -90 : i64}
      : (tensor<1x5x5x4x!quant.uniform<i8:f32, 0.1:-3>>)
      -> tensor<1x5x5x4x!quant.uniform<i8:f32, 0.1:-3>>
  %3 = tosa.max_pool2d %2 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>,
                           stride = array<i64: 2, 2>, nan_mode = "PROPAGATE"}
      : (tensor<1x5x5x4x!quant.uniform<i8:f32, 0.1:-3>>)
      -> tensor<1x2x2x4x!quant.uniform<i8:f32, 0.1:-3>>
  %4 = tosa.avg_pool2d %3 {
    kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>,
    quantization_info = #tosa.unary_quant<input_zp = -3, output_zp = 7>
  } : (tensor<1x2x2x4x!quant.uniform<i8:f32, 0.1:-3>>) -> tensor<1x1x1x4x!quant.uniform<i8:f32, 0.1:7>>
  %stored = quant.scast %4 : tensor<1x1x1x4x!quant.uniform<i8:f32, 0.1:7>> to tensor<1x1x1x4xi8>
  %5 = tosa.reshape %stored {new_shape = array<i64: 1, 4>} : (tensor<1x1x1x4xi8>) -> tensor<1x4xi8>
  %ones = "tosa.const"() <{value = dense<1> : tensor<5xi32>}> : () -> tensor<5xi32>
  %6 = tosa.fully_connected %5, %v, %ones
      {quantization_info = #tosa.conv_quant<input_zp = 7, weight_zp = -2>}
      : (tensor<1x4xi8>, tensor<5x4xi8>, tensor<5xi32>) -> tensor<1x5xi32>
  %three = "tosa.const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
  %7 = tosa.div %6, %three : (tensor<1x5xi32>, tensor<i32>) -> tensor<1x5xi32>
  return %7 : tensor<1x5xi32>
}

// -----
func.func @tosa_images(%x: tensor<1x3x3x2xf32>, %w: tensor<2x3x3x2xf32>, %bias: tensor<2xf32>)
    -> tensor<1x12x12x2xf32> {
  %0 = tosa.transpose_conv2d %x, %w, %bias {
    out_pad = array<i64: 0, 0, 0, 0>, out_shape = array<i64: 1, 6, 6, 2>, stride = array<i64: 2, 2>
  } : (tensor<1x3x3x2xf32>, tensor<2x3x3x2xf32>, tensor<2xf32>) -> tensor<1x6x6x2xf32>
  %1 = tosa.resize %0 {
    border = array<i64: 1, 1>, mode = "BILINEAR", offset = array<i64: -1, -1>,
    scale = array<i64: 4, 2, 4, 2>
  } : (tensor<1x6x6x2xf32>) -> tensor<1x12x12x2xf32>
  return %1 : tensor<1x12x12x2xf32>
}

// -----
func.func @tosa_branch(%take: tensor<i1>, %x: tensor<?x?x?xf32>, %y: tensor<?x?xf32>)
    -> tensor<?x?x?xf32> {
  %sum = tosa.add %x, %y : (tensor<?x?x?xf32>, tensor<?x?xf32>) -> tensor<?x?x?xf32>
  %0 = tosa.cond_if %take -> (tensor<?x?x?xf32>) {
    %product = tosa.matmul %sum, %x : (tensor<?x?x?xf32>, tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
    tosa.yield %product : tensor<?x?x?xf32>
  } else {
    tosa.yield %sum : tensor<?x?x?xf32>
  }
  return %0 : tensor<?x?x?xf32>
}

// -----
// Not old, but from an MLIR that is newer than ours.
func.func @tosa_clauses(%x: tensor<1x4x4x2xf32>) -> tensor<2x1x2xi32> {
  %half = tosa.const values(dense<0.5> : tensor<1x1x1x1xf32>) : () -> tensor<1x1x1x1xf32>
  %0 = tosa.minimum %x, %half nan_mode<IGNORE>
      : (tensor<1x4x4x2xf32>, tensor<1x1x1x1xf32>) -> tensor<1x4x4x2xf32>
  %1 = tosa.max_pool2d %0 kernel([2, 1]) stride([2, 1]) pad([0, 0, 0, 0])
      : (tensor<1x4x4x2xf32>) -> tensor<1x2x4x2xf32>
  %2 = tosa.transpose %1 perms([3, 0, 1, 2]) : (tensor<1x2x4x2xf32>) -> tensor<2x1x2x4xf32>
  %3 = tosa.argmax %2 axis(3) : (tensor<2x1x2x4xf32>) -> tensor<2x1x2xi32>
  return %3 : tensor<2x1x2xi32>
}
