"""Models and values as people save them, and as they get damaged."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from models.graphs import floats, parse

W = floats(300, 4)
X = floats(2, 300)
LINEAR = "linear (float[rows, 300] x) => (float[rows, 4] y) { y = MatMul(x, w) }"
DIFFERENCE = """
difference (float[3] a, float[3] b) => (float[3] less, float[3] more) {
  less = Sub(a, b)
  more = Add(a, b)
}"""
# What `iree-import-onnx` writes.
TORCH_TEXT = """
module {
  func.func @scale(%arg0: !torch.vtensor<[?,2],f32>) -> !torch.vtensor<[2,?],f32> attributes {
      torch.onnx_meta.ir_version = 8 : si64, torch.onnx_meta.opset_version = 17 : si64,
      torch.onnx_meta.producer_name = "pytorch", torch.onnx_meta.producer_version = "2.3"} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<_w> : tensor<2xf32>}
      : () -> !torch.vtensor<[2],f32>
    %1 = torch.operator "onnx.Mul"(%arg0, %0)
      : (!torch.vtensor<[?,2],f32>, !torch.vtensor<[2],f32>) -> !torch.vtensor<[?,2],f32>
    %top = torch.operator "onnx.Constant"() {torch.onnx.value = dense<9.0> : tensor<f32>}
      : () -> !torch.vtensor<[],f32>
    %2 = torch.operator "onnx.Clip"(%1, %none, %top)
      : (!torch.vtensor<[?,2],f32>, !torch.none, !torch.vtensor<[],f32>)
      -> !torch.vtensor<[?,2],f32>
    %3 = torch.operator "onnx.Transpose"(%2) {torch.onnx.perm = [1 : si64, 0 : si64]}
      : (!torch.vtensor<[?,2],f32>) -> !torch.vtensor<[2,?],f32>
    return %3 : !torch.vtensor<[2,?],f32>
  }
}
{-# dialect_resources: { builtin: { _w: "0x080000000000004000004040" } } #-}
"""


@pytest.fixture
def multiplies(stepwell, tmp_path):
    def check(path):
        np.save(tmp_path / "x.npy", X)
        np.save(tmp_path / "y.npy", X @ W)
        flags = f"--input=x=@{tmp_path}/x.npy", f"--expected_output=@{tmp_path}/y.npy"
        assert "[SUCCESS]" in stepwell("run", path, *flags).stdout

    return check


@pytest.fixture
def refusal(stepwell):
    def compile_in_vain(path):
        error = stepwell("compile", path, "--compile-to=input", status=1).stderr
        assert error.count("error:") == 1
        return error

    return compile_in_vain


def save_apart(folder):
    folder.mkdir()
    onnx.save(parse(LINEAR, w=W), folder / "model.onnx", save_as_external_data=True, location="w")
    return folder / "model.onnx"


def test_external_data(multiplies, tmp_path):
    multiplies(save_apart(tmp_path / "model"))


def test_external_data_in_a_hugging_face_cache(multiplies, tmp_path):
    path = save_apart(tmp_path / "snapshot")
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([path, path.with_name("w")]):
        file.rename(tmp_path / f"blobs/{number}")
        file.symlink_to(f"../blobs/{number}")
    multiplies(path)


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
def test_external_data_stays_under_the_models_folder(refusal, tmp_path, way):
    path = save_apart(tmp_path / "model")
    path.with_name("w").rename(tmp_path / "w")
    path.with_name("link").symlink_to(tmp_path / "w")
    model = onnx.load(path, load_external_data=False)
    location = {"dots": "../w", "absolute": str(tmp_path / "w"), "link": "link"}[way]
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    assert "the model's folder" in refusal(path)


def test_external_data_that_is_missing_or_short(refusal, tmp_path):
    path = save_apart(tmp_path / "model")
    path.with_name("w").write_bytes(W.tobytes()[:100])
    assert "cut" in refusal(path)
    path.with_name("w").unlink()
    assert "is missing" in refusal(path)


def test_a_git_lfs_pointer(refusal, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    assert "git lfs pull" in refusal(path)


def test_a_cut_file(refusal, save):
    path = save(parse(LINEAR, w=W))
    path.write_bytes(path.read_bytes()[:2000])
    assert "cut" in refusal(path)


def test_a_value_that_nothing_defines(refusal, save):
    assert "'w'" in refusal(save(parse(LINEAR)))


def test_sizes_that_disagree(refusal, save):
    error = refusal(save(parse(LINEAR, w=W[:299])))
    assert "MatMul" in error
    assert "299" in error


def test_one_error_lists_every_missing_op(refusal, save):
    model = parse("""
    odd (float[3] x) => (float[3] y) {
      [first] a = local.Wobble(x)
      [second] b = local.Wobble(a)
      [third] y = TfIdfVectorizer(b)
    }""")
    error = refusal(save(model))
    for word in ("local.Wobble", "TfIdfVectorizer", "first", "second", "third"):
        assert word in error


def test_damage_never_crashes(stepwell, save):
    path = save(parse(DIFFERENCE.replace("Add(a, b)", "Softmax<axis = 0>(w)"), w=floats(3)))
    whole = path.read_bytes()
    random = np.random.default_rng(1)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        path.write_bytes(damaged)
        done = stepwell("compile", path, "--compile-to=input", status=None, errors="replace")
        assert "internal" not in done.stderr


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_an_archive_gives_values_by_name(stepwell, save, tmp_path, write):
    a, b = floats(3), floats(3)
    write(tmp_path / "in.npz", b=b, a=a)
    write(tmp_path / "out.npz", more=a + b, less=a - b)
    flags = f"--input=@{tmp_path}/in.npz", f"--expected_output=@{tmp_path}/out.npz"
    assert "[SUCCESS]" in stepwell("run", save(parse(DIFFERENCE)), *flags).stdout


def test_an_archive_with_a_stray_name(stepwell, save, tmp_path):
    np.savez(tmp_path / "in.npz", a=floats(3), c=floats(3))
    done = stepwell("run", save(parse(DIFFERENCE)), f"--input=@{tmp_path}/in.npz", status=1)
    assert "holds 'c'" in done.stderr


def test_tensor_protos_with_raw_and_typed_data(stepwell, save, tmp_path):
    (tmp_path / "a.pb").write_bytes(
        numpy_helper.from_array(np.float32([5, 7, 9])).SerializeToString()
    )
    typed = onnx.helper.make_tensor("b", onnx.TensorProto.FLOAT, [3], [1, 2, 3])
    (tmp_path / "b.pb").write_bytes(typed.SerializeToString())
    flags = f"--input=@{tmp_path}/a.pb", f"--input=@{tmp_path}/b.pb"
    printed = stepwell("run", save(parse(DIFFERENCE)), *flags).stdout
    assert "3xf32=4 5 6" in printed
    assert "3xf32=6 9 12" in printed


@pytest.mark.parametrize(
    "words",
    [["bench", "--dim=rows=3"], ["bisect"], ["run", "--device=reference", "--input=2x300xf32=1"]],
    ids=lambda words: words[0],
)
def test_other_commands_take_a_model(stepwell, save, words):
    assert stepwell(words[0], save(parse(LINEAR, w=W)), *words[1:]).stdout


def test_the_text_of_irees_importer(stepwell):
    printed = stepwell("run", "-", "--input=3x2xf32=1,2,3,4,5,6", input=TORCH_TEXT).stdout
    assert "2x3xf32=[2 6 9][6 9 9]" in printed


def test_aten_ops_name_the_command_that_lowers_them(refusal, tmp_path):
    (tmp_path / "aten.mlir").write_text("""
func.func @main(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %y = torch.aten.relu %x : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}""")
    assert "torch-mlir-opt" in refusal(tmp_path / "aten.mlir")


def test_the_cache_sees_external_data_change(stepwell, tmp_path, monkeypatch):
    monkeypatch.setenv("STEPWELL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("STEPWELL_CACHE_MIB", "9")
    path = save_apart(tmp_path / "model")
    for value in (1, 2, 1):
        path.with_name("w").write_bytes(np.full_like(W, value).tobytes())
        stepwell("run", path, "--input=1x300xf32=1", f"--expected_output=1x4xf32={300 * value}")
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_a_shape_in_a_resource(stepwell):
    text = """
func.func @main(%x: !torch.vtensor<[6],f32>) -> !torch.vtensor<[6],f32>
    attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<_n> : tensor<1xsi64>}
    : () -> !torch.vtensor<[1],si64>
  %1 = torch.operator "onnx.ConstantOfShape"(%0) {torch.onnx.value = dense<-1> : tensor<1xsi64>}
    : (!torch.vtensor<[1],si64>) -> !torch.vtensor<[1],si64>
  %2 = torch.operator "onnx.Reshape"(%x, %1)
    : (!torch.vtensor<[6],f32>, !torch.vtensor<[1],si64>) -> !torch.vtensor<[6],f32>
  return %2 : !torch.vtensor<[6],f32>
}
{-# dialect_resources: { builtin: { _n: "0x080000000100000000000000" } } #-}
"""
    assert (
        "6xf32=1 2 3 4 5 6" in stepwell("run", "-", "--input=6xf32=1,2,3,4,5,6", input=text).stdout
    )


def test_weights_that_irees_importer_left_out(refusal, tmp_path):
    load = "%none = torch_c.from_builtin_tensor %weights"
    (tmp_path / "apart.mlir").write_text(TORCH_TEXT.replace("%none = torch.constant.none", load))
    assert "--externalize-params" in refusal(tmp_path / "apart.mlir")


def test_archives_are_not_written_and_name_what_they_lack(stepwell, save, tmp_path):
    path = save(parse("add (float[3] x, float[3] w) => (float[3] y) { y = Add(x, w) }"))
    np.savez(tmp_path / "x.npz", x=floats(3))
    flags = [f"--input=@{tmp_path}/x.npz", "--input=w=3xf32=1", f"--output=@{tmp_path}/y.npz"]
    assert "it lacks w" in stepwell("run", path, flags[0], status=1).stderr
    assert "only read" in stepwell("run", path, *flags, status=1).stderr
