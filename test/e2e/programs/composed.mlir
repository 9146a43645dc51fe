// Programs of several kernels, functions and results. test_programs.py has their references.

func.func @chain(%x: tensor<?x37xf32>, %u: tensor<37x67xf32>, %v: tensor<67x21xf32>,
    %w: tensor<21x9xf32>)
    -> tensor<?x9xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x37xf32>
  %p_empty = tensor.empty(%rows) : tensor<?x67xf32>
  %p_zeros = linalg.fill ins(%zero : f32) outs(%p_empty : tensor<?x67xf32>) -> tensor<?x67xf32>
  %p = linalg.matmul ins(%x, %u : tensor<?x37xf32>, tensor<37x67xf32>)
      outs(%p_zeros : tensor<?x67xf32>) -> tensor<?x67xf32>
  %q_empty = tensor.empty(%rows) : tensor<?x21xf32>
  %q_zeros = linalg.fill ins(%zero : f32) outs(%q_empty : tensor<?x21xf32>) -> tensor<?x21xf32>
  %q = linalg.matmul ins(%p, %v : tensor<?x67xf32>, tensor<67x21xf32>)
      outs(%q_zeros : tensor<?x21xf32>) -> tensor<?x21xf32>
  %r_empty = tensor.empty(%rows) : tensor<?x9xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<?x9xf32>) -> tensor<?x9xf32>
  %r = linalg.matmul ins(%q, %w : tensor<?x21xf32>, tensor<21x9xf32>)
      outs(%r_zeros : tensor<?x9xf32>) -> tensor<?x9xf32>
  return %r : tensor<?x9xf32>
}

// -----

// The bias is what the matmul adds to.
func.func @dense_layer(%x: tensor<19x37xf32>, %w: tensor<37x67xf32>, %bias: tensor<67xf32>)
    -> tensor<19x67xf32> {
  %zeros = arith.constant dense<0.0> : tensor<19x67xf32>
  %empty = tensor.empty() : tensor<19x67xf32>
  %biases = linalg.broadcast ins(%bias : tensor<67xf32>) outs(%empty : tensor<19x67xf32>)
      dimensions = [0]
  %sum = linalg.matmul ins(%x, %w : tensor<19x37xf32>, tensor<37x67xf32>)
      outs(%biases : tensor<19x67xf32>) -> tensor<19x67xf32>
  %r = linalg.max ins(%sum, %zeros : tensor<19x67xf32>, tensor<19x67xf32>)
      outs(%empty : tensor<19x67xf32>) -> tensor<19x67xf32>
  return %r : tensor<19x67xf32>
}

// -----

func.func @fill_that_is_not_zero(%a: tensor<9x7xf32>, %b: tensor<7x19xf32>)
    -> (tensor<9x19xf32>, tensor<9x19xf32>) {
  %start = arith.constant 2.5 : f32
  %splat = arith.constant dense<-1.5> : tensor<9x19xf32>
  %empty = tensor.empty() : tensor<9x19xf32>
  %filled = linalg.fill ins(%start : f32) outs(%empty : tensor<9x19xf32>) -> tensor<9x19xf32>
  %r = linalg.matmul ins(%a, %b : tensor<9x7xf32>, tensor<7x19xf32>)
      outs(%filled : tensor<9x19xf32>) -> tensor<9x19xf32>
  %s = linalg.matmul ins(%a, %b : tensor<9x7xf32>, tensor<7x19xf32>)
      outs(%splat : tensor<9x19xf32>) -> tensor<9x19xf32>
  return %r, %s : tensor<9x19xf32>, tensor<9x19xf32>
}

// -----

func.func @accumulator_is_read_afterwards(%a: tensor<9x7xf32>, %b: tensor<7x19xf32>,
    %c: tensor<9x19xf32>)
    -> (tensor<9x19xf32>, tensor<9x19xf32>, tensor<9x19xf32>, tensor<9x19xf32>) {
  %once = linalg.matmul ins(%a, %b : tensor<9x7xf32>, tensor<7x19xf32>)
      outs(%c : tensor<9x19xf32>) -> tensor<9x19xf32>
  %twice = linalg.matmul ins(%a, %b : tensor<9x7xf32>, tensor<7x19xf32>)
      outs(%once : tensor<9x19xf32>) -> tensor<9x19xf32>
  %difference = arith.subf %twice, %c : tensor<9x19xf32>
  return %once, %twice, %difference, %c
      : tensor<9x19xf32>, tensor<9x19xf32>, tensor<9x19xf32>, tensor<9x19xf32>
}

// -----

// In the second matmul, a temporary is both operands and the accumulator.
func.func @one_value_is_every_operand(%a: tensor<67x67xf32>) -> tensor<67x67xf32> {
  %p = linalg.matmul ins(%a, %a : tensor<67x67xf32>, tensor<67x67xf32>)
      outs(%a : tensor<67x67xf32>) -> tensor<67x67xf32>
  %r = linalg.matmul ins(%p, %p : tensor<67x67xf32>, tensor<67x67xf32>)
      outs(%p : tensor<67x67xf32>) -> tensor<67x67xf32>
  return %r : tensor<67x67xf32>
}

// -----

func.func @one_fill_starts_two_sums(%a: tensor<21x21xf32>, %b: tensor<21x21xf32>)
    -> (tensor<21x21xf32>, tensor<21x21xf32>, tensor<21x21xf32>) {
  %zero = arith.constant 0.0 : f32
  %ab_empty = tensor.empty() : tensor<21x21xf32>
  %ab_zeros = linalg.fill ins(%zero : f32) outs(%ab_empty : tensor<21x21xf32>) -> tensor<21x21xf32>
  %ab = linalg.matmul ins(%a, %b : tensor<21x21xf32>, tensor<21x21xf32>)
      outs(%ab_zeros : tensor<21x21xf32>) -> tensor<21x21xf32>
  %ba = linalg.matmul ins(%b, %a : tensor<21x21xf32>, tensor<21x21xf32>)
      outs(%ab_zeros : tensor<21x21xf32>) -> tensor<21x21xf32>
  return %ab, %ba, %ab_zeros : tensor<21x21xf32>, tensor<21x21xf32>, tensor<21x21xf32>
}

// -----

func.func @returns_its_arguments(%a: tensor<?x3xf32>, %b: tensor<5xi8>)
    -> (tensor<5xi8>, tensor<?x3xf32>, tensor<?x3xf32>) {
  return %b, %a, %a : tensor<5xi8>, tensor<?x3xf32>, tensor<?x3xf32>
}

// -----

func.func @returns_one_value_twice(%a: tensor<9x7xf32>, %b: tensor<7x19xf32>)
    -> (tensor<9x19xf32>, tensor<9x19xf32>, tensor<171xf32>) {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<9x19xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<9x19xf32>) -> tensor<9x19xf32>
  %r = linalg.matmul ins(%a, %b : tensor<9x7xf32>, tensor<7x19xf32>)
      outs(%r_zeros : tensor<9x19xf32>) -> tensor<9x19xf32>
  %flat = tensor.collapse_shape %r [[0, 1]] : tensor<9x19xf32> into tensor<171xf32>
  return %r, %r, %flat : tensor<9x19xf32>, tensor<9x19xf32>, tensor<171xf32>
}

// -----

func.func @returns_constants() -> (tensor<3xi32>, tensor<2x5xf32>) {
  %list = arith.constant dense<[3, -1, 4]> : tensor<3xi32>
  %splat = arith.constant dense<1.5> : tensor<2x5xf32>
  return %list, %splat : tensor<3xi32>, tensor<2x5xf32>
}

// -----

func.func private @product(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %b, %c1 : tensor<?x?xf32>
  %r_empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
      outs(%r_zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
func.func private @both_products(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>)
    -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %ab = call @product(%a, %b) : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %ba = call @product(%b, %a) : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %ab, %ba : tensor<?x?xf32>, tensor<?x?xf32>
}
func.func @nested_calls(%a: tensor<9x21xf32>, %b: tensor<?x?xf32>)
    -> (tensor<9x9xf32>, tensor<?x?xf32>) {
  %any = tensor.cast %a : tensor<9x21xf32> to tensor<?x?xf32>
  %ab, %ba = call @both_products(%any, %b)
      : (tensor<?x?xf32>, tensor<?x?xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>)
  %known = tensor.cast %ab : tensor<?x?xf32> to tensor<9x9xf32>
  return %known, %ba : tensor<9x9xf32>, tensor<?x?xf32>
}

// -----

func.func @transposed_by_its_producers(%a: tensor<37x19xf32>, %b: tensor<67x37xf16>)
    -> tensor<19x67xf32> {
  %zero = arith.constant 0.0 : f32
  %a_empty = tensor.empty() : tensor<19x37xf32>
  %b_empty = tensor.empty() : tensor<37x67xf16>
  %left = linalg.transpose ins(%a : tensor<37x19xf32>) outs(%a_empty : tensor<19x37xf32>)
      permutation = [1, 0]
  %narrow = linalg.transpose ins(%b : tensor<67x37xf16>) outs(%b_empty : tensor<37x67xf16>)
      permutation = [1, 0]
  %right = arith.extf %narrow : tensor<37x67xf16> to tensor<37x67xf32>
  %r_empty = tensor.empty() : tensor<19x67xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<19x67xf32>) -> tensor<19x67xf32>
  %r = linalg.matmul ins(%left, %right : tensor<19x37xf32>, tensor<37x67xf32>)
      outs(%r_zeros : tensor<19x67xf32>) -> tensor<19x67xf32>
  return %r : tensor<19x67xf32>
}

// -----

// Rounding to f16 must happen, though the matmul widens its operand again.
func.func @narrowed_by_its_producer(%a: tensor<9x7xf32>, %b: tensor<7x19xf32>) -> tensor<9x19xf32> {
  %zero = arith.constant 0.0 : f32
  %narrow = arith.truncf %b : tensor<7x19xf32> to tensor<7x19xf16>
  %r_empty = tensor.empty() : tensor<9x19xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<9x19xf32>) -> tensor<9x19xf32>
  %r = linalg.matmul ins(%a, %narrow : tensor<9x7xf32>, tensor<7x19xf16>)
      outs(%r_zeros : tensor<9x19xf32>) -> tensor<9x19xf32>
  return %r : tensor<9x19xf32>
}

// -----

func.func @multiplies_slices(%a: tensor<30x40xf32>, %into: tensor<20x30xf32>) -> tensor<20x30xf32> {
  %left = tensor.extract_slice %a[3, 5] [9, 13] [2, 1] : tensor<30x40xf32> to tensor<9x13xf32>
  %right = tensor.extract_slice %a[1, 2] [13, 19] [1, 2] : tensor<30x40xf32> to tensor<13x19xf32>
  %part = tensor.extract_slice %into[4, 7] [9, 19] [1, 1] : tensor<20x30xf32> to tensor<9x19xf32>
  %sum = linalg.matmul ins(%left, %right : tensor<9x13xf32>, tensor<13x19xf32>)
      outs(%part : tensor<9x19xf32>) -> tensor<9x19xf32>
  %r = tensor.insert_slice %sum into %into[4, 7] [9, 19] [1, 1]
      : tensor<9x19xf32> into tensor<20x30xf32>
  return %r : tensor<20x30xf32>
}

// -----

// One constant is needed packed as each operand, and as it stands.
func.func @constant_in_three_roles(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[1.0, -2.0, 3.0], [0.5, 4.0, -1.5], [-3.0, 0.25, 2.0]]>
      : tensor<3x3xf32>
  %xw_empty = tensor.empty() : tensor<3x3xf32>
  %xw_zeros = linalg.fill ins(%zero : f32) outs(%xw_empty : tensor<3x3xf32>) -> tensor<3x3xf32>
  %xw = linalg.matmul ins(%x, %w : tensor<3x3xf32>, tensor<3x3xf32>)
      outs(%xw_zeros : tensor<3x3xf32>) -> tensor<3x3xf32>
  %r = linalg.matmul ins(%w, %xw : tensor<3x3xf32>, tensor<3x3xf32>)
      outs(%w : tensor<3x3xf32>) -> tensor<3x3xf32>
  return %r, %w : tensor<3x3xf32>, tensor<3x3xf32>
}

// -----

func.func @splat_weights(%x: tensor<9x37xf32>) -> tensor<9x67xf32> {
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<0.75> : tensor<37x67xf32>
  %r_empty = tensor.empty() : tensor<9x67xf32>
  %r_zeros = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<9x67xf32>) -> tensor<9x67xf32>
  %r = linalg.matmul ins(%x, %w : tensor<9x37xf32>, tensor<37x67xf32>)
      outs(%r_zeros : tensor<9x67xf32>) -> tensor<9x67xf32>
  return %r : tensor<9x67xf32>
}

// -----

// Weights that can change must not be packed ahead of time.
util.global private mutable @state = dense<[[1.0, -2.0, 3.0], [0.5, 4.0, -1.5], [-3.0, 0.25, 2.0]]>
    : tensor<3x3xf32>
func.func private @advance(%x: tensor<3x3xf32>) {
  %old = util.global.load @state : tensor<3x3xf32>
  %new = linalg.matmul ins(%x, %old : tensor<3x3xf32>, tensor<3x3xf32>)
      outs(%old : tensor<3x3xf32>) -> tensor<3x3xf32>
  util.global.store %new, @state : tensor<3x3xf32>
  return
}
func.func @mutable_weights(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %before = util.global.load @state : tensor<3x3xf32>
  call @advance(%x) : (tensor<3x3xf32>) -> ()
  call @advance(%x) : (tensor<3x3xf32>) -> ()
  %after = util.global.load @state : tensor<3x3xf32>
  return %before, %after : tensor<3x3xf32>, tensor<3x3xf32>
}

// -----

ml_program.global private mutable @total(dense<[1, 2, 3, 4, 5]> : tensor<5xi32>) : tensor<5xi32>
func.func @mutable_total(%x: tensor<5xi32>) -> (tensor<5xi32>, tensor<5xi32>) {
  %old = ml_program.global_load @total : tensor<5xi32>
  %sum = arith.addi %old, %x : tensor<5xi32>
  ml_program.global_store @total = %sum : tensor<5xi32>
  %new = ml_program.global_load @total : tensor<5xi32>
  ml_program.global_store @total = %x : tensor<5xi32>
  return %new, %old : tensor<5xi32>, tensor<5xi32>
}

// -----

func.func @operands_in_the_other_order(%a: tensor<9x21xf32>, %b: tensor<21x19xf32>,
    %c: tensor<9x19xf32>)
    -> tensor<9x19xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<9x21xf32>, tensor<21x19xf32>) outs(%c : tensor<9x19xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %product = arith.mulf %y, %x : f32
    %next = arith.addf %product, %z : f32
    linalg.yield %next : f32
  } -> tensor<9x19xf32>
  return %r : tensor<9x19xf32>
}

// -----

// This one and the next two have a matmul's maps, but compute something else.
func.func @maximum_of_sums(%a: tensor<9x21xf32>, %b: tensor<21x19xf32>, %c: tensor<9x19xf32>)
    -> tensor<9x19xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<9x21xf32>, tensor<21x19xf32>) outs(%c : tensor<9x19xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %sum = arith.addf %x, %y : f32
    %next = arith.maximumf %z, %sum : f32
    linalg.yield %next : f32
  } -> tensor<9x19xf32>
  return %r : tensor<9x19xf32>
}

// -----

func.func @subtracts_products(%a: tensor<9x21xf32>, %b: tensor<21x19xf32>, %c: tensor<9x19xf32>)
    -> tensor<9x19xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<9x21xf32>, tensor<21x19xf32>) outs(%c : tensor<9x19xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %product = arith.mulf %x, %y : f32
    %next = arith.subf %z, %product : f32
    linalg.yield %next : f32
  } -> tensor<9x19xf32>
  return %r : tensor<9x19xf32>
}

// -----

func.func @squares_its_left(%a: tensor<9x21xf32>, %b: tensor<21x19xf32>, %c: tensor<9x19xf32>)
    -> tensor<9x19xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<9x21xf32>, tensor<21x19xf32>) outs(%c : tensor<9x19xf32>) {
  ^bb0(%x: f32, %y: f32, %z: f32):
    %product = arith.mulf %x, %x : f32
    %next = arith.addf %z, %product : f32
    linalg.yield %next : f32
  } -> tensor<9x19xf32>
  return %r : tensor<9x19xf32>
}

// -----

// The product wraps in i8 before it is widened.
func.func @multiplies_before_widening(%a: tensor<9x21xi8>, %b: tensor<21x19xi8>,
    %c: tensor<9x19xi32>)
    -> tensor<9x19xi32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
                       affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<9x21xi8>, tensor<21x19xi8>) outs(%c : tensor<9x19xi32>) {
  ^bb0(%x: i8, %y: i8, %z: i32):
    %product = arith.muli %x, %y : i8
    %wide = arith.extsi %product : i8 to i32
    %next = arith.addi %z, %wide : i32
    linalg.yield %next : i32
  } -> tensor<9x19xi32>
  return %r : tensor<9x19xi32>
}
