// Narrow, unsigned and complex elements as data: in globals, constants and resources, and moved
// to places that start inside a byte. Each function checks itself.

#packed = #iree_encoding.packed_storage
util.global private mutable @g = dense<[1, 15, 7]> : tensor<3xui4>
util.global private @c = dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f64>>
util.global private mutable @s = 1.5 : f8E4M3FN

func.func @globals() {
  %x = util.global.load @g : tensor<3xui4>
  check.expect_eq_const(%x, dense<[1, 15, 7]> : tensor<3xui4>) : tensor<3xui4>
  %y = util.unfoldable_constant dense<9> : tensor<3xui4>
  util.global.store %y, @g : tensor<3xui4>
  %z = util.global.load @g : tensor<3xui4>
  check.expect_eq(%y, %z) : tensor<3xui4>
  %c = util.global.load @c : tensor<2xcomplex<f64>>
  check.expect_eq_const(%c, dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f64>>)
      : tensor<2xcomplex<f64>>
  %s = util.global.load @s : f8E4M3FN
  %t = tensor.from_elements %s : tensor<1xf8E4M3FN>
  check.expect_eq_const(%t, dense<1.5> : tensor<1xf8E4M3FN>) : tensor<1xf8E4M3FN>
  return
}

func.func @packed_constants() {
  %m = util.unfoldable_constant dense<[1, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1]>
      : tensor<12xi1, #packed>
  %b = flow.tensor.bitcast %m : tensor<12xi1, #packed> -> tensor<2xi8>
  check.expect_eq_const(%b, dense<[13, 15]> : tensor<2xi8>) : tensor<2xi8>
  %t = util.unfoldable_constant dense<true> : tensor<8xi1, #packed>
  %u = flow.tensor.bitcast %t : tensor<8xi1, #packed> -> tensor<2xi4>
  check.expect_eq_const(%u, dense<-1> : tensor<2xi4>) : tensor<2xi4>
  return
}

func.func @resources() {
  %a = arith.constant dense_resource<packed> : tensor<3xi4>
  %b = arith.constant dense_resource<loose> : tensor<3xi4>
  %c = util.optimization_barrier %a : tensor<3xi4>
  check.expect_eq(%c, %b) : tensor<3xi4>
  check.expect_eq_const(%c, dense<[1, 2, 3]> : tensor<3xi4>) : tensor<3xi4>
  return
}

func.func @moves() {
  %a = util.unfoldable_constant dense<[1, 2, 3]> : tensor<3xi4>
  %b = util.unfoldable_constant dense<[4, 5, 6, 7]> : tensor<4xi4>
  %c = tensor.concat dim(0) %a, %b, %a : (tensor<3xi4>, tensor<4xi4>, tensor<3xi4>) -> tensor<10xi4>
  check.expect_eq_const(%c, dense<[1, 2, 3, 4, 5, 6, 7, 1, 2, 3]> : tensor<10xi4>) : tensor<10xi4>
  %s = tensor.extract_slice %c[1][4][2] : tensor<10xi4> to tensor<4xi4>
  check.expect_eq_const(%s, dense<[2, 4, 6, 1]> : tensor<4xi4>) : tensor<4xi4>
  %s2 = tensor.extract_slice %c[3][3][1] : tensor<10xi4> to tensor<3xi4>
  check.expect_eq_const(%s2, dense<[4, 5, 6]> : tensor<3xi4>) : tensor<3xi4>
  %k = arith.constant -3 : i4
  %p = tensor.pad %a low[1] high[2] { ^bb0(%i: index): tensor.yield %k : i4 }
      : tensor<3xi4> to tensor<6xi4>
  check.expect_eq_const(%p, dense<[-3, 1, 2, 3, -3, -3]> : tensor<6xi4>) : tensor<6xi4>
  return
}

func.func @matmuls() {
  %a = util.unfoldable_constant dense<[[1, 2, 3], [-1, 0, 2]]> : tensor<2x3xi4>
  %b = arith.constant dense<[[1, 2, 1], [3, -4, 1], [5, 6, 1]]> : tensor<3x3xi4>
  %z = arith.constant dense<0> : tensor<2x3xi32>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xi4>, tensor<3x3xi4>) outs(%z : tensor<2x3xi32>)
      -> tensor<2x3xi32>
  check.expect_eq_const(%r, dense<[[22, 12, 6], [9, 10, 1]]> : tensor<2x3xi32>) : tensor<2x3xi32>
  %af = util.unfoldable_constant dense<[[1., 2., 3.], [-1., 0., 2.]]> : tensor<2x3xf8E4M3FN>
  %bf = arith.constant dense<[[1., 2., 1.], [3., -4., 1.], [5., 6., 1.]]> : tensor<3x3xf8E4M3FN>
  %zf = arith.constant dense<0.> : tensor<2x3xf32>
  %rf = linalg.matmul ins(%af, %bf : tensor<2x3xf8E4M3FN>, tensor<3x3xf8E4M3FN>) outs(%zf
      : tensor<2x3xf32>) -> tensor<2x3xf32>
  check.expect_eq_const(%rf, dense<[[22., 12., 6.], [9., 10., 1.]]> : tensor<2x3xf32>)
      : tensor<2x3xf32>
  %z8 = arith.constant dense<0.> : tensor<2x3xf8E4M3FN>
  %r8 = linalg.matmul ins(%af, %bf : tensor<2x3xf8E4M3FN>, tensor<3x3xf8E4M3FN>) outs(%z8
      : tensor<2x3xf8E4M3FN>) -> tensor<2x3xf8E4M3FN>
  check.expect_eq_const(%r8, dense<[[22., 12., 6.], [9., 10., 1.]]> : tensor<2x3xf8E4M3FN>)
      : tensor<2x3xf8E4M3FN>
  %a3 = util.unfoldable_constant dense<[[1, 2, 3], [-1, 0, 2]]> : tensor<2x3xi7>
  %b3 = arith.constant dense<[[1, 2, 1], [3, -4, 1], [5, 6, 1]]> : tensor<3x3xi7>
  %r3 = linalg.matmul ins(%a3, %b3 : tensor<2x3xi7>, tensor<3x3xi7>) outs(%z : tensor<2x3xi32>)
      -> tensor<2x3xi32>
  check.expect_eq(%r, %r3) : tensor<2x3xi32>
  return
}

{-# dialect_resources: { builtin: { packed: "0x0100000021F3", loose: "0x01000000010203" } } #-}
