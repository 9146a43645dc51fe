// The rarer ops of upstream's dialects. test_upstream_ops.py has their references.

func.func @map_and_reduce(%a: tensor<?x5xf32>, %b: tensor<?x5xf32>, %start: tensor<5xf32>)
    -> tensor<5xf32> {
  %products = linalg.map { arith.mulf } ins(%a, %b : tensor<?x5xf32>, tensor<?x5xf32>)
      outs(%a : tensor<?x5xf32>)
  %r = linalg.reduce { arith.addf } ins(%products : tensor<?x5xf32>) outs(%start : tensor<5xf32>)
      dimensions = [0]
  return %r : tensor<5xf32>
}

// -----

func.func @elementwise_with_maps(%a: tensor<5x3xf32>, %b: tensor<5xf32>) -> tensor<3x5xf32> {
  %e = bufferization.alloc_tensor() : tensor<3x5xf32>
  %r = linalg.elementwise kind=#linalg.elementwise_kind<sub>
      indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>,
                       affine_map<(i, j) -> (i, j)>]
      ins(%a, %b : tensor<5x3xf32>, tensor<5xf32>) outs(%e : tensor<3x5xf32>) -> tensor<3x5xf32>
  %copy = bufferization.alloc_tensor() copy(%r) : tensor<3x5xf32>
  %placed = bufferization.materialize_in_destination %copy in %e
      : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
  return %placed : tensor<3x5xf32>
}

// -----

func.func @quantized_matmul(%a: tensor<7x19xi8>, %b: tensor<19x9xi8>, %c: tensor<7x9xi32>)
    -> tensor<7x9xi32> {
  %za = arith.constant -3 : i32
  %zb = arith.constant 11 : i32
  %r = linalg.quantized_matmul ins(%a, %b, %za, %zb : tensor<7x19xi8>, tensor<19x9xi8>, i32, i32)
      outs(%c : tensor<7x9xi32>) -> tensor<7x9xi32>
  return %r : tensor<7x9xi32>
}

// -----

func.func @fill_rng() -> tensor<5x19xf32> {
  %low = arith.constant -2.0 : f64
  %high = arith.constant 6.0 : f64
  %seed = arith.constant 42 : i32
  %e = tensor.empty() : tensor<5x19xf32>
  %r = linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%e : tensor<5x19xf32>)
      -> tensor<5x19xf32>
  return %r : tensor<5x19xf32>
}

// -----

func.func @winograd(%image: tensor<1x6x6x3xf32>, %filter: tensor<2x3x3x3xf32>,
                    %start: tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> {
  %e0 = tensor.empty() : tensor<4x4x3x2xf32>
  %f = linalg.winograd_filter_transform fmr(F_2_3) ins(%filter : tensor<2x3x3x3xf32>)
      outs(%e0 : tensor<4x4x3x2xf32>) -> tensor<4x4x3x2xf32>
  %e1 = tensor.empty() : tensor<4x4x2x2x1x3xf32>
  %i = linalg.winograd_input_transform fmr(F_2_3) ins(%image : tensor<1x6x6x3xf32>)
      outs(%e1 : tensor<4x4x2x2x1x3xf32>) -> tensor<4x4x2x2x1x3xf32>
  %lhs = tensor.collapse_shape %i [[0, 1], [2, 3, 4], [5]]
      : tensor<4x4x2x2x1x3xf32> into tensor<16x4x3xf32>
  %rhs = tensor.collapse_shape %f [[0, 1], [2], [3]] : tensor<4x4x3x2xf32> into tensor<16x3x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<16x4x2xf32>
  %m = linalg.batch_matmul ins(%lhs, %rhs : tensor<16x4x3xf32>, tensor<16x3x2xf32>)
      outs(%zeros : tensor<16x4x2xf32>) -> tensor<16x4x2xf32>
  %tiles = tensor.expand_shape %m [[0, 1], [2, 3, 4], [5]] output_shape [4, 4, 2, 2, 1, 2]
      : tensor<16x4x2xf32> into tensor<4x4x2x2x1x2xf32>
  %r = linalg.winograd_output_transform fmr(F_2_3) ins(%tiles : tensor<4x4x2x2x1x2xf32>)
      outs(%start : tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %r : tensor<1x4x4x2xf32>
}

// -----

func.func @softmax_of_special_values(%x: tensor<5x19xf32>) -> tensor<5x19xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<5x19xf32>) outs(%x : tensor<5x19xf32>)
      -> tensor<5x19xf32>
  return %r : tensor<5x19xf32>
}

// -----

func.func @softmax_of_many_halves(%x: tensor<5000xf16>) -> tensor<5000xf16> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<5000xf16>) outs(%x : tensor<5000xf16>)
      -> tensor<5000xf16>
  return %r : tensor<5000xf16>
}

// -----

func.func @tiles_of_any_size(%x: tensor<?x5xi32>, %into: tensor<5x?x?xi32>)
    -> (tensor<5x?x?xi32>, tensor<?x5xi32>) {
  %c2 = arith.constant 2 : index
  %padding = arith.constant -7 : i32
  %tile = tensor.dim %into, %c2 : tensor<5x?x?xi32>
  %packed = linalg.pack %x padding_value(%padding : i32) outer_dims_perm = [1, 0]
      inner_dims_pos = [0] inner_tiles = [%tile] into %into : tensor<?x5xi32> -> tensor<5x?x?xi32>
  %plain = linalg.unpack %into outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%tile]
      into %x : tensor<5x?x?xi32> -> tensor<?x5xi32>
  return %packed, %plain : tensor<5x?x?xi32>, tensor<?x5xi32>
}

// -----

func.func @gather(%x: tensor<4x?x8xf32>, %at: tensor<3x5x2xi32>)
    -> (tensor<3x5x?xf32>, tensor<3x5x1x?x1xf32>) {
  %reduced = tensor.gather %x[%at] gather_dims([0, 2])
      : (tensor<4x?x8xf32>, tensor<3x5x2xi32>) -> tensor<3x5x?xf32>
  %kept = tensor.gather %x[%at] gather_dims([0, 2])
      : (tensor<4x?x8xf32>, tensor<3x5x2xi32>) -> tensor<3x5x1x?x1xf32>
  return %reduced, %kept : tensor<3x5x?xf32>, tensor<3x5x1x?x1xf32>
}

// -----

func.func @scatter(%rows: tensor<?x4xf32>, %into: tensor<4x9xf32>, %at: tensor<?x1xi64>)
    -> tensor<4x9xf32> {
  %r = tensor.scatter %rows into %into[%at] scatter_dims([1]) unique
      : (tensor<?x4xf32>, tensor<4x9xf32>, tensor<?x1xi64>) -> tensor<4x9xf32>
  return %r : tensor<4x9xf32>
}

// -----

// The region's index is right only outside the source.
func.func @reflecting_pad(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c3 = arith.constant 3 : index
  %r = tensor.pad %x low[3] high[0] {
  ^bb0(%i: index):
    %mirror = arith.subi %c3, %i : index
    %element = tensor.extract %x[%mirror] : tensor<?xf32>
    tensor.yield %element : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func private @square(%u: tensor<*xf32>) -> (tensor<*xf32>, index) {
  %r = arith.mulf %u, %u : tensor<*xf32>
  %rank = tensor.rank %u : tensor<*xf32>
  return %r, %rank : tensor<*xf32>, index
}
func.func @unknown_ranks(%a: tensor<7xf32>, %b: tensor<2x3xf32>)
    -> (tensor<7xf32>, tensor<2x3xf32>, tensor<2xi64>) {
  %ua = tensor.cast %a : tensor<7xf32> to tensor<*xf32>
  %ub = tensor.cast %b : tensor<2x3xf32> to tensor<*xf32>
  %x, %m = func.call @square(%ua) : (tensor<*xf32>) -> (tensor<*xf32>, index)
  %y, %n = func.call @square(%ub) : (tensor<*xf32>) -> (tensor<*xf32>, index)
  %rx = tensor.cast %x : tensor<*xf32> to tensor<7xf32>
  %ry = tensor.cast %y : tensor<*xf32> to tensor<2x3xf32>
  %both = tensor.from_elements %m, %n : tensor<2xindex>
  %ranks = arith.index_cast %both : tensor<2xindex> to tensor<2xi64>
  return %rx, %ry, %ranks : tensor<7xf32>, tensor<2x3xf32>, tensor<2xi64>
}

// -----

func.func @sparse_constant() -> tensor<3x4xi32> {
  %r = arith.constant sparse<[[0, 1], [2, 3]], [5, -6]> : tensor<3x4xi32>
  return %r : tensor<3x4xi32>
}

// -----

func.func @two_results_of_arithmetic(%x: tensor<19xf32>, %n: tensor<19xi32>)
    -> (tensor<19xf32>, tensor<19xf32>, tensor<19xi32>, tensor<19xi32>) {
  %sin, %cos = math.sincos %x : tensor<19xf32>
  %low, %high = arith.mulsi_extended %n, %n : tensor<19xi32>
  return %sin, %cos, %low, %high : tensor<19xf32>, tensor<19xf32>, tensor<19xi32>, tensor<19xi32>
}

// -----

func.func @index_and_affine_ops(%x: tensor<19xi32>) -> tensor<19xi64> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %x[%i] : tensor<19xi32>
    %n = index.casts %element : i32 to index
    %five = index.constant 5
    %quotient = index.floordivs %n, %five
    %is_less = index.cmp slt(%n, %i)
    %row, %column = affine.delinearize_index %i into (4, 5) : index, index
    %mixed = affine.apply affine_map<(r, c) -> (r * 100 + c mod 3)>(%row, %column)
    %cube = math.ipowi %i, %row : index
    %chosen = arith.select %is_less, %mixed, %cube : index
    %sum = index.add %quotient, %chosen
    %wide = index.casts %sum : index to i64
    tensor.yield %wide : i64
  } : tensor<19xi64>
  return %r : tensor<19xi64>
}

// -----

func.func @select_of_whole_tensors(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?xf32>
  %n = tensor.dim %b, %c0 : tensor<?xf32>
  %is_longer = arith.cmpi sgt, %m, %n : index
  %r = arith.select %is_longer, %a, %b : tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @index_switch(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %r = scf.index_switch %n -> tensor<?xi32>
  case 7 {
    %square = arith.muli %x, %x : tensor<?xi32>
    scf.yield %square : tensor<?xi32>
  }
  case 2 {
    %twice = tensor.concat dim(0) %x, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %twice : tensor<?xi32>
  }
  default {
    scf.yield %x : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// -----

// A loop of blocks, with two ways out, in a function that is called from a region.
func.func private @double_until(%x: tensor<?xi32>, %limit: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  cf.br ^test(%x : tensor<?xi32>)
^test(%t: tensor<?xi32>):
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %is_empty = arith.cmpi eq, %n, %c0 : index
  cf.cond_br %is_empty, ^give_up, ^grow
^give_up:
  return %x : tensor<?xi32>
^grow:
  %sum = arith.addi %t, %t : tensor<?xi32>
  %longer = tensor.concat dim(0) %t, %sum : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %is_short = arith.cmpi slt, %n, %limit : index
  cf.cond_br %is_short, ^test(%longer : tensor<?xi32>), ^done
^done:
  return %longer : tensor<?xi32>
}
func.func @blocks(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 10 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %flag = arith.index_cast %n : index to i32
  %r = scf.execute_region -> tensor<?xi32> {
    cf.switch %flag : i32, [default: ^call, 5: ^keep]
  ^call:
    %grown = func.call @double_until(%x, %limit) : (tensor<?xi32>, index) -> tensor<?xi32>
    scf.yield %grown : tensor<?xi32>
  ^keep:
    scf.yield %x : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}

// -----

func.func @forall_of_two_outputs(%x: tensor<4x6xi32>, %y: tensor<6x4xi32>)
    -> (tensor<4x6xi32>, tensor<6x4xi32>) {
  %r:2 = scf.forall (%i, %j) = (0, 1) to (4, 6) step (1, 3) shared_outs(%a = %x, %b = %y)
      -> (tensor<4x6xi32>, tensor<6x4xi32>) {
    %pair = tensor.extract_slice %a[%i, %j] [1, 2] [1, 1] : tensor<4x6xi32> to tensor<2xi32>
    %square = arith.muli %pair, %pair : tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %square into %a[%i, %j] [1, 2] [1, 1]
          : tensor<2xi32> into tensor<4x6xi32>
      tensor.parallel_insert_slice %pair into %b[%j, %i] [2, 1] [1, 1]
          : tensor<2xi32> into tensor<6x4xi32>
    }
  }
  return %r#0, %r#1 : tensor<4x6xi32>, tensor<6x4xi32>
}

// -----

func.func @parallel_with_reductions(%x: tensor<?x3xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1 : i32
  %n = tensor.dim %x, %c0 : tensor<?x3xi32>
  %sum, %most = scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c3) step (%c1, %c1) init (%one, %one)
      -> (i32, i32) {
    %element = tensor.extract %x[%i, %j] : tensor<?x3xi32>
    scf.reduce(%element, %element : i32, i32) {
    ^bb0(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      scf.reduce.return %c : i32
    }, {
    ^bb0(%a: i32, %b: i32):
      %c = arith.maxsi %a, %b : i32
      scf.reduce.return %c : i32
    }
  }
  %r = tensor.from_elements %sum, %most : tensor<2xi32>
  return %r : tensor<2xi32>
}

// -----

func.func @affine_loop_and_branch(%x: tensor<9xi32>) -> tensor<9xi32> {
  %r = affine.for %i = 0 to 5 iter_args(%t = %x) -> tensor<9xi32> {
    %next = affine.if affine_set<(i) : (i mod 2 == 0)>(%i) -> tensor<9xi32> {
      %sum = arith.addi %t, %x : tensor<9xi32>
      affine.yield %sum : tensor<9xi32>
    } else {
      %product = arith.muli %t, %x : tensor<9xi32>
      affine.yield %product : tensor<9xi32>
    }
    affine.yield %next : tensor<9xi32>
  }
  return %r : tensor<9xi32>
}

// -----

func.func @tensors_in_a_body(%x: tensor<4x7xi32>) -> tensor<4xi32> {
  %r = tensor.generate {
  ^bb0(%i: index):
    %row = tensor.extract_slice %x[%i, 0] [1, 7] [1, 1] : tensor<4x7xi32> to tensor<7xi32>
    %zero = arith.constant dense<0> : tensor<i32>
    %dot = linalg.dot ins(%row, %row : tensor<7xi32>, tensor<7xi32>) outs(%zero : tensor<i32>)
        -> tensor<i32>
    %element = tensor.extract %dot[] : tensor<i32>
    tensor.yield %element : i32
  } : tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----

func.func private @add_or_keep(%a: tensor<?xi32>, %b: tensor<?xi32>, %add: i1) -> tensor<?xi32> {
  %r = scf.if %add -> tensor<?xi32> {
    %sum = arith.addi %a, %b : tensor<?xi32>
    scf.yield %sum : tensor<?xi32>
  } else {
    scf.yield %a : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
func.func @wrong_sizes_in_a_branch_not_taken(%a: tensor<4xi32>, %b: tensor<5xi32>, %add: tensor<i1>)
    -> tensor<?xi32> {
  %x = tensor.cast %a : tensor<4xi32> to tensor<?xi32>
  %y = tensor.cast %b : tensor<5xi32> to tensor<?xi32>
  %condition = tensor.extract %add[] : tensor<i1>
  %r = func.call @add_or_keep(%x, %y, %condition)
      : (tensor<?xi32>, tensor<?xi32>, i1) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
