// What other compilers have got wrong without a word. test_pitfalls.py has the references.

func.func @maps_that_are_not_permutations(%x: tensor<6xi32>, %y: tensor<131xi32>,
                                          %z: tensor<3x521xi32>) -> tensor<259x521xi32> {
  %squares = arith.muli %x, %x : tensor<6xi32>
  %e = tensor.empty() : tensor<259x521xi32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> ((j + 3) mod 6)>, affine_map<(i, j) -> (j floordiv 4)>,
                       affine_map<(i, j) -> (2, 520 - j)>, affine_map<(i, j) -> ((i + j) mod 6)>,
                       affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%squares, %y, %z, %x : tensor<6xi32>, tensor<131xi32>, tensor<3x521xi32>, tensor<6xi32>)
      outs(%e : tensor<259x521xi32>) {
  ^bb0(%a: i32, %b: i32, %c: i32, %d: i32, %out: i32):
    %ab = arith.addi %a, %b : i32
    %cd = arith.muli %c, %d : i32
    %all = arith.xori %ab, %cd : i32
    linalg.yield %all : i32
  } -> tensor<259x521xi32>
  return %r : tensor<259x521xi32>
}

// -----

// The producer's indices are its own, though its consumer reads it transposed and from an offset.
func.func @index_in_a_fused_op(%x: tensor<259x521xi32>) -> tensor<500xi32> {
  %numbered = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
                              iterator_types = ["parallel", "parallel"]}
      outs(%x : tensor<259x521xi32>) {
  ^bb0(%element: i32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %flat = affine.apply affine_map<(i, j) -> (i * 1000 + j)>(%i, %j)
    %number = arith.index_cast %flat : index to i32
    %mixed = arith.xori %element, %number : i32
    linalg.yield %mixed : i32
  } -> tensor<259x521xi32>
  %part = tensor.extract_slice %numbered[3, 21] [128, 500] [2, 1]
      : tensor<259x521xi32> to tensor<128x500xi32>
  %zeros = arith.constant dense<0> : tensor<500xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(j, i) -> (i, j)>, affine_map<(j, i) -> (j)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%part : tensor<128x500xi32>) outs(%zeros : tensor<500xi32>) {
  ^bb0(%element: i32, %total: i32):
    %i = linalg.index 1 : index
    %weight = arith.index_cast %i : index to i32
    %term = arith.muli %element, %weight : i32
    %sum = arith.addi %total, %term : i32
    linalg.yield %sum : i32
  } -> tensor<500xi32>
  return %r : tensor<500xi32>
}

// -----

func.func @results_over_their_operands(%x: tensor<131x131xi32>)
    -> (tensor<131x131xi32>, tensor<131x131xi32>, tensor<131x131xi32>) {
  %t = arith.addi %x, %x : tensor<131x131xi32>
  %transposed = linalg.transpose ins(%t : tensor<131x131xi32>) outs(%t : tensor<131x131xi32>)
      permutation = [1, 0]
  %u = arith.muli %x, %x : tensor<131x131xi32>
  %most = tensor.extract_slice %u[0, 0] [130, 129] [1, 1]
      : tensor<131x131xi32> to tensor<130x129xi32>
  %shifted = tensor.insert_slice %most into %u[1, 2] [130, 129] [1, 1]
      : tensor<130x129xi32> into tensor<131x131xi32>
  %v = arith.subi %shifted, %x : tensor<131x131xi32>
  %product = linalg.matmul ins(%v, %v : tensor<131x131xi32>, tensor<131x131xi32>)
      outs(%v : tensor<131x131xi32>) -> tensor<131x131xi32>
  return %transposed, %shifted, %product
      : tensor<131x131xi32>, tensor<131x131xi32>, tensor<131x131xi32>
}

// -----

// Every element is negative, so a zero from a vector's unused lanes would win.
func.func @tail_of_a_maximum(%x: tensor<?x?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.reduce { arith.maximumf } ins(%x : tensor<?x?xf32>) outs(%start : tensor<?xf32>)
      dimensions = [1]
  return %r : tensor<?xf32>
}

// -----

// An unused lane must neither trap nor fail the check of its divisor, nor add 0 / 0 to the sum.
func.func @tail_of_a_division(%a: tensor<?xi32>, %b: tensor<?xi32>, %x: tensor<?xf32>,
                              %y: tensor<?xf32>) -> (tensor<?xi32>, tensor<f32>) {
  %quotients = arith.divsi %a, %b : tensor<?xi32>
  %ratios = arith.divf %x, %y : tensor<?xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%ratios : tensor<?xf32>) outs(%zero : tensor<f32>)
      dimensions = [0]
  return %quotients, %sum : tensor<?xi32>, tensor<f32>
}

// -----

// The padding is not put through the ops before the pad, and is put through those after it.
func.func @pad_between_ops(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = arith.constant 0.0 : f32
  %ones = arith.divf %x, %x : tensor<?xf32>
  %padded = tensor.pad %ones low[3] high[2] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<?xf32> to tensor<?xf32>
  %r = math.exp %padded : tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// A tile's padding times an infinity would be a NaN.
func.func @infinity_in_a_matmul(%a: tensor<7x13xf32>, %b: tensor<13x19xf32>, %c: tensor<7x19xf32>)
    -> tensor<7x19xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<7x13xf32>, tensor<13x19xf32>) outs(%c : tensor<7x19xf32>)
      -> tensor<7x19xf32>
  return %r : tensor<7x19xf32>
}

// -----

func.func @doubles_stay_doubles(%x: tensor<9x37xf64>, %w: tensor<37x21xf64>) -> tensor<9x21xf64> {
  %zeros = arith.constant dense<0.0> : tensor<9x21xf64>
  %third = arith.constant dense<0.33333333333333331> : tensor<9x21xf64>
  %product = linalg.matmul ins(%x, %w : tensor<9x37xf64>, tensor<37x21xf64>)
      outs(%zeros : tensor<9x21xf64>) -> tensor<9x21xf64>
  %scaled = arith.mulf %product, %third : tensor<9x21xf64>
  %bent = math.tanh %scaled : tensor<9x21xf64>
  %r = linalg.softmax dimension(1) ins(%bent : tensor<9x21xf64>) outs(%zeros : tensor<9x21xf64>)
      -> tensor<9x21xf64>
  return %r : tensor<9x21xf64>
}

// -----

func.func @ties_in_an_arg_max(%x: tensor<2x?xf32>) -> (tensor<2xi64>, tensor<2xi64>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %none = arith.constant dense<-1> : tensor<2xi64>
  %r:3 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
                       affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x?xf32>)
      outs(%lowest, %none, %none : tensor<2xf32>, tensor<2xi64>, tensor<2xi64>) {
  ^bb0(%element: f32, %best: f32, %first: i64, %last: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %beats = arith.cmpf ogt, %element, %best : f32
    %matches = arith.cmpf oge, %element, %best : f32
    %new_best = arith.maximumf %element, %best : f32
    %new_first = arith.select %beats, %here, %first : i64
    %new_last = arith.select %matches, %here, %last : i64
    linalg.yield %new_best, %new_first, %new_last : f32, i64, i64
  } -> (tensor<2xf32>, tensor<2xi64>, tensor<2xi64>)
  return %r#1, %r#2 : tensor<2xi64>, tensor<2xi64>
}

// -----

func.func @padding_times_infinity(%x: tensor<9x2xf32>, %w: tensor<3xf32>) -> tensor<9xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<9x2xf32> to tensor<9x3xf32>
  %zeros = tensor.splat %zero : tensor<9xf32>
  %r = linalg.matvec ins(%padded, %w : tensor<9x3xf32>, tensor<3xf32>) outs(%zeros : tensor<9xf32>) -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// -----

func.func @sum_of_long_integers(%x: tensor<2x999xi64>) -> tensor<2xi64> {
  %zeros = arith.constant dense<0> : tensor<2xi64>
  %r = linalg.reduce { arith.addi } ins(%x : tensor<2x999xi64>) outs(%zeros : tensor<2xi64>) dimensions = [1]
  return %r : tensor<2xi64>
}
