// RUN: stepwell-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'sw.phase' cannot be 1 : i64}}
module attributes {sw.phase = 1} {}

// -----

// expected-error @+1 {{'sw.target' cannot be "cpu"}}
module attributes {sw.target = "cpu"} {}

// -----

// expected-error @+1 {{'sw.signature' cannot be "f"}}
func.func private @f() attributes {sw.signature = "f"}

// -----

// expected-error @+1 {{a symbol and a suggestion for each dynamic size of 'tensor<?xf32>'}}
#value = #sw.value<name = "x", type = tensor<?xf32>, symbols = [], suggestions = []>

// -----

// expected-error @+1 {{a caller cannot pass 'tensor<2xf80>'}}
#value = #sw.value<name = "x", type = tensor<2xf80>, symbols = [], suggestions = []>

// -----

// expected-error @+1 {{the sizes, the tile and the group must be positive}}
#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 0, group = 1>

// -----

// expected-error @+1 {{dimension 2 is out of range or listed twice}}
#packed = #sw.packed<shape = [2, 3], wide = [2], depth = [0], tile = 2, group = 1>

// -----

// expected-error @+1 {{dimension 1 is out of range or listed twice}}
#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [1], tile = 2, group = 1>
