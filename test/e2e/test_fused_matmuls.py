"""Matmuls with ops fused before and after them, on sizes that reach each loop nest."""

import math

import numpy as np

from e2e.cases import Group
from e2e.harness import on_every_device
from e2e.layers import add, cast, layered, moved, relu

# All as (m, n, k): few rows, several cache blocks, one column, a sliced sum, and nothing.
PATHS = [(37, 35, 67), (1, 531, 300), (5, 67, 1100), (1100, 19, 600), (7, 1100, 9), (70, 1, 90)]
SLICED = [(3, 9, 13_000), (40, 33, 9000), (9, 1, 9000)]
PATHS += [*SLICED, (5, 7, 0), (0, 7, 5)]


def matmul(layers, weights="kn", types="f32 f32 f32", constant=False, **options):
    left, right, sums = types.split()
    x, w = layers.input("mk", left), layers.input(weights, right, constant)
    return layers.contract(x, w, layers.fill("mn", sums), **options)


def gelu(layers, x):
    half, one, root = (layers.scalar(c, "f32") for c in (0.5, 1, 0.70710678))
    body = [
        f"%scaled = arith.mulf %a, {root} : f32",
        "%erf = math.erf %scaled : f32",
        f"%gate = arith.addf %erf, {one} : f32",
        f"%half = arith.mulf %a, {half} : f32",
        "%r = arith.mulf %half, %gate : f32",
    ]
    erf = np.vectorize(math.erf, otypes=[float])
    return layers.map(x.letters, "f32", [x], body, lambda a: a * (1 + erf(a / math.sqrt(2))) / 2)


def bias_and_gelu(weights, **options):
    return lambda g: gelu(g, add(g, matmul(g, weights, **options), g.input("n")))


def to_half(layers):
    y = matmul(layers)
    return layers.map("mn", "f16", [y], ["%r = arith.truncf %a : f32 to f16"], lambda a: a)


def requantised(layers):
    y = matmul(layers, "nk", "i8 i8 i32", zero_points=(5, 0))
    body = [
        f"%shifted = arith.shrsi %a, {layers.scalar(9, 'i32')} : i32",
        "%r = arith.trunci %shifted : i32 to i8",
    ]
    return layers.map("mn", "i8", [y], body, lambda a: a >> 9)


def into_argument(layers):
    x, w = layers.input("mk"), layers.input("kn")
    return relu(layers, layers.contract(x, w, layers.input("mn")))


def into_slice(layers):
    return layers.insert(relu(layers, matmul(layers)), layers.input("MN"), (2, 3))


def of_slices(layers):
    x = layers.slice(layers.input("MK"), "mk", (1, 2), (2, 1))
    w = layers.slice(layers.input("KN"), "kn", (3, 5))
    return layers.contract(x, w, layers.fill("mn", "f32"))


def of_producers(weights):
    def build(layers):
        x = add(layers, layers.input("mk"), layers.input("k"))
        return layers.contract(x, relu(layers, layers.input(weights)), layers.fill("mn", "f32"))

    return build


def of_reshaped(layers):
    w = moved(layers, relu(layers, layers.input("nbk")), "bkn")
    w = layers.collapse(w, "kn", [[0, 1], [2]])
    return layers.contract(layers.input("mk"), w, layers.fill("mn", "f32"))


def tiled(layers):
    """As `linalg.mmt4d`."""
    return layers.contract(layers.input("mkpl"), layers.input("nkql"), layers.fill("mnpq", "f32"))


def quantised(weights, element, scales, zero_points=None, constant=False, **options):
    """The letters of k are g (groups) and j, and those of n may be h (groups) and i.

    With `rows`, the lhs is of that type too, and has a scale for each group.
    """

    def build(layers):
        inputs = [layers.input(weights, element, constant), layers.input(scales, "f32", constant)]
        body = []
        value = cast(body, "%a", element, "f32")
        if zero_points:
            inputs.append(layers.input(scales, zero_points, constant))
            point = cast(body, "%c", zero_points, "f32")
            body.append(f"%centred = arith.subf {value}, {point} : f32")
            value = "%centred"
        body.append(f"%r = arith.mulf {value}, %b : f32")
        w = layers.map(weights, "f32", inputs, body, lambda q, s, z=0: (q - z) * s)
        if "collapse" in options:
            w = layers.collapse(w, *options["collapse"])
        letters = "m" + "".join(letter for letter in w.letters if letter in "gjk")
        x = layers.input(letters, options.get("rows", "f32"))
        if "rows" in options:
            body = []
            body.append(f"%r = arith.mulf {cast(body, '%a', options['rows'], 'f32')}, %b : f32")
            x = layers.map(letters, "f32", [x, layers.input("mg")], body, lambda q, s: q * s)
        return layers.contract(x, w, layers.fill("mn", "f32"))

    return build


def grouped(name, group, *arguments, n=67, groups=19, **options):
    sizes = [(m, n, groups, group, groups * group) for m in (1, 2, 7, 40)]
    return layered(name, quantised(*arguments, **options), "mngjk", sizes, "m")


def any_size(name, build, paths=PATHS):
    return layered(name, build, "mnk", paths, "mnk")


def static(name, build, *sizes):
    return layered(name, build, "mnk", [sizes])


FLOAT = [
    static("gelu_blocked", bias_and_gelu("kn", constant=True), 37, 75, 600),
    static("gelu_bands", bias_and_gelu("kn"), 3, 75, 600),
    static("gelu_dots", bias_and_gelu("nk"), 3, 75, 600),
    grouped("nibbles_by_rows", 32, "ngj", "u4", "ng", "f32"),
    grouped("nibbles_by_columns", 32, "gjn", "i4", "gn", n=72),
]
FORMS = [
    any_size("gelu", bias_and_gelu("kn")),
    any_size("gelu_by_rows", bias_and_gelu("nk"), [*PATHS[:3], SLICED[0]]),
    static("into_argument", into_argument, 37, 35, 600),
    any_size("sliced_sum", matmul, SLICED),
    any_size("of_producers", of_producers("kn"), [*PATHS[:3], (70, 1, 90)]),
    static("of_producers_by_rows", of_producers("nk"), 5, 37, 77),
    static("to_half", to_half, 37, 35, 600),
    static("transposed", lambda g: moved(g, relu(g, matmul(g)), "nm"), 37, 35, 67),
    static("narrow", bias_and_gelu("kn"), 70, 2, 67),
    layered("into_slice", into_slice, "mnkMN", [(37, 35, 67, 41, 50)]),
    layered("of_slices", of_slices, "mnkMNK", [(37, 35, 67, 80, 41, 72)]),
    layered("of_reshaped", of_reshaped, "bmnk", [(1, 3, 35, 67)]),
    layered("tiled", tiled, "mnkpql", [(5, 3, 600, 8, 8, 1)]),
    layered("tiled_in_pairs", tiled, "mnkpql", [(5, 3, 21, 6, 16, 2)]),
]
WEIGHTS = [
    grouped("nibble_constants", 128, "ngj", "u4", "ng", "u4", groups=5, constant=True),
    grouped("nibbles_collapsed", 32, "ngj", "i4", "ng", collapse=("nk", [[0], [1, 2]])),
    grouped("nibbles_by_bytes", 32, "ngj", "i4", "ng", rows="i8"),
    grouped("nibbles_with_zero_points_by_bytes", 64, "ngj", "u4", "ng", "u4", groups=5, rows="i8"),
    grouped("nibbles_by_unsigned_bytes", 32, "ngj", "u4", "ng", groups=3, rows="u8"),
    grouped("nibbles_with_a_tail", 88, "ngj", "i4", "ng", "i4", groups=1),
    grouped("nibbles_in_odd_groups", 13, "ngj", "i4", "ng"),
    grouped("nibbles_in_odd_rows", 32, "gjn", "u4", "gn", "f32"),
    grouped("bytes_collapsed", 16, "gjn", "i8", "gn", collapse=("kn", [[0, 1], [2]])),
    grouped("bytes_by_rows", 7, "nk", "u8", "n", "u8", constant=True),
    layered("nibbles_as_rows", quantised("ngj", "i4", "ng"), "mngj", [(32, 67, 35, 32)]),
    grouped("bytes_by_columns", 7, "kn", "i8", "n"),
]
BYTES = [layered("requantised", requantised, "mnk", [(m, 35, 531) for m in (37, 2)], "m")]


@on_every_device(
    Group("fused_float", FLOAT, "float"),
    Group("fused_forms", FORMS),
    Group("fused_weights", WEIGHTS),
    Group("fused_i8", BYTES, "i8"),
)
def test_fused_matmul(check_case, group, case, device):
    check_case(group, case, device)
