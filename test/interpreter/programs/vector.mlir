// The vector ops that move lanes, and those that load and store them. printing.py gives the inputs.

func.func @broadcast(%s: f16, %v: vector<3x1xi8>, %z: vector<i32>)
    -> (vector<2x2xf16>, vector<2x3x4xi8>, vector<3xi32>) {
  %0 = vector.broadcast %s : f16 to vector<2x2xf16>
  %1 = vector.broadcast %v : vector<3x1xi8> to vector<2x3x4xi8>
  %2 = vector.broadcast %z : vector<i32> to vector<3xi32>
  return %0, %1, %2 : vector<2x2xf16>, vector<2x3x4xi8>, vector<3xi32>
}

func.func @shuffle(%a: vector<2x3xi16>, %b: vector<3x3xi16>, %y: vector<i64>, %z: vector<i64>)
    -> (vector<4x3xi16>, vector<3xi64>) {
  %0 = vector.shuffle %a, %b [4, 0, 2, 1] : vector<2x3xi16>, vector<3x3xi16>
  %1 = vector.shuffle %y, %z [1, 0, 1] : vector<i64>, vector<i64>
  return %0, %1 : vector<4x3xi16>, vector<3xi64>
}

func.func @extract_insert(%v: vector<2x3x4xi32>, %row: vector<4xi32>, %s: i32, %i2: index)
    -> (vector<3x4xi32>, i32, vector<2x3x4xi32>) {
  %0 = vector.extract %v[1] : vector<3x4xi32> from vector<2x3x4xi32>
  %1 = vector.extract %v[1, 0, %i2] : i32 from vector<2x3x4xi32>
  %2 = vector.insert %row, %v[0, 2] : vector<4xi32> into vector<2x3x4xi32>
  %3 = vector.insert %s, %2[1, 1, %i2] : i32 into vector<2x3x4xi32>
  return %0, %1, %3 : vector<3x4xi32>, i32, vector<2x3x4xi32>
}

func.func @strided_slices(%v: vector<3x4x5xi8>, %part: vector<2x3xi8>)
    -> (vector<2x2x5xi8>, vector<3x4x5xi8>) {
  %0 = vector.extract_strided_slice %v {offsets = [1, 2], sizes = [2, 2], strides = [1, 1]}
      : vector<3x4x5xi8> to vector<2x2x5xi8>
  %1 = vector.insert_strided_slice %part, %v {offsets = [1, 2, 1], strides = [1, 1]}
      : vector<2x3xi8> into vector<3x4x5xi8>
  return %0, %1 : vector<2x2x5xi8>, vector<3x4x5xi8>
}

func.func @transpose_and_cast(%v: vector<2x3x4xi32>) -> (vector<4x2x3xi32>, vector<6x4xi32>) {
  %0 = vector.transpose %v, [2, 0, 1] : vector<2x3x4xi32> to vector<4x2x3xi32>
  %1 = vector.shape_cast %0 : vector<4x2x3xi32> to vector<6x4xi32>
  return %0, %1 : vector<4x2x3xi32>, vector<6x4xi32>
}

func.func @interleave(%a: vector<2x4xi16>, %b: vector<2x4xi16>)
    -> (vector<2x8xi16>, vector<2x2xi16>, vector<2x2xi16>) {
  %0 = vector.interleave %a, %b : vector<2x4xi16> -> vector<2x8xi16>
  %1, %2 = vector.deinterleave %a : vector<2x4xi16> -> vector<2x2xi16>
  return %0, %1, %2 : vector<2x8xi16>, vector<2x2xi16>, vector<2x2xi16>
}

func.func @elements(%v: vector<3xi32>, %s: i32) -> vector<2x2xi32> {
  %e:3 = vector.to_elements %v : vector<3xi32>
  %0 = vector.from_elements %e#2, %s, %e#0, %e#1 : vector<2x2xi32>
  return %0 : vector<2x2xi32>
}

func.func @bitcast(%v: vector<2x4xi16>, %bits: vector<16xi1>)
    -> (vector<2x1xi64>, vector<2x16xi4>, vector<2xi8>) {
  %0 = vector.bitcast %v : vector<2x4xi16> to vector<2x1xi64>
  %1 = vector.bitcast %v : vector<2x4xi16> to vector<2x16xi4>
  %2 = vector.bitcast %bits : vector<16xi1> to vector<2xi8>
  return %0, %1, %2 : vector<2x1xi64>, vector<2x16xi4>, vector<2xi8>
}

func.func @lanes_of_two_cells(%v: vector<8xi64>, %i1: index) -> vector<4xi64> {
  %wide = vector.bitcast %v : vector<8xi64> to vector<4xi128>
  %sum = vector.reduction <add>, %wide : vector<4xi128> into i128
  %two = vector.shuffle %wide, %wide [3, 4] : vector<4xi128>, vector<4xi128>
  %both = vector.insert %sum, %two[%i1] : i128 into vector<2xi128>
  %0 = vector.bitcast %both : vector<2xi128> to vector<4xi64>
  return %0 : vector<4xi64>
}

func.func @masks(%i2: index, %i9: index, %minus1: index)
    -> (vector<3x4xi1>, vector<2x3xi1>, vector<2x2x3xi1>, vector<5xindex>) {
  %0 = vector.create_mask %i2, %i9 : vector<3x4xi1>
  %1 = vector.create_mask %i9, %minus1 : vector<2x3xi1>
  %2 = vector.constant_mask [1, 2, 2] : vector<2x2x3xi1>
  %3 = vector.step : vector<5xindex>
  return %0, %1, %2, %3 : vector<3x4xi1>, vector<2x3xi1>, vector<2x2x3xi1>, vector<5xindex>
}

func.func @fma(%a: vector<2x3xf64>, %b: vector<2x3xf64>, %c: vector<2x3xf64>) -> vector<2x3xf64> {
  %0 = vector.fma %a, %b, %c : vector<2x3xf64>
  return %0 : vector<2x3xf64>
}

// The second load runs on into the next row.
func.func @load_store(%m: memref<3x6xi32>, %v: vector<4xi32>, %i1: index, %i4: index)
    -> (vector<4xi32>, vector<4xi32>) {
  %0 = vector.load %m[%i1, %i1] : memref<3x6xi32>, vector<4xi32>
  %1 = vector.load %m[%i1, %i4] : memref<3x6xi32>, vector<4xi32>
  vector.store %v, %m[%i1, %i1] : memref<3x6xi32>, vector<4xi32>
  return %0, %1 : vector<4xi32>, vector<4xi32>
}

// The lanes past the end are masked off.
func.func @masked(%m: memref<9xi16>, %random: vector<8xi1>, %v: vector<8xi16>, %i3: index,
                  %i6: index) -> vector<8xi16> {
  %inside = vector.create_mask %i6 : vector<8xi1>
  %mask = arith.andi %random, %inside : vector<8xi1>
  %0 = vector.maskedload %m[%i3], %mask, %v
      : memref<9xi16>, vector<8xi1>, vector<8xi16> into vector<8xi16>
  vector.maskedstore %m[%i3], %mask, %v : memref<9xi16>, vector<8xi1>, vector<8xi16>
  return %0 : vector<8xi16>
}

func.func @expand_compress(%m: memref<12xi32>, %mask: vector<8xi1>, %v: vector<8xi32>, %i2: index)
    -> vector<8xi32> {
  %0 = vector.expandload %m[%i2], %mask, %v
      : memref<12xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
  vector.compressstore %m[%i2], %mask, %v : memref<12xi32>, vector<8xi1>, vector<8xi32>
  return %0 : vector<8xi32>
}

func.func @gather_scatter(%m: memref<3x5xi32>, %mask: vector<6xi1>, %v: vector<6xi32>, %i1: index)
    -> vector<6xi32> {
  %at = arith.constant dense<[3, -6, 8, 0, -1, 5]> : vector<6xi8>
  %0 = vector.gather %m[%i1, %i1] [%at], %mask, %v
      : memref<3x5xi32>, vector<6xi8>, vector<6xi1>, vector<6xi32> into vector<6xi32>
  vector.scatter %m[%i1, %i1] [%at], %mask, %v
      : memref<3x5xi32>, vector<6xi8>, vector<6xi1>, vector<6xi32>
  return %0 : vector<6xi32>
}

func.func @gather_scatter_tensors(%t: tensor<7xi32>, %mask: vector<4xi1>, %v: vector<4xi32>,
                                  %i1: index) -> (tensor<7xi32>, vector<4xi32>) {
  %at = arith.constant dense<[5, 0, 2, 3]> : vector<4xindex>
  %0 = vector.scatter %t[%i1] [%at], %mask, %v
      : tensor<7xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> -> tensor<7xi32>
  %1 = vector.gather %t[%i1] [%at], %mask, %v
      : tensor<7xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  return %0, %1 : tensor<7xi32>, vector<4xi32>
}

func.func @memref_of_vectors(%v: vector<3x4xi32>, %row: vector<4xi32>, %i1: index)
    -> (vector<3x4xi32>, vector<4xi32>) {
  %whole = memref.alloca() : memref<vector<3x4xi32>>
  memref.store %v, %whole[] : memref<vector<3x4xi32>>
  %rows = vector.type_cast %whole : memref<vector<3x4xi32>> to memref<3xvector<4xi32>>
  %1 = vector.load %rows[%i1] : memref<3xvector<4xi32>>, vector<4xi32>
  vector.store %row, %rows[%i1] : memref<3xvector<4xi32>>, vector<4xi32>
  %0 = memref.load %whole[] : memref<vector<3x4xi32>>
  return %0, %1 : vector<3x4xi32>, vector<4xi32>
}
