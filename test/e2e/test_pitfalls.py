"""Kinds of program that other compilers have got wrong without a word."""

import numpy as np
import pytest

from e2e.api import CallError, Runtime
from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("pitfalls")
LENGTHS = [1, 7, 37, 70001]


@FILE.case()
def maps_that_are_not_permutations(x, y, z):
    i, j = np.indices((259, 521))
    return ((x * x)[(j + 3) % 6] + y[j // 4]) ^ (z[2, 520 - j] * x[(i + j) % 6])


@FILE.case()
def index_in_a_fused_op(x):
    i, j = np.indices(x.shape)
    return np.arange(128) @ (x ^ (i * 1000 + j))[3::2, 21:]


@FILE.case()
def results_over_their_operands(x):
    shifted = x * x
    shifted[1:, 2:] = (x * x)[:-1, :-2]
    v = shifted - x
    return 2 * x.T, shifted, v + v @ v


@FILE.case(*((3, n, 3) for n in LENGTHS), prepare=lambda x, start: [-abs(x), start - 9])
def tail_of_a_maximum(x, start):
    return x.max(1)


@FILE.case(prepare=lambda x, w: [x, np.where(np.arange(3) == 0, np.inf, w).astype(w.dtype)])
def padding_times_infinity(x, w):
    with np.errstate(invalid="ignore"):
        return (np.pad(x, [(0, 0), (1, 0)]) * w).sum(1)


@FILE.case()
def sum_of_long_integers(x):
    return x.sum(1)


def odd_divisors(a, b, x, y):
    return [a, (b >> 20) | 1, abs(x), abs(y)]


@FILE.case(*((n,) * 4 for n in LENGTHS), relative=1e-4, prepare=odd_divisors)
def tail_of_a_division(a, b, x, y):
    return np.sign(a * b) * (abs(a) // abs(b)), (x / y).sum()


@FILE.case((0,), *((n,) for n in LENGTHS), relative=1e-6)
def pad_between_ops(x):
    return np.exp(np.pad(x / x, (3, 2)))


def with_infinities(a, b, c):
    a[6, 12], b[12, 18] = np.inf, -np.inf
    return [a, b, c]


@FILE.case(absolute=2e-5, prepare=with_infinities)
def infinity_in_a_matmul(a, b, c):
    return c + (a[:, :, None] * b).sum(1)


@FILE.case(relative=1e-13)
def doubles_stay_doubles(x, w):
    weights = np.exp(np.tanh(x @ w / 3))
    return weights / weights.sum(1, keepdims=True)


@FILE.case(*((n,) for n in LENGTHS), prepare=lambda x: [np.round(x * 4)])
def ties_in_an_arg_max(x):
    return x.argmax(1), x.shape[1] - 1 - x[:, ::-1].argmax(1)


@on_every_device(FILE.group())
def test_pitfall(check_case, group, case, device):
    check_case(group, case, device)


TABLE, ROW = "tensor<?x4xf32>", "tensor<4xf32>"
# Each reads or writes the row %i of %table, and gives %r.
INDEXED = {
    "tensor.extract": f"""%x = tensor.extract %table[%i, %c0] : {TABLE}
        %r = tensor.splat %x : {ROW}""",
    "tensor.extract_slice": f"""
        %r = tensor.extract_slice %table[%i, 0] [1, 4] [1, 1] : {TABLE} to {ROW}""",
    "tensor.gather": f"""%rows = tensor.gather %table[%at] gather_dims([0])
            : ({TABLE}, tensor<1x1xi64>) -> tensor<1x4xf32>
        %r = tensor.collapse_shape %rows [[0, 1]] : tensor<1x4xf32> into {ROW}""",
    "tensor.insert": f"""%x = arith.constant 1.0 : f32
        %new = tensor.insert %x into %table[%i, %c0] : {TABLE}""",
    "tensor.insert_slice": f"""%ones = arith.constant dense<1.0> : {ROW}
        %new = tensor.insert_slice %ones into %table[%i, 0] [1, 4] [1, 1] : {ROW} into {TABLE}""",
    "tensor.scatter": f"""%ones = arith.constant dense<1.0> : tensor<1x4xf32>
        %new = tensor.scatter %ones into %table[%at] scatter_dims([0]) unique
            : (tensor<1x4xf32>, {TABLE}, tensor<1x1xi64>) -> {TABLE}""",
}


@pytest.mark.xdist_group("indices")
class TestIndexFromData:
    @pytest.fixture(scope="class")
    @classmethod
    def context(cls, harness, bin_dir, tmp_path_factory):
        source = tmp_path_factory.mktemp("indices") / "program.mlir"
        with source.open("w") as file:
            for op, body in INDEXED.items():
                result, kind = ("%new", TABLE) if "%new" in body else ("%r", ROW)
                file.write(f"""func.func @{op}(%table: {TABLE}, %at: tensor<1x1xi64>) -> {kind} {{
                  %c0 = arith.constant 0 : index
                  %given = tensor.extract %at[%c0, %c0] : tensor<1x1xi64>
                  %i = arith.index_cast %given : i64 to index
                  {body}
                  return {result} : {kind} }}\n""")
        return Runtime(bin_dir).load(harness.compile(source, source.with_suffix(".swm"))).context()

    @pytest.mark.parametrize("op", INDEXED)
    def test_one_outside_ends_only_that_call(self, context, op):
        table = np.arange(10, 30, dtype=np.float32).reshape(5, 4)
        for index in (5, -1, 2**32, 2**62, -(2**63)):
            with pytest.raises(CallError, match=rf"{op}: .*{index} .* size is 5"):
                context(op, table, np.array([[index]]))
        result = context(op, table, np.array([[4]]))
        assert result[4, 0] == 1 if result.ndim == 2 else result[0] == table[4, 0]


HUGE = f"tensor<3x{2**30}xi8>"
# Bytes that depend on their position, and that a barrier forces into memory.
HUGE_PROGRAM = f"""func.func @huge(%at: tensor<i64>) -> (tensor<3xi64>, tensor<8xi8>) {{
  %c251 = arith.constant 251 : index
  %made = tensor.generate {{
  ^bb0(%i: index, %j: index):
    %flat = affine.apply affine_map<(i, j) -> (i * {2**30} + j)>(%i, %j)
    %rest = arith.remui %flat, %c251 : index
    %byte = arith.index_cast %rest : index to i8
    tensor.yield %byte : i8
  }} : {HUGE}
  %stored = util.optimization_barrier %made : {HUGE}
  %zeros = arith.constant dense<0> : tensor<3xi64>
  %sums = linalg.reduce ins(%stored : {HUGE}) outs(%zeros : tensor<3xi64>) dimensions = [1]
    (%byte: i8, %total: i64) {{
      %wide = arith.extui %byte : i8 to i64
      %sum = arith.addi %wide, %total : i64
      linalg.yield %sum : i64
    }}
  %given = tensor.extract %at[] : tensor<i64>
  %offset = arith.index_cast %given : i64 to index
  %line = tensor.collapse_shape %stored [[0, 1]] : {HUGE} into tensor<{3 * 2**30}xi8>
  %end = tensor.extract_slice %line[%offset] [8] [1] : tensor<{3 * 2**30}xi8> to tensor<8xi8>
  return %sums, %end : tensor<3xi64>, tensor<8xi8>
}}"""


@pytest.mark.long
def test_more_elements_than_32_bits_count(harness, bin_dir, tmp_path):
    def sum_below(count):
        periods, rest = divmod(count, 251)
        return periods * sum(range(251)) + sum(range(rest))

    (tmp_path / "huge.mlir").write_text(HUGE_PROGRAM)
    module = harness.compile(tmp_path / "huge.mlir", tmp_path / "huge.swm")
    offset = 3 * 2**30 - 8
    sums, end = Runtime(bin_dir).load(module).context()("huge", np.array(offset))
    assert list(sums) == [sum_below((i + 1) * 2**30) - sum_below(i * 2**30) for i in range(3)]
    assert list(end.view(np.uint8)) == [(offset + i) % 251 for i in range(8)]
