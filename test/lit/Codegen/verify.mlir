// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --codegen-verify

// expected-error @+1 {{this module has no target}}
module {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
// expected-error @+1 {{this variant has no kernels}}
module attributes {sw.target = #sse2} {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {
    llvm.func @not_lowered(%x: i32) {
      // expected-error @+1 {{'arith.addi' op is left in a kernel after codegen}}
      %sum = arith.addi %x, %x : i32
      llvm.return
    }
  }
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  module @sw.kernels {}
  func.func @dispatch_of_no_kernel(%m: memref<4xf32>, %n: index) {
    // expected-error @+1 {{names @sw.kernels::@missing, which is no kernel}}
    sw.dispatch @sw.kernels::@missing outs(%m : memref<4xf32>) operations(%n)
    return
  }
}
