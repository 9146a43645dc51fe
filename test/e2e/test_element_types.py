"""Types that machines lack: small floats, narrow and odd integers, signs, and complex numbers."""

import re

import ml_dtypes
import numpy as np
import pytest

from e2e.cases import Call, Case, Group, seeded
from e2e.harness import on_every_device
from e2e.tensors import DTYPES, SMALL_FLOATS, Expected, random_values, widen

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PACKED_I1 = "#iree_encoding.packed_storage"
MODES = ["to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward"]


def case(name, arguments, lines, results, calls):
    """`results` maps each value that the function returns to its type."""
    types = ", ".join(results.values())
    source = (
        f"func.func @{name}({arguments}) -> ({types}) {{\n"
        + "".join(f"  {line}\n" for line in lines)
        + f"  return {', '.join(results)} : {types}\n}}\n"
    )
    return Case(name, lambda: source, calls)


def vector(element):
    return f"tensor<?x{element}>"


def every_value(element):
    dtype = DTYPES[element]
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)


def boundaries(element, source):
    """Each number of a format, each tie, their neighbours, and what lies beyond its range."""
    values = widen(every_value(element))
    values = np.unique(values[np.isfinite(values)])
    beyond = 2 * values[-1] - values[-2]
    values = np.concatenate([[-beyond], values, [beyond]])
    exact = np.concatenate([values, (values[1:] + values[:-1]) / 2]).astype(source)
    around = [np.nextafter(exact, source(end)) for end in (-np.inf, np.inf)]
    limits = np.finfo(source)
    far = np.array([0, np.inf, limits.max, limits.smallest_subnormal, limits.tiny], source)
    # A format with no NaN has no right answer for one.
    nan = np.array([np.nan] if np.isnan(widen(every_value(element))).any() else [], source)
    return np.concatenate([exact, *around, far, -far, nan])


def round_by_search(x, element, mode):
    """Picks one of the two numbers around each of `x`. The cast only names what overflows."""
    codes = every_value(element)
    codes = codes[np.isfinite(widen(codes)) & ~np.signbit(widen(codes))]
    table = widen(codes)
    table = np.append(table, 2 * table[-1] - table[-2])
    size = np.abs(x)
    low = np.searchsorted(table, size, "right").clip(1, len(table) - 1) - 1
    middle = (table[low] + table[low + 1]) / 2
    inexact = size > table[low]
    rises = {
        "to_nearest_even": (size > middle) | ((size == middle) & (low % 2 == 1)),
        "to_nearest_away": size >= middle,
        "toward_zero": np.zeros_like(inexact),
        "upward": inexact & (x > 0),
        "downward": inexact & (x < 0),
    }[mode]
    index = low + rises
    rounded = np.where((index == len(codes)) | np.isinf(x), np.inf, table[index])
    return np.where(np.isnan(x), np.nan, np.copysign(rounded, x)).astype(DTYPES[element])


class Exactly(Expected):
    """Tells 0 from -0 too."""

    def describe_mismatch(self, actual):
        wrong = (self.values == 0) & (np.signbit(widen(actual)) != np.signbit(self.values))
        return super().describe_mismatch(actual) or (
            "a zero has the wrong sign" if wrong.any() else None
        )


def exactly(array, element):
    return Exactly(widen(array), element)


def float_conversions(element):
    """Every code is widened, and every boundary is rounded, as ml_dtypes does."""
    narrow, single = vector(element), vector("f32")

    def calls():
        codes, singles = every_value(element), boundaries(element, np.float32)
        # The rest are subnormal in f32, where ml_dtypes does not round to the nearest.
        if element == "f8E8M0FNU":
            singles = singles[~((singles > 0) & (singles < np.finfo(np.float32).tiny))]
        rounded = singles.astype(codes.dtype)
        yield Call([codes, singles], [exactly(codes, "f32"), exactly(rounded, element)])

    lines = [
        f"%wide = arith.extf %codes : {narrow} to {single}",
        f"%rounded = arith.truncf %singles : {single} to {narrow}",
    ]
    arguments = f"%codes: {narrow}, %singles: {single}"
    return case(
        f"convert_{element}", arguments, lines, {"%wide": single, "%rounded": narrow}, calls
    )


def rounding_modes(source, element, modes):
    def calls():
        x = boundaries(element, DTYPES[source].type)
        yield Call([x], [exactly(round_by_search(widen(x), element, m), element) for m in modes])

    lines = [f"%{m} = arith.truncf %x {m} : {vector(source)} to {vector(element)}" for m in modes]
    results = {f"%{mode}": vector(element) for mode in modes}
    return case(f"round_{source}_to_{element}", f"%x: {vector(source)}", lines, results, calls)


def doubles_to_singles():
    def calls():
        x = seeded("doubles").standard_normal(99) * 10.0 ** np.arange(-49, 50)
        nearest = x.astype(np.float32)
        below = np.where(nearest > x, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        yield Call([x], [exactly(below, "f32")])

    line = f"%y = arith.truncf %x downward : {vector('f64')} to {vector('f32')}"
    return case("round_f64_down", f"%x: {vector('f64')}", [line], {"%y": vector("f32")}, calls)


def float_arithmetic(element):
    """Each op rounds its own result."""
    t, flags = vector(element), vector("i1")

    def calls():
        a, b = seeded(element).choice(every_value(element), (2, 4099))
        product = (widen(a) * widen(b)).astype(a.dtype)
        total = (widen(product) + widen(a)).astype(a.dtype)
        size = np.abs(widen(a))
        normal = np.isfinite(size) & (size >= float(ml_dtypes.finfo(a.dtype).tiny))
        expected = [Expected(widen(a) < widen(b), "i1"), Expected(normal, "i1")]
        yield Call([a, b], [exactly(total, element), *expected])

    lines = [
        f"%product = arith.mulf %a, %b : {t}",
        f"%total = arith.addf %product, %a : {t}",
        f"%less = arith.cmpf olt, %a, %b : {t}",
        f"%normal = math.isnormal %a : {t}",
    ]
    results = {"%total": t, "%less": flags, "%normal": flags}
    return case(f"arithmetic_{element}", f"%a: {t}, %b: {t}", lines, results, calls)


def integers_round_once():
    """Just above a tie of bf16 is a tie of f32 and f64 no longer."""

    def calls():
        shifts = np.arange(1, 54)
        x = (257 << shifts) + 1
        yield Call(
            [np.append(x, -x)],
            [Expected(np.append(258.0 * 2.0**shifts, -258.0 * 2.0**shifts), "bf16")],
        )

    line = f"%y = arith.sitofp %x : {vector('i64')} to {vector('bf16')}"
    return case("i64_to_bf16", f"%x: {vector('i64')}", [line], {"%y": vector("bf16")}, calls)


def microscaling():
    f4, e8, single = vector("f4E2M1FN"), vector("f8E8M0FNU"), vector("f32")

    def calls():
        rng = seeded("scales")
        codes = rng.choice(every_value("f4E2M1FN"), 256)
        scales = every_value("f8E8M0FNU")
        x, loose = np.exp2(rng.uniform(-3, 3, (2, 256))).astype(np.float32)
        up = (widen(codes) * widen(scales)).astype(np.float32)
        down = (x / np.exp2(np.floor(np.log2(loose)))).astype(codes.dtype)
        yield Call([codes, scales, x, loose], [exactly(up, "f32"), exactly(down, "f4E2M1FN")])

    lines = [
        f"%up = arith.scaling_extf %codes, %scales : {f4}, {e8} to {single}",
        f"%down = arith.scaling_truncf %x, %loose : {single}, {single} to {f4}",
    ]
    arguments = f"%codes: {f4}, %scales: {e8}, %x: {single}, %loose: {single}"
    return case("microscaling", arguments, lines, {"%up": single, "%down": f4}, calls)


def float_scalars(element):
    """On the host: an argument, a constant, an element of a tensor, a result, and a fill."""
    t = f"tensor<5x{element}>"

    def calls():
        x = np.array([0.5, 1, -1.5, 3, 2], DTYPES[element])
        yield Call(
            [x, x[2:3].reshape(())],
            [Expected(np.array(-3.0), element), Expected(np.full(5, -3.0), element)],
        )

    lines = [
        "%c3 = arith.constant 3 : index",
        f"%more = arith.constant 1.0 : {element}",
        f"%picked = tensor.extract %x[%c3] : {t}",
        f"%less = arith.subf %picked, %more : {element}",
        f"%y = arith.mulf %less, %s : {element}",
        f"%filled = linalg.fill ins(%y : {element}) outs(%x : {t}) -> {t}",
    ]
    results = {"%y": element, "%filled": t}
    return case(f"scalars_{element}", f"%x: {t}, %s: {element}", lines, results, calls)


def integer_matrices(element):
    """Rows that start inside a byte are read and written along, across, and in part."""
    t, wide = f"tensor<?x?x{element}>", "tensor<?x?xi64>"
    known = random_values(seeded(element), (3, 5), element)

    def calls():
        for shape in (5, 7), (9, 64), (37, 1003):
            a, b = random_values(seeded(element, shape), (2, *shape), element)
            patched = a.copy()
            patched[1:4, 1:6] = known
            narrow = [widen(a) * widen(b), a.T, patched, a[3, 3]]
            yield Call([a, b], [Expected(widen(a), "i64"), *(Expected(x, element) for x in narrow)])

    lines = [
        *(f"%c{i} = arith.constant {i} : index" for i in (0, 1, 3)),
        *(f"%n{i} = tensor.dim %a, %c{i} : {t}" for i in (0, 1)),
        f"%wide = arith.extsi %a : {t} to {wide}",
        f"%product = arith.muli %a, %b : {t}",
        f"%empty = tensor.empty(%n1, %n0) : {t}",
        f"%turned = linalg.transpose ins(%a : {t}) outs(%empty : {t}) permutation = [1, 0]",
        f"%known = arith.constant dense<{known.tolist()}> : tensor<3x5x{element}>",
        f"%patched = tensor.insert_slice %known into %a[1, 1] [3, 5] [1, 1]"
        f" : tensor<3x5x{element}> into {t}",
        f"%one = tensor.extract %a[%c3, %c3] : {t}",
    ]
    results = {"%wide": wide, "%product": t, "%turned": t, "%patched": t, "%one": element}
    return case(f"matrices_{element}", f"%a: {t}, %b: {t}", lines, results, calls)


def unsigned(width):
    u, i = vector(f"ui{width}"), vector(f"i{width}")

    def calls():
        a = random_values(seeded(width), (37,), f"ui{width}")
        yield Call([a], [Expected(widen(a) // 3, f"ui{width}"), Expected(a, f"si{width}")])

    lines = [
        f"%plain = builtin.unrealized_conversion_cast %a : {u} to {i}",
        f"%k = arith.constant dense<3> : tensor<37xi{width}>",
        f"%three = tensor.cast %k : tensor<37xi{width}> to {i}",
        f"%third = arith.divui %plain, %three : {i}",
        f"%back = tensor.bitcast %third : {i} to {u}",
        f"%signed = tensor.bitcast %a : {u} to {vector(f'si{width}')}",
    ]
    results = {"%back": u, "%signed": vector(f"si{width}")}
    return case(f"unsigned_{width}", f"%a: {u}", lines, results, calls)


def bitcasts():
    def calls():
        x = random_values(seeded("bitcasts"), (20,), "i8")
        nibbles = np.stack([x, x >> 4], -1).reshape(-1, 8)
        yield Call([x], [Expected(nibbles, "i4"), Expected(x.view(np.int32), "i32")])

    lines = [
        "%c0 = arith.constant 0 : index",
        "%c4 = arith.constant 4 : index",
        "%bytes = tensor.dim %x, %c0 : tensor<?xi8>",
        "%n = arith.divui %bytes, %c4 : index",
        "%nibbles = flow.tensor.bitcast %x : tensor<?xi8>{%bytes} -> tensor<?x8xi4>{%n}",
        "%words = flow.tensor.bitcast %nibbles : tensor<?x8xi4>{%n} -> tensor<?xi32>{%n}",
    ]
    results = {"%nibbles": "tensor<?x8xi4>", "%words": "tensor<?xi32>"}
    return case("bitcasts", "%x: tensor<?xi8>", lines, results, calls)


def packed_flags():
    t, known = f"tensor<?x?xi1, {PACKED_I1}>", f"tensor<3x7xi1, {PACKED_I1}>"

    def calls():
        a, b = random_values(seeded("flags"), (2, 3, 7), "ui1")
        packed = np.packbits(a ^ b, bitorder="little")
        yield Call([a, b], [Expected(a ^ b, "ui1"), Expected(packed, "i8")])

    lines = [
        f"%differ = arith.xori %a, %b : {t}",
        f"%known = tensor.cast %differ : {t} to {known}",
        f"%bytes = flow.tensor.bitcast %known : {known} -> tensor<3xi8>",
    ]
    results = {"%differ": t, "%bytes": "tensor<3xi8>"}
    return case("packed_flags", f"%a: {t}, %b: {t}", lines, results, calls)


def complex_numbers(part):
    z = f"complex<{part}>"
    t, sizes = f"tensor<5x5x{z}>", f"tensor<5x5x{part}>"

    def calls():
        a, b = random_values(seeded(part), (2, 5, 5), z)
        product = a @ b + a[1, 1] * (2 - 1j)
        error = 100 * np.finfo(a.dtype).eps
        yield Call([a, b], [Expected(product, z, error), Expected(np.abs(a / b), part, error)])

    lines = [
        "%c1 = arith.constant 1 : index",
        f"%one = tensor.extract %a[%c1, %c1] : {t}",
        f"%factor = complex.constant [2.0 : {part}, -1.0 : {part}] : {z}",
        f"%start = complex.mul %one, %factor : {z}",
        f"%filled = linalg.fill ins(%start : {z}) outs(%a : {t}) -> {t}",
        f"%product = linalg.matmul ins(%a, %b : {t}, {t}) outs(%filled : {t}) -> {t}",
        f"%empty = tensor.empty() : {sizes}",
        f"%sizes = linalg.map ins(%a, %b : {t}, {t}) outs(%empty : {sizes})",
        f"    (%x: {z}, %y: {z}, %unused: {part}) {{",
        f"  %ratio = complex.div %x, %y : {z}",
        f"  %size = complex.abs %ratio : {z}",
        f"  linalg.yield %size : {part}",
        "}",
    ]
    results = {"%product": t, "%sizes": sizes}
    return case(f"complex_{part}", f"%a: {t}, %b: {t}", lines, results, calls)


FLOATS = Group(
    "small_floats",
    [
        *map(float_conversions, [*SMALL_FLOATS, "f16", "bf16"]),
        *(rounding_modes("f32", e, MODES) for e in ("bf16", "f16", "f8E4M3FN", "f4E2M1FN")),
        *(rounding_modes("f64", e, MODES[:1]) for e in ("bf16", "f16", "f8E5M2FNUZ")),
        doubles_to_singles(),
        *map(float_arithmetic, ["bf16", "f16", "f8E5M2", "f8E4M3FNUZ", "f6E2M3FN", "f4E2M1FN"]),
        integers_round_once(),
        microscaling(),
        *map(float_scalars, ["bf16", "f8E4M3FN", "f6E3M2FN", "f4E2M1FN"]),
    ],
)

OTHERS = Group(
    "integers_and_complex",
    [
        *map(integer_matrices, ["i2", "i3", "i4", "i24", "i48"]),
        *map(unsigned, [4, 7, 8, 32]),
        bitcasts(),
        packed_flags(),
        *map(complex_numbers, ["f32", "f64"]),
    ],
)


@on_every_device(FLOATS, OTHERS)
def test_element_types(check_case, group, case, device):
    check_case(group, case, device)


@pytest.mark.parametrize("chip", ["x86-64-v3", "aarch64"])
def test_half_floats_need_no_routine(harness, write_program, tmp_path, chip):
    cases = [float_arithmetic(element) for element in ("f16", "bf16")]
    cases += [rounding_modes("f64", element, MODES[:1]) for element in ("f16", "bf16")]
    flags = (f"--target=cpu:{chip}", "--emit=asm")
    assembly = harness.compile(write_program(*cases), tmp_path / "halves.s", *flags).read_text()
    assert "fcvt" in assembly or "vcvtph2ps" in assembly
    assert not re.search("__(trunc|extend)", assembly)


def test_a_failed_check_spells_the_type_as_written(stepwell):
    source = """func.func @f() {
      %x = util.unfoldable_constant dense<[1, 2, 15]> : tensor<3xui4>
      check.expect_eq_const(%x, dense<[1, 2, 9]> : tensor<3xui4>) : tensor<3xui4>
      return
    }"""
    result = stepwell("check", "-", input=source, status=1)
    assert "element [2] of tensor<3xui4> is 15, but expected 9" in result.stdout + result.stderr


def test_narrow_data(stepwell, root):
    result = stepwell("check", root / "test/e2e/programs/narrow_data.mlir")
    assert result.stdout.endswith("5 passed, 0 failed\n")


def test_a_bitcast_to_the_wrong_size_ends_the_call(stepwell):
    source = """func.func @f(%x: tensor<4xi8>, %n: index) -> tensor<?xi4> {
      %y = flow.tensor.bitcast %x : tensor<4xi8> -> tensor<?xi4>{%n}
      return %y : tensor<?xi4>
    }"""
    result = stepwell("run", "-", "--input=4xi8", "--input=9", input=source, status=1)
    assert "its operand has 4 and its result 5" in result.stderr
