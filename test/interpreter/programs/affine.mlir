// The affine dialect. printing.py gives the inputs.

func.func @arithmetic(%minus17: index, %i5: index, %i3: index) -> vector<9xindex> {
  %0 = affine.apply affine_map<(d)[s] -> (d floordiv s + (d mod 7) * 100)>(%minus17)[%i5]
  %1 = affine.apply affine_map<(d)[s] -> (d ceildiv 4 + d * s)>(%minus17)[%i5]
  %2 = affine.min affine_map<(d)[s] -> (d + 30, s * 2, 11)>(%minus17)[%i5]
  %3 = affine.max affine_map<(d)[s] -> (d, -s, -9)>(%minus17)[%i5]
  %4:3 = affine.delinearize_index %minus17 into (%i3, 4) : index, index, index
  %5 = affine.linearize_index [%i3, %minus17, %i5] by (%i5, 7) : index
  %6 = affine.linearize_index disjoint [%i5, %i3] by (9, %i5) : index
  %all = vector.from_elements %0, %1, %2, %3, %4#0, %4#1, %4#2, %5, %6 : vector<9xindex>
  return %all : vector<9xindex>
}

func.func @loops(%m: memref<6x12xi32>, %s: i32, %i2: index, %i9: index) -> (i32, i32) {
  %0:2 = affine.for %i = 0 to 6 iter_args(%a = %s, %b = %s) -> (i32, i32) {
    %row = affine.for %j = max affine_map<(i)[s] -> (i, s)>(%i)[%i2]
        to min affine_map<(i)[s] -> (11 - i, s)>(%i)[%i9] step 3 iter_args(%sum = %a) -> i32 {
      %x = affine.load %m[5 - %i, %j + 1] : memref<6x12xi32>
      affine.store %sum, %m[%i, %j floordiv 2] : memref<6x12xi32>
      %next = arith.addi %sum, %x : i32
      affine.yield %next : i32
    }
    affine.yield %b, %row : i32, i32
  }
  return %0#0, %0#1 : i32, i32
}

func.func @conditions(%m: memref<12xi32>, %a: i32, %b: i32, %i4: index) {
  affine.for %i = 0 to 12 {
    %value = affine.if affine_set<(i)[s] : (i - s >= 0, i mod 3 == 0)>(%i)[%i4] -> i32 {
      affine.yield %a : i32
    } else {
      affine.yield %b : i32
    }
    affine.if affine_set<(i) : (9 - i >= 0)>(%i) {
      affine.store %value, %m[%i] : memref<12xi32>
    }
  }
  return
}

func.func @parallel(%m: memref<5x8xi32>, %out: memref<8x5xi32>, %i1: index, %i7: index)
    -> (i32, i32) {
  %0:2 = affine.parallel (%i, %j) = (0, max(symbol(%i1), 0)) to (5, min(symbol(%i7), 8))
      step (2, 1) reduce ("addi", "andi") -> (i32, i32) {
    %x = affine.load %m[%i, %j] : memref<5x8xi32>
    affine.store %x, %out[%j, %i] : memref<8x5xi32>
    affine.yield %x, %x : i32, i32
  }
  return %0#0, %0#1 : i32, i32
}

func.func @vectors(%m: memref<3x8xi16>, %i1: index) {
  affine.prefetch %m[symbol(%i1) + 9, 0], read, locality<1>, data : memref<3x8xi16>
  %v = affine.vector_load %m[symbol(%i1) + 1, 3] : memref<3x8xi16>, vector<4xi16>
  affine.vector_store %v, %m[0, symbol(%i1) * 2] : memref<3x8xi16>, vector<4xi16>
  return
}
