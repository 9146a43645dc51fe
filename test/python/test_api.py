"""The package, from the build folder."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import stepwell
from models.graphs import floats, parse
from safetensors_files import safetensors

LINEAR = "linear (float[rows, 8] x, float[8, 4] w) => (float[rows, 4] y, float[rows, 4] z) {%s}"
LINEAR %= "y = MatMul(x, w) z = Relu(y)"
STATE = """
util.global private mutable @total = dense<0> : tensor<i32>
func.func @add(%amount: i32) {
  %old = util.global.load @total : tensor<i32>
  %more = tensor.from_elements %amount : tensor<i32>
  %new = arith.addi %old, %more : tensor<i32>
  util.global.store %new, @total : tensor<i32>
  return
}
func.func @read() -> tensor<i32> {
  %total = util.global.load @total : tensor<i32>
  return %total : tensor<i32>
}"""
X, W = floats(5, 8), floats(8, 4)


def doubler(element):
    tensor, op = f"tensor<?x{element}>", "addf" if "f" in element else "addi"
    return f"""func.func @double(%x: {tensor}) -> {tensor} {{
      %y = arith.{op} %x, %x : {tensor}
      return %y : {tensor}
    }}"""


@pytest.fixture(scope="module")
def linear():
    return stepwell.compile(parse(LINEAR))


def multiplies(module):
    np.testing.assert_allclose(module(X, W)[0], X @ W, atol=1e-5)


@pytest.mark.parametrize("form", ["path", "name", "bytes"])
def test_each_form_of_source(tmp_path, form):
    path = tmp_path / "a {model}.onnx"
    path.write_bytes(parse(LINEAR).SerializeToString())
    multiplies(
        stepwell.compile({"path": path, "name": str(path), "bytes": path.read_bytes()}[form])
    )


def test_arguments_and_results_by_name(linear):
    results = linear(w=W, x=X)
    y, z = linear(X, w=W)
    assert np.array_equal(results["y"], y)
    assert np.array_equal(results["z"], z)
    assert np.array_equal(z, np.maximum(y, 0))
    assert [port.name for port in linear["main"].arguments] == ["x", "w"]


@pytest.mark.parametrize(
    ("values", "named"), [([X], {}), ([X, W, W], {}), ([X], {"v": W}), ([X, W], {"x": X})]
)
def test_a_wrong_call_shows_the_signature(linear, values, named):
    with pytest.raises(TypeError, match=r"main\(x: tensor<\?x8xf32>, w: "):
        linear(*values, **named)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        OnlyDlpack(X),
        np.asfortranarray(X),
        X.repeat(2, 1)[:, ::2],
        X.astype(">f4"),
        read_only(X),
        X.tolist(),
    ],
    ids=["dlpack", "fortran", "strided", "big-endian", "read-only", "list"],
)
def test_each_kind_of_argument(linear, x):
    assert np.array_equal(linear(x, W)[0], linear(X, W)[0])


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("i8", np.int8),
        ("i64", np.int64),
        ("index", np.int64),
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
    ],
)
def test_element_types(element, dtype):
    module = stepwell.compile(doubler(element))
    for x in (floats(9) * 9).astype(dtype), np.empty(0, dtype):
        np.testing.assert_array_equal(module(x), x + x, strict=True)


@pytest.mark.parametrize(
    ("x", "words"),
    [(X.astype(float), "f64"), (X[:, :7], "x7"), (X.astype(str), "no array of"), ("x", "no value")],
)
def test_a_bad_argument_is_an_error(linear, x, words):
    with pytest.raises(stepwell.Error, match=words):
        linear(x, W)
    multiplies(linear)


def test_an_error_has_the_compilers_message(tmp_path):
    with pytest.raises(stepwell.Error, match=r"(?s):2:.*arith\.addx"):
        stepwell.compile(doubler("f32").replace("addf", "addx"))
    with pytest.raises(stepwell.Error, match=r"absent\.onnx"):
        stepwell.compile(tmp_path / "absent.onnx")


def test_dims_pin_sizes():
    module = stepwell.compile(parse(LINEAR), dims={"rows": 5})
    assert module["main"].arguments[0].type == "tensor<5x8xf32>"


def test_a_saved_module_outlives_its_file(linear, tmp_path):
    linear.save(tmp_path / "a.swm")
    loaded = stepwell.load(tmp_path / "a.swm", threads=1)
    loaded.save(tmp_path / "a.swm")
    (tmp_path / "a.swm").rename(tmp_path / "b.swm")
    multiplies(loaded)
    multiplies(stepwell.load(tmp_path / "b.swm"))
    assert [path.name for path in tmp_path.iterdir()] == ["b.swm"]


def test_a_module_for_another_machine_is_saved_but_not_called(tmp_path):
    module = stepwell.compile(doubler("f32"), target="cuda:sm_90", device="cpu")
    module.save(tmp_path / "gpu.swm")
    with pytest.raises(stepwell.Error, match="sm_90"):
        stepwell.load(tmp_path / "gpu.swm", device="cpu")(X[0])


def test_functions_share_their_modules_state():
    module = stepwell.compile(STATE)
    assert module["add"](3) is None
    module["add"](amount=4)
    assert module["read"]() == 7
    with pytest.raises(KeyError, match="add, read"):
        module()


def test_parameters(tmp_path):
    program = """
    util.global private @w = #flow.parameter.named<"model"::"w"> : tensor<8x4xf32>
    func.func @main() -> tensor<8x4xf32> {
      %w = util.global.load @w : tensor<8x4xf32>
      return %w : tensor<8x4xf32>
    }"""
    (tmp_path / "w.safetensors").write_bytes(safetensors({"w": W}))
    module = stepwell.compile(program, parameters={"model": tmp_path / "w.safetensors"})
    assert np.array_equal(module(), W)


def test_many_threads_call_at_once(linear):
    inputs = [floats(rows, 8) for rows in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for x, results in zip(inputs, pool.map(lambda x: linear(x, W), inputs), strict=True):
            np.testing.assert_allclose(results["y"], x @ W, atol=1e-5)


def test_a_call_lets_python_run_and_reads_its_argument_in_place():
    """The call spins until another thread writes to its argument, which needs both."""
    spin = """
    func.func @main(%flag: tensor<1xi32>) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i32
      %last:2 = scf.while (%i = %c0) : (index) -> (index, i32) {
        %size = arith.shrui %i, %i : index
        %seen = tensor.extract %flag[%size] : tensor<1xi32>
        %isZero = arith.cmpi eq, %seen, %zero : i32
        scf.condition(%isZero) %i, %seen : index, i32
      } do {
      ^body(%i: index, %seen: i32):
        %next = arith.addi %i, %c1 : index
        %low = arith.constant 31 : index
        %small = arith.andi %next, %low : index
        scf.yield %small : index
      }
      return %last#1 : i32
    }"""
    script = f"""
import threading, numpy, stepwell
module, flag = stepwell.compile({spin!r}), numpy.ones(1, numpy.int32)
module(flag)
flag[0] = 0
threading.Timer(0.2, flag.fill, [7]).start()
print(module(flag))"""
    folder = stepwell.__path__[0] + "/.."
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, timeout=120
    )
    assert done.stdout == b"7\n", done.stderr
