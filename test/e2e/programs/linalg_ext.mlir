func.func @gather_rows(%table: tensor<?x19xf32>, %ids: tensor<3x?xi64>, %out: tensor<3x?x19xf32>)
    -> tensor<3x?x19xf32> {
  %0 = iree_linalg_ext.gather dimension_map = [0]
      ins(%table, %ids : tensor<?x19xf32>, tensor<3x?xi64>)
      outs(%out : tensor<3x?x19xf32>) -> tensor<3x?x19xf32>
  return %0 : tensor<3x?x19xf32>
}

// -----
func.func @gather_masked_points(%table: tensor<5x7xi32>, %at: tensor<40x2xi32>, %mask: tensor<40xi1>,
                                %out: tensor<40xi32>) -> tensor<40xi32> {
  %0 = iree_linalg_ext.gather dimension_map = [1, 0]
      ins(%table, %at, %mask : tensor<5x7xi32>, tensor<40x2xi32>, tensor<40xi1>)
      outs(%out : tensor<40xi32>) -> tensor<40xi32>
  return %0 : tensor<40xi32>
}

// -----
func.func @scatter_rows(%updates: tensor<?x9xi32>, %ids: tensor<?x1xi32>, %whole: tensor<6x?xi32>)
    -> tensor<6x?xi32> {
  %0 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%updates, %ids : tensor<?x9xi32>, tensor<?x1xi32>) outs(%whole : tensor<6x?xi32>) {
  ^bb0(%update: i32, %old: i32):
    %new = arith.subi %update, %old : i32
    iree_linalg_ext.yield %new : i32
  } -> tensor<6x?xi32>
  return %0 : tensor<6x?xi32>
}

// -----
func.func @scatter_masked_points(%updates: tensor<4x8xf32>, %at: tensor<4x8x2xi32>,
                                 %mask: tensor<4x8xi1>, %whole: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %0 = iree_linalg_ext.scatter dimension_map = [1, 0] unique_indices(false)
      ins(%updates, %at, %mask : tensor<4x8xf32>, tensor<4x8x2xi32>, tensor<4x8xi1>)
      outs(%whole : tensor<5x7xf32>) {
  ^bb0(%update: f32, %old: f32):
    iree_linalg_ext.yield %update : f32
  } -> tensor<5x7xf32>
  return %0 : tensor<5x7xf32>
}

// -----
func.func @scan_inclusive(%x: tensor<3x?x5xi32>, %start: tensor<3x5xi32>)
    -> (tensor<3x?x5xi32>, tensor<3x5xi32>) {
  %0:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%x : tensor<3x?x5xi32>)
      outs(%x, %start : tensor<3x?x5xi32>, tensor<3x5xi32>) {
  ^bb0(%total: i32, %next: i32):
    %new = arith.subi %total, %next : i32
    iree_linalg_ext.yield %new : i32
  } -> tensor<3x?x5xi32>, tensor<3x5xi32>
  return %0#0, %0#1 : tensor<3x?x5xi32>, tensor<3x5xi32>
}

// -----
func.func @scan_exclusive(%x: tensor<100xi32>, %start: tensor<i32>)
    -> (tensor<100xi32>, tensor<i32>) {
  %empty = tensor.empty() : tensor<100xi32>
  %0:2 = iree_linalg_ext.scan dimension(0) inclusive(false) ins(%x : tensor<100xi32>)
      outs(%empty, %start : tensor<100xi32>, tensor<i32>) {
  ^bb0(%total: i32, %next: i32):
    %new = arith.addi %total, %next : i32
    iree_linalg_ext.yield %new : i32
  } -> tensor<100xi32>, tensor<i32>
  return %0#0, %0#1 : tensor<100xi32>, tensor<i32>
}

// -----
func.func @arg_max(%x: tensor<7x?xi32>, %best: tensor<7xi32>, %at: tensor<7xi64>)
    -> (tensor<7xi32>, tensor<7xi64>) {
  %base = arith.constant 1000 : index
  %0:2 = iree_linalg_ext.arg_compare dimension(1) ins(%x : tensor<7x?xi32>)
      outs(%best, %at : tensor<7xi32>, tensor<7xi64>) index_base(%base : index) {
  ^bb0(%a: i32, %b: i32):
    %wins = arith.cmpi sgt, %a, %b : i32
    iree_linalg_ext.yield %wins : i1
  } -> tensor<7xi32>, tensor<7xi64>
  return %0#0, %0#1 : tensor<7xi32>, tensor<7xi64>
}

// -----
func.func @sort_pairs(%keys: tensor<?x3xi32>, %values: tensor<?x3xf32>)
    -> (tensor<?x3xi32>, tensor<?x3xf32>) {
  %0:2 = iree_linalg_ext.sort dimension(0) outs(%keys, %values : tensor<?x3xi32>, tensor<?x3xf32>) {
  ^bb0(%a: i32, %b: i32, %x: f32, %y: f32):
    %before = arith.cmpi sle, %a, %b : i32
    iree_linalg_ext.yield %before : i1
  } -> tensor<?x3xi32>, tensor<?x3xf32>
  return %0#0, %0#1 : tensor<?x3xi32>, tensor<?x3xf32>
}

// -----
func.func @sort_into(%x: tensor<2x77xf32>) -> tensor<2x77xf32> {
  %empty = tensor.empty() : tensor<2x77xf32>
  %0 = iree_linalg_ext.sort dimension(1) is_stable(true) ins(%x : tensor<2x77xf32>)
      outs(%empty : tensor<2x77xf32>) {
  ^bb0(%a: f32, %b: f32):
    %before = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %before : i1
  } -> tensor<2x77xf32>
  return %0 : tensor<2x77xf32>
}

// -----
func.func @top_five(%x: tensor<3x?xf32>) -> (tensor<3x5xf32>, tensor<3x5xi32>) {
  %values = arith.constant dense<0xFF800000> : tensor<3x5xf32>
  %indices = arith.constant dense<0> : tensor<3x5xi32>
  %0:2 = iree_linalg_ext.topk dimension(1) ins(%x : tensor<3x?xf32>)
      outs(%values, %indices : tensor<3x5xf32>, tensor<3x5xi32>) {
  ^bb0(%a: f32, %b: f32):
    %wins = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %wins : i1
  } -> tensor<3x5xf32>, tensor<3x5xi32>
  return %0#0, %0#1 : tensor<3x5xf32>, tensor<3x5xi32>
}

// -----
func.func @attention_with_no_maps(%q: tensor<2x20x8xf32>, %k: tensor<2x30x8xf32>,
                                  %v: tensor<2x9x30xf32>) -> tensor<2x20x9xf32> {
  %empty = tensor.empty() : tensor<2x20x9xf32>
  %0 = iree_linalg_ext.attention {transpose_v = true}
      ins(%q, %k, %v : tensor<2x20x8xf32>, tensor<2x30x8xf32>, tensor<2x9x30xf32>)
      outs(%empty : tensor<2x20x9xf32>) -> tensor<2x20x9xf32>
  return %0 : tensor<2x20x9xf32>
}

// -----
func.func @attention_that_reads_a_table(%q: tensor<20x8xf32>, %k: tensor<30x8xf32>,
                                        %bias: tensor<30xf32>) -> tensor<20x8xf32> {
  %scale = arith.constant 0.5 : f32
  %0 = iree_linalg_ext.attention
      ins(%q, %k, %k, %scale : tensor<20x8xf32>, tensor<30x8xf32>, tensor<30x8xf32>, f32)
      outs(%q : tensor<20x8xf32>) {
  ^bb0(%score: f32):
    %key = iree_linalg_ext.index 2 : index
    %extra = tensor.extract %bias[%key] : tensor<30xf32>
    %sum = arith.addf %score, %extra : f32
    iree_linalg_ext.yield %sum : f32
  } -> tensor<20x8xf32>
  return %0 : tensor<20x8xf32>
}

// -----
func.func @heads_inside_the_sequence(%q: tensor<2x?x6x16xf16>, %k: tensor<2x?x3x16xf16>)
    -> tensor<2x?x6x16xf32> {
  %c1 = arith.constant 1 : index
  %scale = arith.constant 0.5 : f32
  %rows = tensor.dim %q, %c1 : tensor<2x?x6x16xf16>
  %keys = tensor.dim %k, %c1 : tensor<2x?x3x16xf16>
  %0 = tensor.empty(%rows) : tensor<2x6x?x16xf16>
  %1 = linalg.transpose ins(%q : tensor<2x?x6x16xf16>) outs(%0 : tensor<2x6x?x16xf16>)
      permutation = [0, 2, 1, 3]
  %2 = tensor.collapse_shape %1 [[0, 1], [2], [3]] : tensor<2x6x?x16xf16> into tensor<12x?x16xf16>
  %3 = tensor.empty(%keys) : tensor<2x3x?x16xf16>
  %4 = linalg.transpose ins(%k : tensor<2x?x3x16xf16>) outs(%3 : tensor<2x3x?x16xf16>)
      permutation = [0, 2, 1, 3]
  %5 = tensor.empty(%keys) : tensor<2x3x2x?x16xf16>
  %6 = linalg.broadcast ins(%4 : tensor<2x3x?x16xf16>) outs(%5 : tensor<2x3x2x?x16xf16>)
      dimensions = [2]
  %7 = tensor.collapse_shape %6 [[0, 1, 2], [3], [4]]
      : tensor<2x3x2x?x16xf16> into tensor<12x?x16xf16>
  %8 = tensor.empty(%rows) : tensor<12x?x16xf32>
  %9 = iree_linalg_ext.attention
      ins(%2, %7, %7, %scale : tensor<12x?x16xf16>, tensor<12x?x16xf16>, tensor<12x?x16xf16>, f32)
      outs(%8 : tensor<12x?x16xf32>) -> tensor<12x?x16xf32>
  %10 = tensor.expand_shape %9 [[0, 1], [2], [3]] output_shape [2, 6, %rows, 16]
      : tensor<12x?x16xf32> into tensor<2x6x?x16xf32>
  %11 = tensor.empty(%rows) : tensor<2x?x6x16xf32>
  %12 = linalg.transpose ins(%10 : tensor<2x6x?x16xf32>) outs(%11 : tensor<2x?x6x16xf32>)
      permutation = [0, 2, 1, 3]
  return %12 : tensor<2x?x6x16xf32>
}
