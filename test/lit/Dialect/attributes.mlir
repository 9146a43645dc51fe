// RUN: stepwell-opt %s | stepwell-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @target
//  CHECK-SAME: #sw.target<name = "n", architecture = "x86_64", chip = "c", features = "avx,fma">
module @target attributes {
  sw.target = #sw.target<name = "n", architecture = "x86_64", chip = "c", features = "avx,fma">
} {}

// CHECK-LABEL: @empty_signature
//  CHECK-SAME: #sw.signature<"f"()>
func.func private @empty_signature() attributes {sw.signature = #sw.signature<"f"()>}

// CHECK-LABEL: @signature
//  CHECK-SAME: "f"(<name = "x", type = tensor<?x2xf32>, symbols = [0], suggestions = [-1]>)
//  CHECK-SAME: -> <name = "", type = i32, symbols = [], suggestions = []>>
func.func private @signature() attributes {
  sw.signature = #sw.signature<
      "f"(<name = "x", type = tensor<?x2xf32>, symbols = [0], suggestions = [-1]>)
      -> <name = "", type = i32, symbols = [], suggestions = []>>
}

#packed = #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>

// CHECK-LABEL: @packed_is_an_encoding_and_a_layout
//  CHECK-SAME: tensor<2x3xf32, #sw.packed<
//  CHECK-SAME:   shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>
//  CHECK-SAME: memref<2x3xf32, #sw.packed<
//  CHECK-SAME:   shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>
func.func private @packed_is_an_encoding_and_a_layout(tensor<2x3xf32, #packed>,
                                                      memref<2x3xf32, #packed>)

// CHECK-LABEL: @loop_schedule
//  CHECK-SAME: #sw.loop_schedule<reduction_lanes = 8, {{.*}}<op = 0, order = [0], tiles = [4], along = 0,
func.func private @loop_schedule() attributes {
  schedule = #sw.loop_schedule<reduction_lanes = 8, #sw.nest<op = 0,
      order = [0], tiles = [4], along = 0, lanes = 4, across = -1, rows = 1>>
}
