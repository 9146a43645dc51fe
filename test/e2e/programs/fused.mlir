// Ops that fuse, and the edges of the loop schedule. test_fusion.py has their references.

func.func @long_sum(%x: tensor<?x?xi32>) -> tensor<i32> {
  %start = arith.constant dense<7> : tensor<i32>
  %r = linalg.reduce {arith.addi} ins(%x : tensor<?x?xi32>) outs(%start : tensor<i32>)
      dimensions = [0, 1]
  return %r : tensor<i32>
}

// -----

func.func @column_sums_then_halved(%x: tensor<?x?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {
  %sums = linalg.reduce {arith.addf} ins(%x : tensor<?x?xf32>) outs(%start : tensor<?xf32>)
      dimensions = [0]
  %r = linalg.map ins(%sums : tensor<?xf32>) outs(%start : tensor<?xf32>) (%s: f32, %o: f32) {
    %half = arith.constant 0.5 : f32
    %y = arith.mulf %s, %half : f32
    linalg.yield %y : f32
  }
  return %r : tensor<?xf32>
}

// -----

func.func @sums_around_a_dimension(%x: tensor<9x3x4001xf32>) -> tensor<3xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %r = linalg.reduce {arith.addf} ins(%x : tensor<9x3x4001xf32>) outs(%zeros : tensor<3xf32>)
      dimensions = [0, 2]
  return %r : tensor<3xf32>
}

// -----

// The reciprocals show the sign of a zero.
func.func @extremes_keep_nan_and_order_zeros(%x: tensor<8x77xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %low = arith.constant dense<0xFF800000> : tensor<8xf32>
  %high = arith.constant dense<0x7F800000> : tensor<8xf32>
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %max = linalg.reduce {arith.maximumf} ins(%x : tensor<8x77xf32>) outs(%low : tensor<8xf32>)
      dimensions = [1]
  %min = linalg.reduce {arith.minimumf} ins(%x : tensor<8x77xf32>) outs(%high : tensor<8xf32>)
      dimensions = [1]
  %a = arith.divf %ones, %max : tensor<8xf32>
  %b = arith.divf %ones, %min : tensor<8xf32>
  return %a, %b : tensor<8xf32>, tensor<8xf32>
}

// -----

func.func @softmax_of_rows(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>)
      -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

func.func @softmax_of_columns(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>)
      -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

func.func @softmax_of_one_long_row(%x: tensor<1x100003xf32>) -> tensor<1x100003xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<1x100003xf32>) outs(%x : tensor<1x100003xf32>)
      -> tensor<1x100003xf32>
  return %r : tensor<1x100003xf32>
}

// -----

func.func @softmax_of_channels(%x: tensor<2x5x7x9xf32>) -> tensor<2x5x7x9xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<2x5x7x9xf32>) outs(%x : tensor<2x5x7x9xf32>)
      -> tensor<2x5x7x9xf32>
  return %r : tensor<2x5x7x9xf32>
}

// -----

func.func @rms_norm_that_keeps_its_dimension(%x: tensor<3x5x70xf32>) -> tensor<3x5x70xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x5xf32>
  %squares = arith.mulf %x, %x : tensor<3x5x70xf32>
  %sums = linalg.reduce {arith.addf} ins(%squares : tensor<3x5x70xf32>)
      outs(%zeros : tensor<3x5xf32>) dimensions = [2]
  %kept = tensor.expand_shape %sums [[0], [1, 2]] output_shape [3, 5, 1]
      : tensor<3x5xf32> into tensor<3x5x1xf32>
  %scales = math.rsqrt %kept : tensor<3x5x1xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>,
                                        affine_map<(i, j, k) -> (i, j, 0)>,
                                        affine_map<(i, j, k) -> (i, j, k)>],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%x, %scales : tensor<3x5x70xf32>, tensor<3x5x1xf32>) outs(%x : tensor<3x5x70xf32>) {
  ^bb0(%a: f32, %scale: f32, %o: f32):
    %y = arith.mulf %a, %scale : f32
    linalg.yield %y : f32
  } -> tensor<3x5x70xf32>
  return %r : tensor<3x5x70xf32>
}

// -----

func.func @padded_depthwise_by_pixels(%x: tensor<2x9x11x21xf32>, %w: tensor<3x3x21xf32>)
    -> tensor<2x9x11x21xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<2x9x11x21xf32>
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<2x9x11x21xf32> to tensor<2x11x13x21xf32>
  %r = linalg.depthwise_conv_2d_nhwc_hwc
      ins(%padded, %w : tensor<2x11x13x21xf32>, tensor<3x3x21xf32>)
      outs(%zeros : tensor<2x9x11x21xf32>) -> tensor<2x9x11x21xf32>
  return %r : tensor<2x9x11x21xf32>
}

// -----

func.func @wide_depthwise_of_any_width(%x: tensor<1x6x?x21xf32>, %w: tensor<5x7x21xf32>)
    -> tensor<1x6x?x21xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%x : tensor<1x6x?x21xf32>) -> tensor<1x6x?x21xf32>
  %padded = tensor.pad %x low[0, 2, 3, 0] high[0, 2, 3, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x6x?x21xf32> to tensor<1x10x?x21xf32>
  %r = linalg.depthwise_conv_2d_nhwc_hwc
      ins(%padded, %w : tensor<1x10x?x21xf32>, tensor<5x7x21xf32>)
      outs(%zeros : tensor<1x6x?x21xf32>) -> tensor<1x6x?x21xf32>
  return %r : tensor<1x6x?x21xf32>
}

// -----

func.func @padded_pooling_by_planes(%x: tensor<1x3x11x75xf32>) -> tensor<1x3x6x38xf32> {
  %lowest = arith.constant 0xFF800000 : f32
  %start = arith.constant dense<0xFF800000> : tensor<1x3x6x38xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %padded = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %lowest : f32
  } : tensor<1x3x11x75xf32> to tensor<1x3x13x77xf32>
  %r = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>}
      ins(%padded, %window : tensor<1x3x13x77xf32>, tensor<3x3xf32>)
      outs(%start : tensor<1x3x6x38xf32>) -> tensor<1x3x6x38xf32>
  return %r : tensor<1x3x6x38xf32>
}

// -----

func.func @sum_with_own_transpose(%x: tensor<?x?xi16>) -> tensor<?x?xi16> {
  %t = linalg.transpose ins(%x : tensor<?x?xi16>) outs(%x : tensor<?x?xi16>) permutation = [1, 0]
  %r = arith.addi %x, %t : tensor<?x?xi16>
  return %r : tensor<?x?xi16>
}

// -----

func.func @slices_backwards_and_with_gaps(%x: tensor<5x111xf32>) -> tensor<5x37xf32> {
  %back = tensor.extract_slice %x[0, 100] [5, 37] [1, -1] : tensor<5x111xf32> to tensor<5x37xf32>
  %gaps = tensor.extract_slice %x[0, 2] [5, 37] [1, 3] : tensor<5x111xf32> to tensor<5x37xf32>
  %r = arith.subf %back, %gaps : tensor<5x37xf32>
  return %r : tensor<5x37xf32>
}

// -----

func.func @broadcast_under_a_collapse(%x: tensor<3x4x48xf32>, %scales: tensor<3x4xf32>)
    -> tensor<3x192xf32> {
  %spread = linalg.broadcast ins(%scales : tensor<3x4xf32>) outs(%x : tensor<3x4x48xf32>)
      dimensions = [2]
  %scaled = arith.mulf %x, %spread : tensor<3x4x48xf32>
  %flat = tensor.collapse_shape %scaled [[0], [1, 2]] : tensor<3x4x48xf32> into tensor<3x192xf32>
  %r = arith.negf %flat : tensor<3x192xf32>
  return %r : tensor<3x192xf32>
}

// -----

// Lanes that do not take the branch would divide by zero, and read outside the table.
func.func @branch_guards_its_lanes(%x: tensor<?xi32>, %table: tensor<5xi32>) -> tensor<?xi32> {
  %r = linalg.map ins(%x : tensor<?xi32>) outs(%x : tensor<?xi32>) (%a: i32, %o: i32) {
    %zero = arith.constant 0 : i32
    %isPositive = arith.cmpi sgt, %a, %zero : i32
    %y = scf.if %isPositive -> i32 {
      %i = arith.index_cast %a : i32 to index
      %entry = tensor.extract %table[%i] : tensor<5xi32>
      %quotient = arith.divsi %entry, %a : i32
      scf.yield %quotient : i32
    } else {
      scf.yield %a : i32
    }
    linalg.yield %y : i32
  }
  return %r : tensor<?xi32>
}

// -----

// Both readings of the product move with the same loops, but are different elements.
func.func @product_read_in_two_orders(%a: tensor<256x9xf32>, %v: tensor<9xf32>)
    -> tensor<16x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<256xf32>
  %p = linalg.matvec ins(%a, %v : tensor<256x9xf32>, tensor<9xf32>) outs(%zeros : tensor<256xf32>)
      -> tensor<256xf32>
  %square = tensor.expand_shape %p [[0, 1]] output_shape [16, 16]
      : tensor<256xf32> into tensor<16x16xf32>
  %t = linalg.transpose ins(%square : tensor<16x16xf32>) outs(%square : tensor<16x16xf32>)
      permutation = [1, 0]
  %r = arith.subf %square, %t : tensor<16x16xf32>
  return %r : tensor<16x16xf32>
}

// -----

func.func @column_sums_with_one_left_over(%x: tensor<?x65xf32>) -> tensor<65xf32> {
  %zeros = arith.constant dense<0.0> : tensor<65xf32>
  %r = linalg.reduce {arith.addf} ins(%x : tensor<?x65xf32>) outs(%zeros : tensor<65xf32>)
      dimensions = [0]
  return %r : tensor<65xf32>
}
