// Globals and initializers, for test_state.py.

util.global private mutable @count = 10 : i32
func.func @next() -> i32 {
  %one = arith.constant 1 : i32
  %old = util.global.load @count : i32
  %new = arith.addi %old, %one : i32
  util.global.store %new, @count : i32
  return %new : i32
}

// Zeros take no room in the module.
ml_program.global private mutable @sums : tensor<1048576xf32>
func.func @accumulate(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {
  %old = ml_program.global_load @sums : tensor<1048576xf32>
  %new = arith.addf %old, %x : tensor<1048576xf32>
  ml_program.global_store @sums = %new : tensor<1048576xf32>
  return %old : tensor<1048576xf32>
}

util.global private mutable @trained = #flow.parameter.named<"w"> : tensor<4xf32>
func.func @train(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @trained : tensor<4xf32>
  %new = arith.subf %old, %x : tensor<4xf32>
  util.global.store %new, @trained : tensor<4xf32>
  return %new : tensor<4xf32>
}

// The second initializer sees what the first stored.
util.global private @w = #flow.parameter.named<"w"> : tensor<4xf32>
util.global private @power : tensor<4xf32>
util.global private @head : f32
util.global private mutable @countdown : i32
util.initializer {
  %w = util.global.load @w : tensor<4xf32>
  util.global.store %w, @power : tensor<4xf32>
  util.return
}
func.func private @square_power() {
  %old = util.global.load @power : tensor<4xf32>
  %new = arith.mulf %old, %old : tensor<4xf32>
  util.global.store %new, @power : tensor<4xf32>
  return
}
util.initializer {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    func.call @square_power() : () -> ()
  }
  %power = util.global.load @power : tensor<4xf32>
  %head = tensor.extract %power[%c0] : tensor<4xf32>
  util.global.store %head, @head : f32
  %seven = arith.constant 7 : i32
  util.global.store %seven, @countdown : i32
  util.return
}
func.func @initialized() -> (tensor<4xf32>, f32, i32) {
  %power = util.global.load @power : tensor<4xf32>
  %head = util.global.load @head : f32
  %one = arith.constant 1 : i32
  %old = util.global.load @countdown : i32
  %new = arith.subi %old, %one : i32
  util.global.store %new, @countdown : i32
  return %power, %head, %old : tensor<4xf32>, f32, i32
}
func.func @from_initialized(%x: tensor<4xf32>) -> tensor<4xf32> {
  %power = util.global.load @power : tensor<4xf32>
  %root = math.sqrt %power : tensor<4xf32>
  %r = arith.addf %x, %root : tensor<4xf32>
  return %r : tensor<4xf32>
}

util.global private mutable @cache : tensor<?x2xf32>
func.func @append(%rows: tensor<?x2xf32>, %times: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %times step %c1 : i32 {
    %old = util.global.load @cache : tensor<?x2xf32>
    %new = tensor.concat dim(0) %old, %rows : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    util.global.store %new, @cache : tensor<?x2xf32>
  }
  %limit = arith.constant 3 : i32
  %fits = arith.cmpi sle, %times, %limit : i32
  cf.assert %fits, "too many"
  return
}
func.func @cached() -> tensor<?x2xf32> {
  %cache = util.global.load @cache : tensor<?x2xf32>
  return %cache : tensor<?x2xf32>
}
