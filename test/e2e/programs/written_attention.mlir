func.func @scaled_and_masked(%q: tensor<?x?x16xf32>, %k: tensor<?x?x16xf32>, %v: tensor<?x?x8xf32>,
                             %mask: tensor<?x?xf32>) -> tensor<?x?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %root = arith.constant 4.0 : f32
  %heads = tensor.dim %q, %c0 : tensor<?x?x16xf32>
  %rows = tensor.dim %q, %c1 : tensor<?x?x16xf32>
  %keys = tensor.dim %k, %c1 : tensor<?x?x16xf32>
  %0 = tensor.empty(%heads, %keys) : tensor<?x16x?xf32>
  %kt = linalg.transpose ins(%k : tensor<?x?x16xf32>) outs(%0 : tensor<?x16x?xf32>)
      permutation = [0, 2, 1]
  %1 = tensor.empty(%heads, %rows, %keys) : tensor<?x?x?xf32>
  %2 = linalg.fill ins(%zero : f32) outs(%1 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %dots = linalg.batch_matmul ins(%q, %kt : tensor<?x?x16xf32>, tensor<?x16x?xf32>)
      outs(%2 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %scores = linalg.generic {
      indexing_maps = [affine_map<(h, m, k) -> (h, m, k)>, affine_map<(h, m, k) -> (m, k)>,
                       affine_map<(h, m, k) -> (h, m, k)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%dots, %mask : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%1 : tensor<?x?x?xf32>) {
  ^bb0(%dot: f32, %bias: f32, %_: f32):
    %scaled = arith.divf %dot, %root : f32
    %sum = arith.addf %bias, %scaled : f32
    linalg.yield %sum : f32
  } -> tensor<?x?x?xf32>
  %p = linalg.softmax dimension(2) ins(%scores : tensor<?x?x?xf32>) outs(%1 : tensor<?x?x?xf32>)
      -> tensor<?x?x?xf32>
  %3 = tensor.empty(%heads, %rows) : tensor<?x?x8xf32>
  %4 = linalg.fill ins(%zero : f32) outs(%3 : tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  %5 = linalg.batch_matmul ins(%p, %v : tensor<?x?x?xf32>, tensor<?x?x8xf32>)
      outs(%4 : tensor<?x?x8xf32>) -> tensor<?x?x8xf32>
  return %5 : tensor<?x?x8xf32>
}

// -----
func.func @in_tosa(%x: tensor<2x20x3x8xf32>, %k: tensor<6x8x33xf32>, %v: tensor<6x33x8xf32>,
                   %hidden: tensor<2x1x1x33xi1>) -> tensor<2x20x3x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %half = "tosa.const"() {values = dense<0.5> : tensor<1x1x1x1xf32>} : () -> tensor<1x1x1x1xf32>
  %lowest = "tosa.const"() {values = dense<-3.40282347E+38> : tensor<1x1x1x1xf32>}
      : () -> tensor<1x1x1x1xf32>
  %flatRows = tosa.const_shape {values = dense<[6, 20, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %rows = tosa.const_shape {values = dense<[2, 3, 20, 8]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %flat = tosa.const_shape {values = dense<[6, 20, 33]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %heads = tosa.const_shape {values = dense<[2, 3, 20, 33]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 1, 3>}
      : (tensor<2x20x3x8xf32>) -> tensor<2x3x20x8xf32>
  %q = tosa.reshape %0, %flatRows : (tensor<2x3x20x8xf32>, !tosa.shape<3>) -> tensor<6x20x8xf32>
  %1 = tosa.matmul %q, %k, %zero, %zero
      : (tensor<6x20x8xf32>, tensor<6x8x33xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<6x20x33xf32>
  %2 = tosa.reshape %1, %heads : (tensor<6x20x33xf32>, !tosa.shape<4>) -> tensor<2x3x20x33xf32>
  %3 = tosa.mul %2, %half, %shift
      : (tensor<2x3x20x33xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<2x3x20x33xf32>
  %4 = tosa.select %hidden, %lowest, %3
      : (tensor<2x1x1x33xi1>, tensor<1x1x1x1xf32>, tensor<2x3x20x33xf32>) -> tensor<2x3x20x33xf32>
  %5 = tosa.reduce_max %4 {axis = 3 : i32} : (tensor<2x3x20x33xf32>) -> tensor<2x3x20x1xf32>
  %6 = tosa.sub %4, %5 : (tensor<2x3x20x33xf32>, tensor<2x3x20x1xf32>) -> tensor<2x3x20x33xf32>
  %7 = tosa.exp %6 : (tensor<2x3x20x33xf32>) -> tensor<2x3x20x33xf32>
  %8 = tosa.reduce_sum %7 {axis = 3 : i32} : (tensor<2x3x20x33xf32>) -> tensor<2x3x20x1xf32>
  %9 = tosa.reciprocal %8 : (tensor<2x3x20x1xf32>) -> tensor<2x3x20x1xf32>
  %10 = tosa.mul %7, %9, %shift
      : (tensor<2x3x20x33xf32>, tensor<2x3x20x1xf32>, tensor<1xi8>) -> tensor<2x3x20x33xf32>
  %p = tosa.reshape %10, %flat : (tensor<2x3x20x33xf32>, !tosa.shape<3>) -> tensor<6x20x33xf32>
  %11 = tosa.matmul %p, %v, %zero, %zero
      : (tensor<6x20x33xf32>, tensor<6x33x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<6x20x8xf32>
  %12 = tosa.reshape %11, %rows : (tensor<6x20x8xf32>, !tosa.shape<4>) -> tensor<2x3x20x8xf32>
  %13 = tosa.transpose %12 {perms = array<i32: 0, 2, 1, 3>}
      : (tensor<2x3x20x8xf32>) -> tensor<2x20x3x8xf32>
  return %13 : tensor<2x20x3x8xf32>
}

// -----
func.func @one_row_of_halves(%q: tensor<1x1x16xf16>, %k: tensor<1x16x50xf16>,
                             %v: tensor<1x50x8xf16>, %open: tensor<1x1x50xi1>) -> tensor<1x1x8xf32> {
  %closed = arith.constant dense<0xFF800000> : tensor<1x1x50xf32>
  %0 = arith.constant dense<0.0> : tensor<1x1x50xf32>
  %1 = linalg.batch_matmul ins(%q, %k : tensor<1x1x16xf16>, tensor<1x16x50xf16>)
      outs(%0 : tensor<1x1x50xf32>) -> tensor<1x1x50xf32>
  %2 = arith.select %open, %1, %closed : tensor<1x1x50xi1>, tensor<1x1x50xf32>
  %3 = linalg.softmax dimension(2) ins(%2 : tensor<1x1x50xf32>) outs(%0 : tensor<1x1x50xf32>)
      -> tensor<1x1x50xf32>
  %p = arith.truncf %3 : tensor<1x1x50xf32> to tensor<1x1x50xf16>
  %4 = arith.constant dense<0.0> : tensor<1x1x8xf32>
  %5 = linalg.batch_matmul ins(%p, %v : tensor<1x1x50xf16>, tensor<1x50x8xf16>)
      outs(%4 : tensor<1x1x8xf32>) -> tensor<1x1x8xf32>
  return %5 : tensor<1x1x8xf32>
}

// -----
func.func @not_along_the_keys(%x: tensor<20x20xf32>) -> tensor<20x20xf32> {
  %0 = arith.constant dense<0.0> : tensor<20x20xf32>
  %1 = linalg.matmul ins(%x, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%0 : tensor<20x20xf32>) -> tensor<20x20xf32>
  %p = linalg.softmax dimension(0) ins(%1 : tensor<20x20xf32>) outs(%0 : tensor<20x20xf32>)
      -> tensor<20x20xf32>
  %2 = linalg.matmul ins(%p, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%0 : tensor<20x20xf32>) -> tensor<20x20xf32>
  return %2 : tensor<20x20xf32>
}

// -----
func.func @not_from_zero(%x: tensor<20x20xf32>) -> tensor<20x20xf32> {
  %0 = arith.constant dense<0.0> : tensor<20x20xf32>
  %1 = linalg.matmul ins(%x, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%0 : tensor<20x20xf32>) -> tensor<20x20xf32>
  %p = linalg.softmax dimension(1) ins(%1 : tensor<20x20xf32>) outs(%0 : tensor<20x20xf32>)
      -> tensor<20x20xf32>
  %2 = linalg.matmul ins(%p, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%x : tensor<20x20xf32>) -> tensor<20x20xf32>
  return %2 : tensor<20x20xf32>
}

// -----
func.func @not_the_only_user(%x: tensor<20x20xf32>) -> (tensor<20x20xf32>, tensor<20x20xf32>) {
  %0 = arith.constant dense<0.0> : tensor<20x20xf32>
  %1 = linalg.matmul ins(%x, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%0 : tensor<20x20xf32>) -> tensor<20x20xf32>
  %p = linalg.softmax dimension(1) ins(%1 : tensor<20x20xf32>) outs(%0 : tensor<20x20xf32>)
      -> tensor<20x20xf32>
  %2 = linalg.matmul ins(%p, %x : tensor<20x20xf32>, tensor<20x20xf32>)
      outs(%0 : tensor<20x20xf32>) -> tensor<20x20xf32>
  return %2, %p : tensor<20x20xf32>, tensor<20x20xf32>
}

// -----
// As PyTorch writes it: both factors are scaled, and a row with no open key gives zeros.
func.func @with_zeros_for_nan(%q: tensor<?x16xf16>, %k: tensor<16x?xf16>, %v: tensor<?x16xf16>,
                              %mask: tensor<?x?xf32>) -> tensor<?x16xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f16
  %rows = tensor.dim %q, %c0 : tensor<?x16xf16>
  %keys = tensor.dim %v, %c0 : tensor<?x16xf16>
  %qs = linalg.map ins(%q : tensor<?x16xf16>) outs(%q : tensor<?x16xf16>) (%x: f16, %_: f16) {
    %y = arith.mulf %x, %half : f16
    linalg.yield %y : f16
  }
  %ks = linalg.map ins(%k : tensor<16x?xf16>) outs(%k : tensor<16x?xf16>) (%x: f16, %_: f16) {
    %y = arith.mulf %half, %x : f16
    linalg.yield %y : f16
  }
  %0 = tensor.empty(%rows, %keys) : tensor<?x?xf32>
  %1 = linalg.fill ins(%zero : f32) outs(%0 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %dots = linalg.matmul ins(%qs, %ks : tensor<?x16xf16>, tensor<16x?xf16>)
      outs(%1 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %scores = linalg.add ins(%dots, %mask : tensor<?x?xf32>, tensor<?x?xf32>)
      outs(%0 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %p = linalg.softmax dimension(1) ins(%scores : tensor<?x?xf32>) outs(%0 : tensor<?x?xf32>)
      -> tensor<?x?xf32>
  %safe = linalg.map ins(%p : tensor<?x?xf32>) outs(%0 : tensor<?x?xf32>) (%x: f32, %_: f32) {
    %isNaN = arith.cmpf uno, %x, %x : f32
    %y = arith.select %isNaN, %zero, %x : f32
    linalg.yield %y : f32
  }
  %2 = tensor.empty(%rows) : tensor<?x16xf32>
  %3 = linalg.fill ins(%zero : f32) outs(%2 : tensor<?x16xf32>) -> tensor<?x16xf32>
  %4 = linalg.matmul ins(%safe, %v : tensor<?x?xf32>, tensor<?x16xf16>)
      outs(%3 : tensor<?x16xf32>) -> tensor<?x16xf32>
  return %4 : tensor<?x16xf32>
}
