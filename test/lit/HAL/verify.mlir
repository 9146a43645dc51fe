// RUN: stepwell-opt %s --split-input-file --verify-diagnostics --hal-verify

// expected-error @+1 {{this module has no target}}
module {}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
// expected-error @+1 {{this variant has no table @stepwell_kernels}}
module attributes {sw.target = #sse2} {
  llvm.mlir.global external constant @stepwell_functions() : !llvm.array<1 x ptr>
}

// -----

#sse2 = #sw.target<name = "cpu:x86-64", architecture = "x86_64", chip = "x86-64", features = "">
module attributes {sw.target = #sse2} {
  llvm.mlir.global external constant @stepwell_functions() : !llvm.array<1 x ptr>
  llvm.mlir.global external constant @stepwell_kernels() : !llvm.array<1 x ptr>
  // expected-error @+1 {{'sw.global' op is left after hal}}
  sw.global @not_laid_out = dense<0> : tensor<i32>
}
