"""`tune` and `--tuning`. Winners are asked for only on the NPU, whose estimate has no noise."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest

from cli.helpers import assert_error

# Users' files hold these keys, so a change to one needs a migration.
KEY = "contraction(?x?xf32, ?x?xf32, ?x?xf32) fd903d40"
CHIP = "cpu:x86-64-v3"
SCHEDULE = (
    '#sw.matmul_schedule<m = [0], n = [1], k = [2], swapped = false, instruction = "fma.f32", '
    'tile = [3, 3], most_rows_in_place = 0, in_place_instruction = "fma.f32", '
    "in_place_tile = [4, 2]>"
)
ENTRY = {"kernel": KEY, "chip": CHIP, "schedule": SCHEDULE}
FOR_ANOTHER_CHIP = ENTRY | {"chip": "cpu:other", "source": "elsewhere", "speedup": 1.5}
BYTES = """
func.func @f(%a: tensor<96x256xi8>, %b: tensor<256x160xi8>) -> tensor<96x160xi32> {
  %zeros = arith.constant dense<0> : tensor<96x160xi32>
  %c = linalg.matmul ins(%a, %b : tensor<96x256xi8>, tensor<256x160xi8>)
                     outs(%zeros : tensor<96x160xi32>) -> tensor<96x160xi32>
  return %c : tensor<96x160xi32>
}"""


def spell(*entries, version=1):
    return json.dumps(
        {"format": "stepwell-tuning", "version": version, "entries": entries}, indent=1
    )


@pytest.fixture
def tuning(tmp_path):
    return tmp_path / "tuning.json"


@pytest.fixture
def flow(stepwell, matmul_program, tuning):
    def compile_with(text, status=0):
        tuning.write_bytes(text.encode())
        flags = f"--target={CHIP}", f"--tuning={tuning}", "--compile-to=flow"
        return stepwell("compile", matmul_program, *flags, status=status)

    return compile_with


@pytest.mark.parametrize("text", [spell(ENTRY), "\ufeff" + spell(ENTRY).replace("\n", "\r\n")])
def test_an_entry_gives_the_schedule(flow, text):
    done = flow(text)
    assert SCHEDULE in done.stdout
    assert done.stderr == ""


def test_a_tuned_program_is_right_and_has_its_own_place_in_the_cache(
    stepwell, matmul_program, tuning, tmp_path, monkeypatch
):
    monkeypatch.setenv("STEPWELL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("STEPWELL_CACHE_MIB", "9")
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(37, 50), (50, 61)])
    np.savez("in.npz", a, b)
    np.save("out.npy", a @ b)
    tuning.write_text(spell(ENTRY))
    for flags in [], [f"--tuning={tuning}"]:
        stepwell(
            "run",
            matmul_program,
            f"--target={CHIP}",
            "--input=@in.npz",
            "--expected_output=@out.npy",
            *flags,
        )
    assert len(list((tmp_path / "cache").iterdir())) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[3, 3]", "[0, 99]"),
        ("fma.f32", "avx512.f32"),
        ("k = [2]", "k = [7]"),
        ("tile", "tiles"),
        (SCHEDULE, "#sw.gpu_attention<threads = [1, 1], tile = [1, 1, 1]>"),
        (SCHEDULE, "[" * 9999),
    ],
    ids=range(6),
)
def test_an_entry_that_does_not_fit_gives_a_warning_and_the_default(flow, old, new):
    done = flow(spell(ENTRY | {"schedule": SCHEDULE.replace(old, new)}))
    assert done.stderr.count("warning:") == 1
    assert "does not fit" in done.stderr
    assert "tile = [6, 2]" in done.stdout


def test_a_file_that_is_of_no_use_says_so(flow):
    assert "no entry for any kernel" in flow(spell(FOR_ANOTHER_CHIP)).stderr


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (spell(ENTRY)[:-9], "JSON"),
        ("[" * 99999, "nested"),
        ('{"name": 1}', "no tuning file"),
        (spell(version=2), "newer Stepwell"),
        (spell({"kernel": KEY}), '"chip"'),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_and_kept(flow, stepwell, matmul_program, tuning, text, phrase):
    assert_error(flow(text, status=1), "tuning.json", phrase)
    assert_error(stepwell("tune", matmul_program, "-o", tuning, status=1), phrase)
    assert tuning.read_text() == text


def test_a_winner_is_stored_beside_other_entries_and_keeps_its_lead(stepwell, tuning, tmp_path):
    (tmp_path / "bytes.mlir").write_text(BYTES)
    tuning.write_text(spell(FOR_ANOTHER_CHIP))
    program = "bytes.mlir", "--target=npu:npu1"
    done = stepwell("tune", *program, "--budget=500", "-o", tuning)
    assert "Nothing is left to try" in done.stdout
    assert "warning" not in done.stderr
    other, winner = sorted(
        json.loads(tuning.read_text())["entries"], key=lambda entry: entry["chip"]
    )
    assert other == FOR_ANOTHER_CHIP

    def estimate(*flags):
        return json.loads(stepwell("bench", *program, "--timing-only", "--json", *flags).stdout)[
            "device_ms"
        ]

    assert winner["speedup"] > 1
    assert estimate() / estimate(f"--tuning={tuning}") == pytest.approx(winner["speedup"], abs=2e-3)


def test_every_candidate_on_the_cpu_is_right(stepwell, matmul_program, tuning):
    inputs = "--input=40x33xf32=0.5", "--input=33x50xf32=0.25"
    done = stepwell("tune", matmul_program, "--budget=8", "-o", tuning)
    assert done.stderr == ""
    assert "1 hot kernel" in done.stdout
    stepwell(
        "run", matmul_program, f"--tuning={tuning}", *inputs, "--expected_output=40x50xf32=4.125"
    )


def test_a_candidate_with_another_result_does_not_count(stepwell, tuning, tmp_path):
    # Large terms cancel, so the sum depends on the order, which the count of lanes decides.
    (tmp_path / "sum.mlir").write_text("""
func.func @sum(%x: tensor<4096xf32>) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4096xf32>) outs(%zero : tensor<f32>)
      dimensions = [0]
  return %sum : tensor<f32>
}""")
    terms = np.random.default_rng(0).standard_normal(2048).astype(np.float32) * 1e9
    np.save("x.npy", np.concatenate([terms, -np.random.default_rng(1).permutation(terms)]))
    done = stepwell("tune", "sum.mlir", "--input=@x.npy", "--budget=500", "-o", tuning)
    assert "is not the default's" in done.stderr
    for entry in json.loads(tuning.read_text())["entries"]:
        assert entry["schedule"] not in done.stderr


def test_ctrl_c_ends_the_search_and_leaves_the_file_whole(stepwell, root, tuning, tmp_path):
    argv = [
        *stepwell.argv,
        "tune",
        root / "examples/matmul_dynamic.mlir",
        "--budget=500",
        "-o",
        tuning,
    ]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        while not tuning.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate()[0]
    assert process.returncode == 0
    assert json.loads(tuning.read_text())["version"] == 1
    assert list(tmp_path.iterdir()) == [tuning]


def test_refusals(stepwell, matmul_program, matmul_module, tuning):
    tuning.write_text(spell(ENTRY))
    for words, phrase in [
        (["tune", matmul_program], "add -o"),
        (["tune", matmul_program, "-o", matmul_program], "would be lost"),
        (["tune", matmul_module, "-o", tuning], "takes a program"),
        (["tune", matmul_program, "--device=sim", "-o", tuning], "real device"),
        (["bench", matmul_module, f"--tuning={tuning}"], "compiled already"),
        (["compile", matmul_program, "--tuning=absent.json", "-o", "m.swm"], "absent.json"),
    ]:
        assert_error(stepwell(*words, status=1), phrase)


def test_the_compilers_notes_are_shown_once_and_end_nothing(stepwell, tuning):
    ragged = BYTES.replace("96", "33").replace("256", "17").replace("160", "65")
    done = stepwell("tune", "-", "--target=npu:npu1", "--budget=1", "-o", tuning, input=ragged)
    assert done.stderr.count("f_extract_slice_0 runs on the CPU") == 1
    assert "of 1 hot kernel" in done.stdout


def test_a_function_with_nothing_to_check_is_refused(stepwell, tuning):
    done = stepwell("tune", "-", "-o", tuning, input="func.func @f() { return }", status=1)
    assert_error(done, "results", "'f' has none")
    assert not tuning.exists()


def test_the_simulator_passes_warnings_on(stepwell, matmul_program, tuning):
    tuning.write_text(spell(ENTRY))
    flags = "--target=cuda:sm_80", "--device=sim", f"--tuning={tuning}", *["--input=2x2xf32=1"] * 2
    assert "no entry for any kernel" in stepwell("run", matmul_program, *flags).stderr
