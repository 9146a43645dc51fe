// Work on weights, for test_constant_work.py, which puts a global for each weight before this.

#all = affine_map<(n, c) -> (n, c)>
#channel = affine_map<(n, c) -> (c)>

func.func private @multiply(%x: tensor<5x48xf32>, %w: tensor<48x70xf32>) -> tensor<5x70xf32> {
  %zeros = arith.constant dense<0.0> : tensor<5x70xf32>
  %r = linalg.matmul ins(%x, %w : tensor<5x48xf32>, tensor<48x70xf32>)
                     outs(%zeros : tensor<5x70xf32>) -> tensor<5x70xf32>
  return %r : tensor<5x70xf32>
}
func.func private @transposed() -> tensor<48x70xf32> {
  %w = util.global.load @w : tensor<70x48xf32>
  %empty = tensor.empty() : tensor<48x70xf32>
  %t = linalg.transpose ins(%w : tensor<70x48xf32>) outs(%empty : tensor<48x70xf32>)
                        permutation = [1, 0]
  return %t : tensor<48x70xf32>
}

func.func @linear(%x: tensor<5x48xf32>) -> tensor<5x70xf32> {
  %t = call @transposed() : () -> tensor<48x70xf32>
  %r = call @multiply(%x, %t) : (tensor<5x48xf32>, tensor<48x70xf32>) -> tensor<5x70xf32>
  return %r : tensor<5x70xf32>
}

func.func @reshaped(%x: tensor<5x48xf32>) -> tensor<5x70xf32> {
  %w = util.global.load @w : tensor<70x48xf32>
  %flat = tensor.collapse_shape %w [[0, 1]] : tensor<70x48xf32> into tensor<3360xf32>
  %t = tensor.expand_shape %flat [[0, 1]] output_shape [48, 70]
      : tensor<3360xf32> into tensor<48x70xf32>
  %r = call @multiply(%x, %t) : (tensor<5x48xf32>, tensor<48x70xf32>) -> tensor<5x70xf32>
  return %r : tensor<5x70xf32>
}

// Weight normalisation: a reduction, a broadcast and a division, and the result is then packed.
func.func @normalized(%x: tensor<5x48xf32>) -> tensor<5x70xf32> {
  %t = call @transposed() : () -> tensor<48x70xf32>
  %zeros = arith.constant dense<0.0> : tensor<70xf32>
  %squares = arith.mulf %t, %t : tensor<48x70xf32>
  %sums = linalg.reduce { arith.addf } ins(%squares : tensor<48x70xf32>)
                                       outs(%zeros : tensor<70xf32>) dimensions = [0]
  %norms = math.sqrt %sums : tensor<70xf32>
  %empty = tensor.empty() : tensor<48x70xf32>
  %wide = linalg.broadcast ins(%norms : tensor<70xf32>) outs(%empty : tensor<48x70xf32>)
                           dimensions = [0]
  %unit = arith.divf %t, %wide : tensor<48x70xf32>
  %r = call @multiply(%x, %unit) : (tensor<5x48xf32>, tensor<48x70xf32>) -> tensor<5x70xf32>
  return %r : tensor<5x70xf32>
}

func.func @batch_norm(%x: tensor<5x48xf32>) -> tensor<5x48xf32> {
  %mean = util.global.load @mean : tensor<48xf32>
  %variance = util.global.load @variance : tensor<48xf32>
  %epsilon = arith.constant 1.0e-3 : f32
  %r = linalg.generic {indexing_maps = [#all, #channel, #channel, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x, %mean, %variance : tensor<5x48xf32>, tensor<48xf32>, tensor<48xf32>)
      outs(%x : tensor<5x48xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %unused: f32):
    %padded = arith.addf %v, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    %centered = arith.subf %a, %m : f32
    %y = arith.mulf %centered, %scale : f32
    linalg.yield %y : f32
  } -> tensor<5x48xf32>
  return %r : tensor<5x48xf32>
}

func.func @narrowed() -> (tensor<48xf16>, tensor<48xi1>) {
  %mean = util.global.load @mean : tensor<48xf32>
  %variance = util.global.load @variance : tensor<48xf32>
  %half = arith.truncf %mean : tensor<48xf32> to tensor<48xf16>
  %less = arith.cmpf olt, %mean, %variance : tensor<48xf32>
  return %half, %less : tensor<48xf16>, tensor<48xi1>
}

// One divisor is zero.
func.func @guarded(%divide: i1) -> tensor<48xi32> {
  %divisors = util.global.load @divisors : tensor<48xi32>
  %r = scf.if %divide -> tensor<48xi32> {
    %hundreds = arith.constant dense<100> : tensor<48xi32>
    %q = arith.divsi %hundreds, %divisors : tensor<48xi32>
    scf.yield %q : tensor<48xi32>
  } else {
    %doubled = arith.addi %divisors, %divisors : tensor<48xi32>
    scf.yield %doubled : tensor<48xi32>
  }
  return %r : tensor<48xi32>
}
