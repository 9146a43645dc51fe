// Structured ops, for upstream's passes to turn into the other dialects. No tile divides a size.

func.func @matmul(%a: tensor<5x7xi8>, %b: tensor<7x3xi8>, %c: tensor<5x3xi32>) -> tensor<5x3xi32> {
  %0 = linalg.matmul {three_loops} ins(%a, %b : tensor<5x7xi8>, tensor<7x3xi8>)
      outs(%c : tensor<5x3xi32>) -> tensor<5x3xi32>
  return %0 : tensor<5x3xi32>
}

func.func @permuted(%a: tensor<3x6x5xf32>, %b: tensor<6xf32>, %c: tensor<6x5x3xf32>)
    -> tensor<6x5x3xf32> {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (j, k, i)>, affine_map<(i, j, k) -> (k)>,
                       affine_map<(i, j, k) -> (k, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"], three_loops}
      ins(%a, %b : tensor<3x6x5xf32>, tensor<6xf32>) outs(%c : tensor<6x5x3xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %product = arith.mulf %x, %y : f32
    %sum = arith.subf %product, %z : f32
    linalg.yield %sum : f32
  } -> tensor<6x5x3xf32>
  return %0 : tensor<6x5x3xf32>
}

func.func @maxima(%a: tensor<5x3x6xi16>, %c: tensor<3xi16>) -> tensor<3xi16> {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (j)>],
      iterator_types = ["reduction", "parallel", "reduction"], three_loops}
      ins(%a : tensor<5x3x6xi16>) outs(%c : tensor<3xi16>) {
  ^bb0(%x: i16, %best: i16):
    %next = arith.maxsi %x, %best : i16
    linalg.yield %next : i16
  } -> tensor<3xi16>
  return %0 : tensor<3xi16>
}

func.func @lookup(%table: tensor<4x8xi32>, %keys: tensor<5x3x2xi8>) -> tensor<5x3x2xi32> {
  %empty = tensor.empty() : tensor<5x3x2xi32>
  %i3 = arith.constant 3 : index
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%keys : tensor<5x3x2xi8>) outs(%empty : tensor<5x3x2xi32>) {
  ^bb0(%key: i8, %unused: i32):
    %wide = arith.index_castui %key : i8 to index
    %row = arith.andi %wide, %i3 : index
    %column = linalg.index 0 : index
    %value = tensor.extract %table[%row, %column] : tensor<4x8xi32>
    linalg.yield %value : i32
  } -> tensor<5x3x2xi32>
  return %0 : tensor<5x3x2xi32>
}

func.func @padded_convolution(%image: tensor<1x6x2xf32>, %filter: tensor<3x2x3xf32>,
                              %c: tensor<1x6x3xf32>, %s: f32) -> tensor<1x6x3xf32> {
  %padded = tensor.pad %image low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%n: index, %w: index, %channel: index):
    tensor.yield %s : f32
  } : tensor<1x6x2xf32> to tensor<1x8x2xf32>
  %0 = linalg.conv_1d_nwc_wcf {dilations = dense<1> : tensor<1xi64>, strides = dense<1> : tensor<1xi64>}
      ins(%padded, %filter : tensor<1x8x2xf32>, tensor<3x2x3xf32>)
      outs(%c : tensor<1x6x3xf32>) -> tensor<1x6x3xf32>
  return %0 : tensor<1x6x3xf32>
}
