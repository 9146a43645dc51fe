// RUN: stepwell-opt %s --split-input-file --verify-diagnostics

!packed = tensor<2x3xf32, #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>

func.func @packing_into_its_own_buffer(%x: tensor<2x3xf32>, %to: !packed, %n: index) {
  %r = sw.dispatch @pack ins(%x : tensor<2x3xf32>) outs(%to : !packed) operations(%n) -> !packed
  return
}

// -----

!packed = tensor<2x3xf32, #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>

func.func @result_of_another_encoding(%x: tensor<2x3xf32>, %n: index) {
  // expected-error-re @+1 {{this stores 'tensor<2x3xf32, #sw.packed<{{.*}}' into 'tensor<2x3xf32>'}}
  %r = sw.dispatch @pack outs(%x : tensor<2x3xf32>) operations(%n) -> !packed
  return
}

// -----

!packed = tensor<2x3xf32, #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>

func.func @packed_result_tied_to_its_source(%x: tensor<2x3xf32>, %n: index) {
  %to = tensor.cast %x : tensor<2x3xf32> to !packed
  // expected-error @+1 {{over its own input, 'tensor<2x3xf32>'}}
  %r = sw.dispatch @pack ins(%x : tensor<2x3xf32>) outs(%to : !packed) operations(%n) -> !packed
  return
}

// -----

!packed = memref<2x3xf32, #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>

func.func @packed_buffer_in_its_sources_place(%arena: memref<128xi8>, %n: index) {
  %x = sw.view %arena at 64 : memref<128xi8> to memref<2x3xf32>
  %apart = sw.view %arena at 0 : memref<128xi8> to !packed
  %same = sw.view %arena at 64 : memref<128xi8> to !packed
  sw.dispatch @pack ins(%x : memref<2x3xf32>) outs(%apart : !packed) operations(%n)
  // expected-error @+1 {{over its own input, 'memref<2x3xf32>'}}
  sw.dispatch @pack ins(%x : memref<2x3xf32>) outs(%same : !packed) operations(%n)
  return
}

// -----

!packed = tensor<2x3xf32, #sw.packed<shape = [2, 3], wide = [1], depth = [0], tile = 2, group = 1>>

sw.kernel @stores_another_encoding(%x: !packed, %to: tensor<2x3xf32>) -> !packed {
  // expected-error @+1 {{must return the types of the kernel's last arguments}}
  sw.return %x : !packed
}
