// The branches give different sizes.
func.func @branch(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %sum = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<?xf32>) -> tensor<1xf32>
  %positive = tosa.greater %sum, %zero : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  %y = "tosa.cond_if"(%positive, %x) ({
  ^bb0(%a: tensor<?xf32>):
    %twice = tosa.concat %a, %a {axis = 0 : i32} : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
    tosa.yield %twice : tensor<*xf32>
  }, {
  ^bb0(%a: tensor<?xf32>):
    %negated = tosa.negate %a, %zero, %zero
        : (tensor<?xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<*xf32>
    tosa.yield %negated : tensor<*xf32>
  }) : (tensor<1xi1>, tensor<?xf32>) -> tensor<*xf32>
  %ranked = tensor.cast %y : tensor<*xf32> to tensor<?xf32>
  return %ranked : tensor<?xf32>
}

// -----
// What it carries grows.
func.func @loop(%x: tensor<5xf32>) -> (tensor<?xf32>, tensor<i32>) {
  %zero = "tosa.const"() <{values = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %one = "tosa.const"() <{values = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %three = "tosa.const"() <{values = dense<3> : tensor<i32>}> : () -> tensor<i32>
  %start = tosa.identity %x : (tensor<5xf32>) -> tensor<?xf32>
  %y, %count = tosa.while_loop (%a = %start, %i = %zero)
      : (tensor<?xf32>, tensor<i32>) -> (tensor<?xf32>, tensor<i32>) {
    %more = tosa.greater %three, %i : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %more : tensor<i1>
  } do {
  ^bb0(%a: tensor<?xf32>, %i: tensor<i32>):
    %twice = tosa.concat %a, %a {axis = 0 : i32} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %next = tosa.add %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tosa.yield %twice, %next : tensor<?xf32>, tensor<i32>
  }
  return %y, %count : tensor<?xf32>, tensor<i32>
}

// -----
func.func @shapes(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %rows = tosa.dim %x {axis = 0 : i32} : (tensor<?x?xf32>) -> !tosa.shape<1>
  %columns = tosa.dim %x {axis = 1 : i32} : (tensor<?x?xf32>) -> !tosa.shape<1>
  %two = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %half = tosa.div_floor_shape %columns, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %double = tosa.mul_shape %rows, %two : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>
  %shape = tosa.concat_shape %half, %double : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %y = tosa.reshape %x, %shape : (tensor<?x?xf32>, !tosa.shape<2>) -> tensor<?x?xf32>

  %c0 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %c1 = "tosa.const"() <{values = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %first = tosa.slice_shape %shape, %c0, %c1
      : (!tosa.shape<2>, tensor<1xi32>, tensor<1xi32>) -> !tosa.shape<1>
  %bits = tosa.log2_floor_shape %rows : (!tosa.shape<1>) -> !tosa.shape<1>
  %power = tosa.exp2_shape %bits : (!tosa.shape<1>) -> !tosa.shape<1>
  %size = tosa.concat_shape %first, %power : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %start = tosa.sub_shape %size, %size : (!tosa.shape<2>, !tosa.shape<2>) -> !tosa.shape<2>
  %z = tosa.slice %y, %start, %size
      : (tensor<?x?xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// -----
tosa.variable @total = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>

func.func @variable(%x: tensor<3xf32>) -> tensor<3xf32> {
  %before = tosa.variable_read @total : tensor<3xf32>
  %sum = tosa.add %before, %x : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  tosa.variable_write @total, %sum : tensor<3xf32>
  %after = tosa.variable_read @total : tensor<3xf32>
  return %after : tensor<3xf32>
}

// -----
func.func @unranked_call(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %twice = call @twice(%x) : (tensor<2x3xf32>) -> tensor<*xf32>
  %y = tosa.add %twice, %x : (tensor<*xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

func.func private @twice(%x: tensor<2x3xf32>) -> tensor<*xf32> {
  %y = tosa.add %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----
// As upstream's lowering of `tosa.rescale` leaves it.
func.func @scale_scalars(%x: tensor<999xi32>) -> tensor<999xi32> {
  %multiplier = arith.constant 1073754169 : i32
  %shift = arith.constant 35 : i8
  %y = linalg.map ins(%x : tensor<999xi32>) outs(%x : tensor<999xi32>) (%a: i32, %out: i32) {
    %scaled = tosa.apply_scale %a, %multiplier, %shift {rounding_mode = DOUBLE_ROUND}
        : (i32, i32, i8) -> i32
    linalg.yield %scaled : i32
  }
  return %y : tensor<999xi32>
}

// -----
!data = tensor<1x3x64x!tosa.mxint8>
!scales = tensor<1x3x2xf8E8M0FNU>

func.func @block_scaled(%x: tensor<1x3x64xf32>) -> (tensor<1x3x64xf32>, tensor<1x3x3xf32>) {
  %data, %scales = tosa.cast_to_block_scaled %x {block_size = BLOCK_SIZE_32}
      : (tensor<1x3x64xf32>) -> (!data, !scales)
  %y = tosa.cast_from_block_scaled %data, %scales {block_size = BLOCK_SIZE_32}
      : (!data, !scales) -> tensor<1x3x64xf32>
  %z = tosa.matmul_t_block_scaled %data, %scales, %data, %scales {block_size = BLOCK_SIZE_32}
      : (!data, !scales, !data, !scales) -> tensor<1x3x3xf32>
  return %y, %z : tensor<1x3x64xf32>, tensor<1x3x3xf32>
}
