// Ops that take the plain schedule. test_plain_ops.py has their references.

func.func @add(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.add ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
      outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

func.func @arith_on_tensors(%a: tensor<7x13xi32>, %b: tensor<7x13xi32>)
    -> (tensor<7x13xi32>, tensor<7x13xi1>) {
  %product = arith.muli %a, %b : tensor<7x13xi32>
  %less = arith.cmpi slt, %a, %b : tensor<7x13xi32>
  %r = arith.select %less, %product, %a : tensor<7x13xi1>, tensor<7x13xi32>
  return %r, %less : tensor<7x13xi32>, tensor<7x13xi1>
}

// -----

func.func @select_by_mask(%mask: tensor<?xi1>, %a: tensor<?xf64>, %b: tensor<?xf64>)
    -> tensor<?xf64> {
  %r = arith.select %mask, %a, %b : tensor<?xi1>, tensor<?xf64>
  return %r : tensor<?xf64>
}

// -----

func.func @conversions(%x: tensor<67xf32>)
    -> (tensor<67xf16>, tensor<67xbf16>, tensor<67xf64>, tensor<67xi8>) {
  %half = arith.truncf %x : tensor<67xf32> to tensor<67xf16>
  %brain = arith.truncf %x : tensor<67xf32> to tensor<67xbf16>
  %double = arith.extf %x : tensor<67xf32> to tensor<67xf64>
  %byte = arith.fptosi %x : tensor<67xf32> to tensor<67xi8>
  return %half, %brain, %double, %byte
      : tensor<67xf16>, tensor<67xbf16>, tensor<67xf64>, tensor<67xi8>
}

// -----

func.func @rank_zero(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %r = arith.mulf %a, %b : tensor<f32>
  return %r : tensor<f32>
}

// -----

// Padding must not reach a division.
func.func @divide_integers(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = arith.divsi %a, %b : tensor<?xi32>
  return %r : tensor<?xi32>
}

// -----

func.func @scale_by_one_element(%x: tensor<?xf32>, %factors: tensor<3xf32>) -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %factor = tensor.extract %factors[%c2] : tensor<3xf32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>,
                       affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) {
  ^bb0(%value: f32, %unused: f32):
    %scaled = arith.mulf %value, %factor : f32
    linalg.yield %scaled : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @indices() -> tensor<131x259xi32> {
  %thousand = arith.constant 1000 : index
  %empty = tensor.empty() : tensor<131x259xi32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      outs(%empty : tensor<131x259xi32>) {
  ^bb0(%unused: i32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %row = arith.muli %i, %thousand : index
    %both = arith.addi %row, %j : index
    %value = arith.index_cast %both : index to i32
    linalg.yield %value : i32
  } -> tensor<131x259xi32>
  return %r : tensor<131x259xi32>
}

// -----

func.func @sum_rows(%x: tensor<?x?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<?x?xf32>) outs(%start : tensor<?xf32>)
      dimensions = [1]
  return %r : tensor<?xf32>
}

// -----

func.func @sum_outer_and_inner(%x: tensor<5x67x9xi32>, %start: tensor<67xi32>) -> tensor<67xi32> {
  %r = linalg.reduce { arith.addi } ins(%x : tensor<5x67x9xi32>) outs(%start : tensor<67xi32>)
      dimensions = [0, 2]
  return %r : tensor<67xi32>
}

// -----

// Every input is negative, so a padded zero would win.
func.func @maximum_of_all(%x: tensor<?x?xf32>) -> tensor<f32> {
  %start = arith.constant dense<0xFF800000> : tensor<f32>
  %r = linalg.reduce { arith.maximumf } ins(%x : tensor<?x?xf32>) outs(%start : tensor<f32>)
      dimensions = [0, 1]
  return %r : tensor<f32>
}

// -----

func.func @two_results_of_one_loop(%x: tensor<19x37xf32>, %start: tensor<37xf32>)
    -> (tensor<37xf32>, tensor<37xf32>) {
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>,
                       affine_map<(i, j) -> (j)>,
                       affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<19x37xf32>) outs(%start, %start : tensor<37xf32>, tensor<37xf32>) {
  ^bb0(%value: f32, %low: f32, %high: f32):
    %lower = arith.minimumf %low, %value : f32
    %higher = arith.maximumf %high, %value : f32
    linalg.yield %lower, %higher : f32, f32
  } -> (tensor<37xf32>, tensor<37xf32>)
  return %r#0, %r#1 : tensor<37xf32>, tensor<37xf32>
}

// -----

func.func @transpose(%x: tensor<?x5x?xi8>) -> tensor<?x?x5xi8> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %first = tensor.dim %x, %c0 : tensor<?x5x?xi8>
  %last = tensor.dim %x, %c2 : tensor<?x5x?xi8>
  %empty = tensor.empty(%last, %first) : tensor<?x?x5xi8>
  %r = linalg.transpose ins(%x : tensor<?x5x?xi8>) outs(%empty : tensor<?x?x5xi8>)
      permutation = [2, 0, 1]
  return %r : tensor<?x?x5xi8>
}

// -----

func.func @transpose_over_itself(%x: tensor<67x67xf32>) -> tensor<67x67xf32> {
  %negated = arith.negf %x : tensor<67x67xf32>
  %r = linalg.transpose ins(%negated : tensor<67x67xf32>) outs(%negated : tensor<67x67xf32>)
      permutation = [1, 0]
  return %r : tensor<67x67xf32>
}

// -----

func.func @broadcast(%x: tensor<13xf16>) -> tensor<3x13x9xf16> {
  %empty = tensor.empty() : tensor<3x13x9xf16>
  %r = linalg.broadcast ins(%x : tensor<13xf16>) outs(%empty : tensor<3x13x9xf16>)
      dimensions = [0, 2]
  return %r : tensor<3x13x9xf16>
}

// -----

func.func @convolution(%image: tensor<2x15x13x3xf32>, %filter: tensor<3x2x3x11xf32>,
    %start: tensor<2x7x11x11xf32>)
    -> tensor<2x7x11x11xf32> {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>,
                                 dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%image, %filter : tensor<2x15x13x3xf32>, tensor<3x2x3x11xf32>)
      outs(%start : tensor<2x7x11x11xf32>) -> tensor<2x7x11x11xf32>
  return %r : tensor<2x7x11x11xf32>
}

// -----

func.func @softmax(%x: tensor<9x37xf32>) -> tensor<9x37xf32> {
  %empty = tensor.empty() : tensor<9x37xf32>
  %r = linalg.softmax dimension(1) ins(%x : tensor<9x37xf32>) outs(%empty : tensor<9x37xf32>)
      -> tensor<9x37xf32>
  return %r : tensor<9x37xf32>
}

// -----

func.func @reshapes(%x: tensor<?x6xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %twice = arith.muli %rows, %c2 : index
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %negated = arith.negf %flat : tensor<?xf32>
  %r = tensor.expand_shape %negated [[0, 1]] output_shape [%twice, 3]
      : tensor<?xf32> into tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

// -----

func.func @slices(%x: tensor<9x21xi32>) -> (tensor<3x5xi32>, tensor<21xi32>, tensor<9x21xi32>) {
  %strided = tensor.extract_slice %x[1, 2] [3, 5] [3, 4] : tensor<9x21xi32> to tensor<3x5xi32>
  %row = tensor.extract_slice %x[4, 0] [1, 21] [1, 1] : tensor<9x21xi32> to tensor<21xi32>
  %moved = tensor.insert_slice %strided into %x[0, 1] [3, 5] [2, 1]
      : tensor<3x5xi32> into tensor<9x21xi32>
  return %strided, %row, %moved : tensor<3x5xi32>, tensor<21xi32>, tensor<9x21xi32>
}

// -----

func.func @second_half(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %x, %c0 : tensor<?x5xf32>
  %half = arith.divui %rows, %c2 : index
  %rest = arith.subi %rows, %half : index
  %r = tensor.extract_slice %x[%half, 0] [%rest, 5] [1, 1] : tensor<?x5xf32> to tensor<?x5xf32>
  return %r : tensor<?x5xf32>
}

// -----

func.func @pad(%x: tensor<?x13xf32>) -> tensor<?x18xf32> {
  %value = arith.constant -7.0 : f32
  %r = tensor.pad %x low[1, 2] high[4, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %value : f32
  } : tensor<?x13xf32> to tensor<?x18xf32>
  return %r : tensor<?x18xf32>
}

// -----

func.func @concat(%a: tensor<5x?xf32>, %b: tensor<5x3xf32>) -> tensor<5x?xf32> {
  %r = tensor.concat dim(1) %a, %b, %a
      : (tensor<5x?xf32>, tensor<5x3xf32>, tensor<5x?xf32>) -> tensor<5x?xf32>
  return %r : tensor<5x?xf32>
}

// -----

func.func @exp(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.exp } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @log(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.log } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @tanh(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.tanh } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @erf(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.erf } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @sqrt(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.sqrt } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @rsqrt(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.rsqrt } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @sin(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.sin } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @cos(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.cos } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @floor(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.floor } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @roundeven(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.map { math.roundeven } ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>)
  return %r : tensor<?xf32>
}

// -----

func.func @exp_f64(%x: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.map { math.exp } ins(%x : tensor<?xf64>) outs(%x : tensor<?xf64>)
  return %r : tensor<?xf64>
}

// -----

func.func @power_and_remainder(%a: tensor<67xf32>, %b: tensor<67xf32>)
    -> (tensor<67xf32>, tensor<67xf32>) {
  %power = math.powf %a, %b : tensor<67xf32>
  %remainder = arith.remf %a, %b : tensor<67xf32>
  return %power, %remainder : tensor<67xf32>, tensor<67xf32>
}
