// Vector ops that combine lanes. printing.py gives the inputs.

func.func @integer_kinds(%v: vector<5xi16>, %acc: i16) -> vector<9xi16> {
  %add = vector.reduction <add>, %v : vector<5xi16> into i16
  %mul = vector.reduction <mul>, %v, %acc : vector<5xi16> into i16
  %minui = vector.reduction <minui>, %v : vector<5xi16> into i16
  %minsi = vector.reduction <minsi>, %v, %acc : vector<5xi16> into i16
  %maxui = vector.reduction <maxui>, %v : vector<5xi16> into i16
  %maxsi = vector.reduction <maxsi>, %v, %acc : vector<5xi16> into i16
  %and = vector.reduction <and>, %v : vector<5xi16> into i16
  %or = vector.reduction <or>, %v, %acc : vector<5xi16> into i16
  %xor = vector.reduction <xor>, %v : vector<5xi16> into i16
  %all = vector.from_elements %add, %mul, %minui, %minsi, %maxui, %maxsi, %and, %or, %xor
      : vector<9xi16>
  return %all : vector<9xi16>
}

func.func @float_kinds(%v: vector<5xf32>, %acc: f32) -> vector<6xf32> {
  %add = vector.reduction <add>, %v : vector<5xf32> into f32
  %mul = vector.reduction <mul>, %v, %acc : vector<5xf32> into f32
  %minnumf = vector.reduction <minnumf>, %v : vector<5xf32> into f32
  %maxnumf = vector.reduction <maxnumf>, %v, %acc : vector<5xf32> into f32
  %minimumf = vector.reduction <minimumf>, %v : vector<5xf32> into f32
  %maximumf = vector.reduction <maximumf>, %v, %acc : vector<5xf32> into f32
  %all = vector.from_elements %add, %mul, %minnumf, %maxnumf, %minimumf, %maximumf
      : vector<6xf32>
  return %all : vector<6xf32>
}

func.func @masked_reduction(%v: vector<8xi32>, %mask: vector<8xi1>, %acc: i32, %i0: index)
    -> (i32, i32, i32) {
  %none = vector.create_mask %i0 : vector<8xi1>
  %0 = vector.mask %mask { vector.reduction <maxsi>, %v : vector<8xi32> into i32 }
      : vector<8xi1> -> i32
  %1 = vector.mask %mask { vector.reduction <add>, %v, %acc : vector<8xi32> into i32 }
      : vector<8xi1> -> i32
  %2 = vector.mask %none { vector.reduction <minsi>, %v : vector<8xi32> into i32 }
      : vector<8xi1> -> i32
  return %0, %1, %2 : i32, i32, i32
}

func.func @multi_reduction(%v: vector<2x3x4xi32>, %acc: vector<3xi32>, %s: i32,
                           %rows: vector<2x4xi32>, %mask: vector<2x3x4xi1>)
    -> (vector<3xi32>, i32, vector<2x4xi32>) {
  %0 = vector.multi_reduction <minui>, %v, %acc [0, 2] : vector<2x3x4xi32> to vector<3xi32>
  %1 = vector.multi_reduction <xor>, %v, %s [0, 1, 2] : vector<2x3x4xi32> to i32
  %2 = vector.mask %mask {
    vector.multi_reduction <add>, %v, %rows [1] : vector<2x3x4xi32> to vector<2x4xi32>
  } : vector<2x3x4xi1> -> vector<2x4xi32>
  return %0, %1, %2 : vector<3xi32>, i32, vector<2x4xi32>
}

func.func @outer_product(%a: vector<2xf32>, %b: vector<3xf32>, %c: vector<2x3xf32>, %s: f32,
                         %mask: vector<2x3xi1>)
    -> (vector<2x3xf32>, vector<2x3xf32>, vector<3xf32>, vector<2x3xf32>) {
  %0 = vector.outerproduct %a, %b : vector<2xf32>, vector<3xf32>
  %1 = vector.outerproduct %a, %b, %c {kind = #vector.kind<maxnumf>} : vector<2xf32>, vector<3xf32>
  %2 = vector.outerproduct %b, %s, %b : vector<3xf32>, f32
  %3 = vector.mask %mask { vector.outerproduct %a, %b, %c : vector<2xf32>, vector<3xf32> }
      : vector<2x3xi1> -> vector<2x3xf32>
  return %0, %1, %2, %3 : vector<2x3xf32>, vector<2x3xf32>, vector<3xf32>, vector<2x3xf32>
}

#matmul = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                   affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]}

func.func @widening_contraction(%a: vector<2x4xi8>, %b: vector<4x3xi8>, %c: vector<2x3xi32>,
                                %x: vector<2x4xf16>, %y: vector<4x3xf16>, %z: vector<2x3xf32>)
    -> (vector<2x3xi32>, vector<2x3xf32>) {
  %0 = vector.contract #matmul %a, %b, %c : vector<2x4xi8>, vector<4x3xi8> into vector<2x3xi32>
  %1 = vector.contract #matmul %x, %y, %z : vector<2x4xf16>, vector<4x3xf16> into vector<2x3xf32>
  return %0, %1 : vector<2x3xi32>, vector<2x3xf32>
}

func.func @masked_contraction(%a: vector<2x4xf32>, %b: vector<4x3xf32>, %c: vector<2x3xf32>,
                              %mask: vector<2x3x4xi1>) -> vector<2x3xf32> {
  %0 = vector.mask %mask {
    vector.contract #matmul %a, %b, %c : vector<2x4xf32>, vector<4x3xf32> into vector<2x3xf32>
  } : vector<2x3x4xi1> -> vector<2x3xf32>
  return %0 : vector<2x3xf32>
}

func.func @batched_contraction(%a: vector<3x2x2x4xi32>, %b: vector<4x2x3xi32>,
                               %c: vector<2x2xi32>, %s: i32) -> (vector<2x2xi32>, i32) {
  %0 = vector.contract {
    indexing_maps = [affine_map<(k, b, l, m) -> (k, b, m, l)>,
                     affine_map<(k, b, l, m) -> (l, b, k)>, affine_map<(k, b, l, m) -> (m, b)>],
    iterator_types = ["reduction", "parallel", "reduction", "parallel"]}
    %a, %b, %c : vector<3x2x2x4xi32>, vector<4x2x3xi32> into vector<2x2xi32>
  %1 = vector.contract {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>,
                     affine_map<(i, j) -> ()>],
    iterator_types = ["reduction", "reduction"]}
    %c, %0, %s : vector<2x2xi32>, vector<2x2xi32> into i32
  return %0, %1 : vector<2x2xi32>, i32
}

func.func @scan(%v: vector<2x3x4xi32>, %a: vector<2x4xi32>, %b: vector<2x3xi32>)
    -> (vector<2x3x4xi32>, vector<2x4xi32>, vector<2x3x4xi32>, vector<2x3xi32>) {
  %0:2 = vector.scan <add>, %v, %a {inclusive = false, reduction_dim = 1}
      : vector<2x3x4xi32>, vector<2x4xi32>
  %1:2 = vector.scan <maxsi>, %v, %b {inclusive = true, reduction_dim = 2}
      : vector<2x3x4xi32>, vector<2x3xi32>
  return %0#0, %0#1, %1#0, %1#1
      : vector<2x3x4xi32>, vector<2x4xi32>, vector<2x3x4xi32>, vector<2x3xi32>
}
