"""Programs that upstream's folds get wrong, or that could trap, hang or read out of bounds."""

import re

import numpy as np
import pytest

RNG = np.random.default_rng(7)


def generic(source_map, target_map, source, target, loops="i"):
    """Copies %a into %b, where the maps say."""
    iterators = ", ".join('"parallel"' for _ in loops.split(","))
    return f"""
      %r = linalg.generic {{
          indexing_maps = [affine_map<({loops}) -> ({source_map})>,
                           affine_map<({loops}) -> ({target_map})>],
          iterator_types = [{iterators}]}} ins(%a : {source}) outs(%b : {target}) {{
      ^bb0(%x: f32, %y: f32):
        linalg.yield %x : f32
      }} -> {target}"""


@pytest.fixture
def run(stepwell, tmp_path):
    """Runs a program on arrays and scalars. Gives its one result, or its error for status 1."""

    def call(program, *inputs, status=0):
        (tmp_path / "f.mlir").write_text(program)
        flags = []
        for number, value in enumerate(inputs):
            if isinstance(value, np.ndarray):
                np.save(tmp_path / f"{number}.npy", value)
                value = f"@{tmp_path}/{number}.npy"
            flags.append(f"--input={value}")
        result = tmp_path / "result.npy"
        done = stepwell("run", tmp_path / "f.mlir", *flags, f"--output=@{result}", status=status)
        return done.stderr if status else np.load(result)

    return call


def floats(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def test_copying_a_diagonal_keeps_the_rest(run):
    t = "tensor<3x3xf32>"
    a, b = floats(3, 3), floats(3, 3)
    body = generic("i, i", "i, i", t, t)
    actual = run(f"func.func @f(%a: {t}, %b: {t}) -> {t} {{ {body} return %r : {t} }}", a, b)
    np.testing.assert_array_equal(actual, np.where(np.eye(3, dtype=bool), a, b))


def test_a_result_has_the_size_of_its_destination(run):
    source, target = "tensor<?x?xf32>", "tensor<?xf32>"
    program = f"""func.func @f(%a: {source}, %b: {target}) -> {target} {{
      {generic("i, j", "i + j", source, target, "i, j")}
      %c0 = arith.constant 0 : index
      %one = arith.constant 1.0 : f32
      %size = tensor.dim %r, %c0 : {target}
      %ones = tensor.splat %one[%size] : {target}
      return %ones : {target} }}"""
    assert run(program, floats(4, 6), floats(12)).shape == (12,)


def test_a_map_that_uses_a_loop_twice_is_checked_exactly(run):
    t = "tensor<?xf32>"
    body = generic("i - i floordiv 2", "i", t, t)
    program = f"func.func @f(%a: {t}, %b: {t}) -> {t} {{ {body} return %r : {t} }}"
    a = floats(4)
    np.testing.assert_array_equal(run(program, a, floats(6)), a[[0, 1, 1, 2, 2, 3]])
    assert "is 3, but an index is 3" in run(program, floats(3), floats(6), status=1)


def test_reshape_takes_its_sizes_from_data(run):
    program = """func.func @f(%a: tensor<?x6xf32>, %shape: tensor<3xi64>) -> tensor<?x2x?xf32> {
      %r = tensor.reshape %a(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x2x?xf32>
      return %r : tensor<?x2x?xf32> }"""
    a = floats(4, 6)
    np.testing.assert_array_equal(run(program, a, np.array([3, 2, 4])), a.reshape(3, 2, 4))
    assert "is 24, but" in run(program, a, np.array([3, 2, 5]), status=1)


def test_a_power_with_a_wide_exponent(run):
    program = """func.func @f(%a: tensor<5xf32>, %n: tensor<5xi64>) -> tensor<5xf32> {
      %r = math.fpowi %a, %n : tensor<5xf32>, tensor<5xi64>
      return %r : tensor<5xf32> }"""
    a, n = floats(5), np.array([2, -3, 0, 7, 1])
    np.testing.assert_allclose(run(program, a, n), a.astype(np.float64) ** n, rtol=1e-6)


@pytest.mark.parametrize(
    ("op", "expected"), [("isinf", [0, 1, 1, 0, 0, 0]), ("isnormal", [1, 0, 0, 0, 0, 0])]
)
def test_classes_of_floats(run, op, expected):
    program = f"""func.func @f(%a: tensor<6xf32>) -> tensor<6xi1> {{
      %r = math.{op} %a : tensor<6xf32>
      return %r : tensor<6xi1> }}"""
    values = np.array([-2.5, np.inf, -np.inf, np.nan, 0, 1e-40], np.float32)
    np.testing.assert_array_equal(run(program, values), np.array(expected, bool))


def test_a_long_list_of_elements(run):
    elements = ", ".join("%x" if i % 3 else "%y" for i in range(100))
    program = f"""func.func @f(%x: f32, %y: f32) -> tensor<100xf32> {{
      %r = tensor.from_elements {elements} : tensor<100xf32>
      return %r : tensor<100xf32> }}"""
    np.testing.assert_array_equal(run(program, 1.5, -2), np.where(np.arange(100) % 3, 1.5, -2))


@pytest.mark.parametrize(
    ("body", "value", "message"),
    [
        ("%r = affine.apply affine_map<(i)[s] -> (i mod s)>(%c5)[%n]", 0, "division by zero"),
        ("%r = tensor.dim %t, %n : tensor<?xf32>", 3, "no dimension 3 in a tensor of rank 1"),
        (
            "%r = scf.for %i = %n to %c5 step %n iter_args(%s = %n) -> index {"
            "  %next = arith.addi %s, %i : index scf.yield %next : index }",
            0,
            "the step must be positive, but is 0",
        ),
        (
            "%e = tensor.empty(%n, %n) : tensor<?x?xf32>"
            "%f = tensor.collapse_shape %e [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>"
            "%c0 = arith.constant 0 : index %r = tensor.dim %f, %c0 : tensor<?xf32>",
            2**32,
            "4294967296 * 4294967296 overflows",
        ),
    ],
    ids=["affine division", "dimension", "step", "collapse"],
)
def test_a_bad_scalar_ends_the_call(run, body, value, message):
    program = f"""func.func @f(%t: tensor<?xf32>, %n: index) -> index {{
      %c5 = arith.constant 5 : index
      {body}
      return %r : index }}"""
    assert message in run(program, floats(2), value, status=1)


def test_a_generic_that_only_checks(run):
    program = """func.func @f(%a: tensor<?xi1>) -> tensor<?xi1> {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%a : tensor<?xi1>) {
      ^bb0(%x: i1):
        cf.assert %x, "one is false"
        linalg.yield
      }
      return %a : tensor<?xi1> }"""
    assert run(program, np.array([True, True])).all()
    assert "one is false" in run(program, np.array([True, False]), status=1)


def test_comparing_a_dynamic_tensor_with_itself(run):
    program = """func.func @f(%a: tensor<?xi64>) -> tensor<?xi1> {
      %r = arith.cmpi eq, %a, %a : tensor<?xi64>
      return %r : tensor<?xi1> }"""
    assert list(run(program, np.arange(3))) == [True] * 3


def test_unpacking_nothing(run):
    program = """func.func @f(%a: tensor<0x2x4xf32>, %b: tensor<0x7xf32>) -> tensor<0x7xf32> {
      %r = linalg.unpack %a inner_dims_pos = [1] inner_tiles = [4] into %b
          : tensor<0x2x4xf32> -> tensor<0x7xf32>
      return %r : tensor<0x7xf32> }"""
    assert run(program, floats(0, 2, 4), floats(0, 7)).shape == (0, 7)


def test_a_transpose_of_rank_zero(run):
    program = """func.func @f(%a: tensor<f32>) -> tensor<f32> {
      %e = tensor.empty() : tensor<f32>
      %r = linalg.transpose ins(%a : tensor<f32>) outs(%e : tensor<f32>) permutation = []
      return %r : tensor<f32> }"""
    a = floats(1).reshape(())
    assert run(program, a) == a


@pytest.mark.parametrize(
    "line",
    [
        "tensor.concat dim(-1) %a, %a : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>",
        "linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%a : tensor<?xi32>)"
        " outs(%a : tensor<?xi32>) -> tensor<?xi32>",
    ],
    ids=["in the verifier", "in the parser"],
)
def test_a_mistake_that_upstream_does_not_survive(run, line):
    program = f"""func.func @f(%a: tensor<?xi32>) -> tensor<?xi32> {{
      %c0 = arith.constant 0 : index
      %r = {line}
      return %r : tensor<?xi32> }}"""
    assert re.search(r"f\.mlir:[23]:\d+: error: ", run(program, status=1))
