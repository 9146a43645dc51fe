"""What the interpreter reports of the ops on arrays and vectors, and what it lets pass."""

import pytest

# Each body is the function's last line. `%m` and `%t` are 3x4; `%d` is `%t` with dynamic sizes.
PROGRAM = """\
memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @main() {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %minus = arith.constant -1 : index
  %unknown = ub.poison : index
  %x = arith.constant 1.5 : f32
  %v = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %all = vector.constant_mask [4] : vector<4xi1>
  %two = vector.constant_mask [2] : vector<4xi1>
  %none = vector.constant_mask [0] : vector<4xi1>
  %steps = vector.step : vector<4xindex>
  %t = tensor.splat %x : tensor<3x4xf32>
  %d = tensor.cast %t : tensor<3x4xf32> to tensor<?x?xf32>
  %m = memref.alloc() : memref<3x4xf32>
  %row = memref.alloc() : memref<6xf32>
  %left = memref.subview %m[0, 0] [%c3, %c2] [%c1, %c1]
      : memref<3x4xf32> to memref<?x?xf32, strided<[?, ?]>>
  %gaps = memref.cast %left : memref<?x?xf32, strided<[?, ?]>> to !any
  {}
  return
}}
"""
LINE = PROGRAM.splitlines().index("  {}") + 1
LANES = "vector<4xindex>, vector<4xi1>, vector<4xf32>"
PAD = "{ ^bb0(%i: index, %j: index): tensor.yield %x : f32 }"
FREE = "memref.dealloc %m : memref<3x4xf32> "

# A name, a body, and what the message holds.
FAULTS = [
    ("load", "memref.load %m[%c1, %c4] : memref<3x4xf32>", "[1, 4] is out of bounds", "[3, 4]"),
    ("store", "memref.store %x, %gaps[%c0, %c2] : !any", "[0, 2] is out of bounds", "[3, 2]"),
    ("affine", "affine.load %m[%c1 - 2, 0] : memref<3x4xf32>", "[-1, 0] is out of bounds"),
    ("extract", "tensor.extract %t[%c3, %c0] : tensor<3x4xf32>", "[3, 0] is out of bounds"),
    ("insert", "tensor.insert %x into %t[%c0, %minus] : tensor<3x4xf32>", "[0, -1] is out of"),
    ("dim", "tensor.dim %d, %c2 : tensor<?x?xf32>", "dimension 2 is out of bounds for rank 2"),
    (
        "subview",
        "memref.subview %gaps[%c1, 0] [%c2, %c2] [%c2, 1] : !any to !any",
        "at [1, 0] of sizes [2, 2] and strides [2, 1] is out of bounds",
    ),
    (
        "slice",
        "tensor.insert_slice %t into %d[0, 1] [3, 4] [1, 1] : tensor<3x4xf32> into tensor<?x?xf32>",
        "at [0, 1] of sizes [3, 4]",
    ),
    (
        "slice that is empty in another dimension",
        "tensor.extract_slice %d[0, %c4] [%c0, 4] [1, 1] : tensor<?x?xf32> to tensor<?x4xf32>",
        "at [0, 4] of sizes [0, 4]",
    ),
    (
        "pack of partial tiles",
        "%e = tensor.empty() : tensor<2x4x2xf32> linalg.pack %d inner_dims_pos = [0]"
        " inner_tiles = [2] into %e : tensor<?x?xf32> -> tensor<2x4x2xf32>",
        "with no padding value, sizes [3, 4]",
    ),
    (
        "view",
        "%b = memref.alloc() : memref<9xi8> memref.view %b[%c2][] : memref<9xi8> to memref<2xf32>",
        "a view of 8 bytes from 2 is out of bounds for 9 bytes",
    ),
    (
        "reinterpret_cast",
        "%r = memref.reinterpret_cast %row to offset: [0], sizes: [9], strides: [1]"
        " : memref<6xf32> to memref<9xf32> affine.load %r[6] : memref<9xf32>",
        "out of bounds of a buffer of 24 bytes",
    ),
    (
        "vector past the end",
        "vector.load %row[%c3] : memref<6xf32>, vector<4xf32>",
        "4 elements from [3] are out of bounds for 6",
    ),
    (
        "vector across a gap",
        "%s = memref.subview %m[0, 0] [3, 2] [1, 1]"
        " : memref<3x4xf32> to memref<3x2xf32, strided<[4, 1]>>"
        " vector.store %v, %s[%c0, %c0] : memref<3x2xf32, strided<[4, 1]>>, vector<4xf32>",
        "4 elements from [0, 0] are out of bounds for 3x2",
    ),
    (
        "last row of a vector",
        "vector.load %m[%c2, %c0] : memref<3x4xf32>, vector<2x4xf32>",
        "from [3, 0] are out of bounds",
    ),
    (
        "alignment",
        "vector.store %v, %row[%c1] {alignment = 16} : memref<6xf32>, vector<4xf32>",
        "at byte 4 of its buffer, so it is not aligned to 16",
    ),
    (
        "masked store",
        "vector.maskedstore %row[%c4], %all, %v : memref<6xf32>, vector<4xi1>, vector<4xf32>",
        "4 elements from [4] are out of bounds",
    ),
    (
        "scatter",
        f"vector.scatter %m[%c2, %c1] [%steps], %all, %v : memref<3x4xf32>, {LANES}",
        "the element at [2, 1] + 3 is out of bounds for 3x4",
    ),
    (
        "in_bounds of a read",
        "vector.transfer_read %d[%c2, %c0], %x {in_bounds = [true, false]}"
        " : tensor<?x?xf32>, vector<2x5xf32>",
        "false in_bounds: a transfer of 2x5 from [2, 0] reaches index 3 of dimension 0",
        "for 3x4",
    ),
    (
        "in_bounds of a write",
        "vector.transfer_write %v, %m[%c0, %c1] {in_bounds = [true]}"
        " : vector<4xf32>, memref<3x4xf32>",
        "false in_bounds",
        "index 4 of dimension 1",
    ),
    (
        "a transfer's other dimension",
        "vector.transfer_read %t[%c3, %c0], %x : tensor<3x4xf32>, vector<4xf32>",
        "index 3 of dimension 0",
    ),
    (
        "a transfer before the start",
        "vector.transfer_read %t[%c0, %minus], %x : tensor<3x4xf32>, vector<4xf32>",
        "index -1 of dimension 1",
    ),
    ("use after free", FREE + "memref.load %gaps[%c0, %c0] : !any", "use after free"),
    ("double free", "memref.dealloc %gaps : !any " + FREE, "double free"),
    (
        "use after realloc",
        "memref.realloc %row : memref<6xf32> to memref<8xf32> affine.load %row[0] : memref<6xf32>",
        "use after free",
    ),
    (
        "use after a scope",
        "%s = memref.alloca_scope -> memref<f32> { %a = memref.alloca() : memref<f32>"
        " memref.alloca_scope.return %a : memref<f32> } memref.store %x, %s[] : memref<f32>",
        "use after free",
    ),
    (
        "freeing the stack",
        "%a = memref.alloca() : memref<f32> memref.dealloc %a : memref<f32>",
        "frees a buffer that 'memref.alloca' made",
    ),
    (
        "writing a constant",
        "%g = memref.get_global @table : memref<2xf32> memref.store %x, %g[%c0] : memref<2xf32>",
        "read-only",
    ),
    ("negative size", "memref.alloc(%minus) : memref<?xf32>", "[-1]", "negative"),
    ("tensor cast", "tensor.cast %d : tensor<?x?xf32> to tensor<4x?xf32>", "[3, 4]", "4x?xf32"),
    ("memref cast", "memref.cast %gaps : !any to memref<?x?xf32>", "strides [4, 1]"),
    (
        "static stride",
        "memref.cast %gaps : !any to memref<3x2xf32, strided<[5, 1], offset: ?>>",
        "strides [4, 1] and the offset 0 is no memref<3x2xf32",
    ),
    (
        "expansion",
        "tensor.expand_shape %d [[0], [1, 2]] output_shape [%c3, %c3, 2]"
        " : tensor<?x?xf32> into tensor<?x?x2xf32>",
        "cannot expand 3x4 to 3x3x2",
    ),
    (
        "collapse",
        "memref.collapse_shape %gaps [[0, 1]] : !any into memref<?xf32, strided<[?], offset: ?>>",
        "[0, 1] of 3x2 are not contiguous",
    ),
    ("copy", "memref.copy %m, %gaps : memref<3x4xf32> to !any", "[3, 4]", "[3, 2]"),
    (
        "concat",
        "%e = tensor.empty(%c2) : tensor<?x4xf32>"
        " tensor.concat dim(1) %d, %e : (tensor<?x?xf32>, tensor<?x4xf32>) -> tensor<?x?xf32>",
        "cannot join 3x4 and 2x4 along dimension 1",
    ),
    (
        "pad",
        f"tensor.pad %d low[%minus, 0] high[0, 0] {PAD} : tensor<?x?xf32> to tensor<?x?xf32>",
        "cannot pad 3x4 by [-1, 0] and [0, 0]",
    ),
    (
        "unique",
        "%at = arith.constant dense<1> : tensor<3x1xindex> tensor.scatter %t into %t[%at]"
        " scatter_dims([0]) unique"
        " : (tensor<3x4xf32>, tensor<3x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>",
        "the indices [1] are not unique",
    ),
    ("basis", "%r:2 = affine.delinearize_index %c4 into (%c0) : index, index", "[0] is not"),
    (
        "undefined address",
        "%i = affine.apply affine_map<()[s] -> (s + 1)>()[%unknown]"
        " memref.load %row[%i] : memref<6xf32>",
        "'memref.load'",
        "undefined",
    ),
    (
        "undefined mask",
        "%k = vector.create_mask %unknown : vector<4xi1>"
        " vector.maskedstore %row[%c0], %k, %v : memref<6xf32>, vector<4xi1>, vector<4xf32>",
        "'vector.maskedstore'",
        "the mask of an access",
    ),
    (
        "poison lane",
        "%i = vector.extract %steps[%c4] : index from vector<4xindex>"
        " memref.load %row[%i] : memref<6xf32>",
        "undefined",
    ),
    (
        "overlapping iterations",
        "affine.parallel (%i) = (0) to (4)"
        " { affine.store %x, %row[%i floordiv 2] : memref<6xf32> }",
        "'affine.store'",
        "iteration",
    ),
    ("scalable", "vector.step : vector<[4]xindex>", "scalable"),
]

ALLOWED = {
    "masked-off lanes": "vector.maskedstore %row[%c4], %two, %v"
    " : memref<6xf32>, vector<4xi1>, vector<4xf32>",
    "no lanes of a freed buffer": FREE
    + f"vector.scatter %m[%c4, %minus] [%steps], %none, %v : memref<3x4xf32>, {LANES}",
    "undefined masked-off indices": "%at = vector.shuffle %steps, %steps [0, 1, -1, -1]"
    " : vector<4xindex>, vector<4xindex>"
    f" vector.scatter %row[%c0] [%at], %two, %v : memref<6xf32>, {LANES}",
    "empty slice at the end": "tensor.extract_slice %d[%c3, 0] [%c0, 4] [1, 1]"
    " : tensor<?x?xf32> to tensor<?x4xf32>",
    "copy onto itself": "affine.parallel (%i) = (0) to (2)"
    " { memref.copy %gaps, %gaps : !any to !any }",
    "linalg copy onto itself": "affine.parallel (%i) = (0) to (2)"
    " { linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],"
    ' iterator_types = ["parallel"]} ins(%row : memref<6xf32>) outs(%row : memref<6xf32>)'
    " { ^bb0(%in: f32, %out: f32): linalg.yield %in : f32 } }",
    "atomic iterations": "affine.parallel (%i) = (0) to (4)"
    " { memref.atomic_rmw assign %x, %row[%c0] : (f32, memref<6xf32>) -> f32 }",
    "workgroup memory": "%s = memref.alloc() : memref<f32, #gpu.address_space<workgroup>>"
    " memref.dealloc %s : memref<f32, #gpu.address_space<workgroup>>"
    " memref.store %x, %s[] : memref<f32, #gpu.address_space<workgroup>>",
}


@pytest.mark.parametrize(("body", "parts"), [pytest.param(b, p, id=n) for n, b, *p in FAULTS])
def test_a_fault_is_reported_where_it_happens(stepwell, body, parts):
    done = stepwell("run", "-", "--device=reference", input=PROGRAM.format(body), status=1)
    for part in [f":{LINE}:", *parts]:
        assert part in done.stderr


@pytest.mark.parametrize("name", ALLOWED)
def test_what_touches_nothing_wrong_passes(stepwell, name):
    program = PROGRAM.format(ALLOWED[name] + ' vector.print str "reached the end"')
    assert "reached the end" in stepwell("run", "-", "--device=reference", input=program).stdout
