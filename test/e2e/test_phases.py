"""Stopping, resuming and repeating the compiler changes nothing in the answers."""

import pytest

from e2e.cases import module_source
from e2e.contraction import Contraction
from e2e.harness import check_calls
from e2e.test_programs import FILE

PHASES = ["input", "flow", "stream", "codegen", "hal"]
# Between them, these hold each kind of thing that a phase's text must carry over.
CASES = [
    Contraction("dynamic", "mk,kn->mn", [(1, 259, 131), (67, 131, 531)], dynamic="*").case(),
    Contraction(
        "weights", "mk,nk->mn", [(9, 35, 23)], "i8 i8 i32", constants={1: "resource"}
    ).case(),
    *(FILE.cases[name] for name in ("dense_layer", "mutable_total", "returns_constants")),
]

pytestmark = pytest.mark.xdist_group("phases")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("phases") / "program.mlir"
    path.write_text(module_source(CASES))
    return path


@pytest.fixture(scope="module")
def in_one_go(harness, source):
    return harness.compile(source, source.with_suffix(".swm"))


@pytest.fixture
def results(stepwell_run, tmp_path):
    """Checks every case in a module, and returns the bytes of their results."""
    return lambda module: [check_calls(stepwell_run, module, case, tmp_path) for case in CASES]


@pytest.mark.parametrize("phase", PHASES)
def test_resuming_gives_the_same_bytes(harness, source, in_one_go, results, tmp_path, phase):
    text = harness.compile(source, tmp_path / f"{phase}.mlir", f"--compile-to={phase}")
    module = harness.compile(text, tmp_path / "resumed.swm", f"--compile-from={phase}")
    assert results(module) == results(in_one_go)


def test_one_phase_at_a_time(harness, source, in_one_go, results, tmp_path):
    texts, resume = [source], []
    for phase in PHASES:
        output = tmp_path / f"{phase}.mlir"
        texts.append(harness.compile(texts[-1], output, *resume, f"--compile-to={phase}"))
        resume = [f"--compile-from={phase}"]
    assert len({text.read_text() for text in texts}) == len(texts), "a phase changed nothing"
    assert results(harness.compile(texts[-1], tmp_path / "m.swm", *resume)) == results(in_one_go)


def test_compiling_again_gives_the_same_module(harness, source, in_one_go, tmp_path):
    assert harness.compile(source, tmp_path / "again.swm").read_bytes() == in_one_go.read_bytes()


def test_running_again_gives_the_same_bytes(in_one_go, results):
    assert results(in_one_go) == results(in_one_go) == results(in_one_go)


def test_running_the_source_gives_the_same_bytes(stepwell, source, in_one_go, tmp_path):
    from_source = check_calls(stepwell, source, CASES[1], tmp_path)
    assert from_source == check_calls(stepwell, in_one_go, CASES[1], tmp_path)
