// Sets one element on each trip.
func.func @in_place(%table: tensor<?x?xi32>, %trips: i64) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %rows = tensor.dim %table, %c0 : tensor<?x?xi32>
  %result = scf.for %i = %zero to %trips step %one iter_args(%t = %table)
      -> tensor<?x?xi32> : i64 {
    %trip = arith.index_cast %i : i64 to index
    %row = arith.remui %trip, %rows : index
    %number = arith.trunci %i : i64 to i32
    %next = tensor.insert %number into %t[%row, %c0] : tensor<?x?xi32>
    scf.yield %next : tensor<?x?xi32>
  }
  return %result : tensor<?x?xi32>
}

// Fibonacci's rule, on vectors. It fails after `%limit` trips.
func.func @swapping(%a: tensor<?xi32>, %trips: i64, %limit: i64) -> tensor<?xi32> {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %result:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%x = %a, %y = %a)
      -> (tensor<?xi32>, tensor<?xi32>) : i64 {
    %ok = arith.cmpi ult, %i, %limit : i64
    cf.assert %ok, "too many trips"
    %sum = arith.addi %x, %y : tensor<?xi32>
    scf.yield %y, %sum : tensor<?xi32>, tensor<?xi32>
  }
  return %result#0 : tensor<?xi32>
}

func.func @concatenated(%a: tensor<?x8xi32>, %b: tensor<?x8xi32>) -> tensor<?xi32> {
  %squares = arith.muli %a, %a : tensor<?x8xi32>
  %doubles = arith.addi %b, %b : tensor<?x8xi32>
  %both = tensor.concat dim(0) %squares, %doubles
      : (tensor<?x8xi32>, tensor<?x8xi32>) -> tensor<?x8xi32>
  %flat = tensor.collapse_shape %both [[0, 1]] : tensor<?x8xi32> into tensor<?xi32>
  return %flat : tensor<?xi32>
}

util.global private mutable @cache = dense<1> : tensor<4096x8xi32>

// Appends a row to the cache, and sums its first `%count` rows.
func.func @cached(%row: tensor<8xi32>, %position: i64, %count: i64) -> tensor<8xi32> {
  %at = arith.index_cast %position : i64 to index
  %last = arith.index_cast %count : i64 to index
  %old = util.global.load @cache : tensor<4096x8xi32>
  %new = tensor.insert_slice %row into %old[%at, 0] [1, 8] [1, 1]
      : tensor<8xi32> into tensor<4096x8xi32>
  %used = tensor.extract_slice %new[0, 0] [%last, 8] [1, 1] : tensor<4096x8xi32> to tensor<?x8xi32>
  %zeros = arith.constant dense<0> : tensor<8xi32>
  %sums = linalg.reduce { arith.addi } ins(%used : tensor<?x8xi32>) outs(%zeros : tensor<8xi32>)
      dimensions = [0]
  util.global.store %new, @cache : tensor<4096x8xi32>
  return %sums : tensor<8xi32>
}
