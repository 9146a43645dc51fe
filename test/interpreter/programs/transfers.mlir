// Transfers on tensors and memrefs. printing.py gives the inputs.

func.func @padded(%t: tensor<4x5xi32>, %pad: i32, %i2: index, %i3: index, %i9: index)
    -> (vector<3x4xi32>, vector<2xi32>) {
  %0 = vector.transfer_read %t[%i2, %i3], %pad : tensor<4x5xi32>, vector<3x4xi32>
  %1 = vector.transfer_read %t[%i2, %i9], %pad : tensor<4x5xi32>, vector<2xi32>
  return %0, %1 : vector<3x4xi32>, vector<2xi32>
}

func.func @permuted(%m: memref<3x4x5xi16>, %pad: i16, %i1: index, %i2: index)
    -> (vector<4x2x3xi16>, vector<4xi16>) {
  %0 = vector.transfer_read %m[%i1, %i2, %i2], %pad
      {permutation_map = affine_map<(a, b, c) -> (c, a, b)>} : memref<3x4x5xi16>, vector<4x2x3xi16>
  %1 = vector.transfer_read %m[%i1, %i2, %i2], %pad
      {permutation_map = affine_map<(a, b, c) -> (a)>} : memref<3x4x5xi16>, vector<4xi16>
  return %0, %1 : vector<4x2x3xi16>, vector<4xi16>
}

func.func @broadcast(%t: tensor<4x5xf32>, %pad: f32, %i1: index, %i2: index)
    -> (vector<3x2x4xf32>, vector<3xf32>) {
  %0 = vector.transfer_read %t[%i1, %i2], %pad
      {permutation_map = affine_map<(a, b) -> (b, 0, a)>, in_bounds = [true, true, false]}
      : tensor<4x5xf32>, vector<3x2x4xf32>
  %1 = vector.transfer_read %t[%i1, %i2], %pad
      {permutation_map = affine_map<(a, b) -> (0)>, in_bounds = [true]}
      : tensor<4x5xf32>, vector<3xf32>
  return %0, %1 : vector<3x2x4xf32>, vector<3xf32>
}

// A mask has memory's order of dimensions.
func.func @masked_read(%m: memref<4x5xi32>, %pad: i32, %mask: vector<2x4xi1>, %i1: index,
                       %i2: index) -> vector<4x2xi32> {
  %0 = vector.transfer_read %m[%i1, %i2], %pad, %mask
      {permutation_map = affine_map<(a, b) -> (b, a)>} : memref<4x5xi32>, vector<4x2xi32>
  return %0 : vector<4x2xi32>
}

func.func @masked_write(%m: memref<3x4x5xi32>, %v: vector<4x2x3xi32>, %mask: vector<2x3x4xi1>,
                        %i1: index, %i2: index) {
  vector.transfer_write %v, %m[%i1, %i2, %i2], %mask
      {permutation_map = affine_map<(a, b, c) -> (c, a, b)>} : vector<4x2x3xi32>, memref<3x4x5xi32>
  return
}

// The lanes that would make `in_bounds` false are masked off.
func.func @inside_mask(%t: tensor<3x5xi8>, %pad: i8, %v: vector<4x4xi8>, %i1: index, %i2: index,
                       %i3: index) -> (tensor<3x5xi8>, vector<4x4xi8>) {
  %mask = vector.create_mask %i2, %i3 : vector<4x4xi1>
  %0 = vector.mask %mask {
    vector.transfer_write %v, %t[%i1, %i2] {in_bounds = [true, true]}
        : vector<4x4xi8>, tensor<3x5xi8>
  } : vector<4x4xi1> -> tensor<3x5xi8>
  %1 = vector.mask %mask {
    vector.transfer_read %t[%i1, %i2], %pad {in_bounds = [true, true]}
        : tensor<3x5xi8>, vector<4x4xi8>
  } : vector<4x4xi1> -> vector<4x4xi8>
  return %0, %1 : tensor<3x5xi8>, vector<4x4xi8>
}

func.func @masked_gather(%t: tensor<3x4xi32>, %mask: vector<4xi1>, %i0: index) -> vector<4xi32> {
  %at = arith.constant dense<[11, 0, 6, 5]> : vector<4xindex>
  %all = arith.constant dense<true> : vector<4xi1>
  %zeros = arith.constant dense<0> : vector<4xi32>
  %0 = vector.mask %mask {
    vector.gather %t[%i0, %i0] [%at], %all, %zeros
        : tensor<3x4xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  } : vector<4xi1> -> vector<4xi32>
  return %0 : vector<4xi32>
}

func.func @strided(%m: memref<6x7xi32>, %pad: i32, %v: vector<2x4xi32>, %i0: index, %i1: index)
    -> vector<3x3xi32> {
  %view = memref.subview %m[1, 0] [2, 3] [3, 2]
      : memref<6x7xi32> to memref<2x3xi32, strided<[21, 2], offset: 7>>
  %0 = vector.transfer_read %view[%i0, %i1], %pad
      : memref<2x3xi32, strided<[21, 2], offset: 7>>, vector<3x3xi32>
  vector.transfer_write %v, %view[%i1, %i0]
      : vector<2x4xi32>, memref<2x3xi32, strided<[21, 2], offset: 7>>
  return %0 : vector<3x3xi32>
}

func.func @rank_zero(%t: tensor<i64>, %m: memref<2x3xi64>, %pad: i64, %i1: index) {
  %0 = vector.transfer_read %t[], %pad : tensor<i64>, vector<i64>
  vector.transfer_write %0, %m[%i1, %i1] : vector<i64>, memref<2x3xi64>
  return
}
