"""What kernels on matrix cores cost: by the simulator's counters, and by the vendors' tools."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from e2e.attention import Attention
from e2e.contraction import Contraction, small_integers
from e2e.harness import check_calls
from e2e.test_attention import MASKED, USUAL, causal
from gpu.compute_code import AMD, NVIDIA, assemble, count_spills, disassemble, read_ptx
from harness.matmul import Matmul

SCHEDULE = re.compile(r"#sw\.gpu_mma<.*?>")
ORDERS = ["mk,kn->mn", "mk,nk->mn", "km,kn->mn"]

every_chip = pytest.mark.parametrize("target", AMD + NVIDIA)


def mostly_long(values, quick):
    return [x if x in quick else pytest.param(x, marks=pytest.mark.long) for x in values]


def halves(size, order=ORDERS[0], result="f32"):
    return Contraction("f", order, [size], f"f16 f16 {result}", data=small_integers).case()


@pytest.fixture
def flow_of(stepwell):
    def flow_of(program, target):
        flags = [f"--target={target}", "--compile-to=flow", "-o", "-"]
        return stepwell("compile", "-", *flags, input=program).stdout

    return flow_of


@pytest.fixture
def count(stepwell, tmp_path):
    """Checks a case on the simulator, and gives the counters. `flow` may stand for its program."""

    def count(case, target, flow=None):
        Path("program.mlir").write_text(flow or case.source())
        flags = ["--device=sim", f"--target={target}", "--stats=stats.json"]
        check_calls(lambda *words: stepwell(*words, *flags), "program.mlir", case, tmp_path, (1,))
        return json.loads(Path("stats.json").read_text())

    return count


@every_chip
@pytest.mark.parametrize("order", mostly_long(ORDERS, ORDERS[:1]))
@pytest.mark.parametrize(
    "side", mostly_long([256, 512, 1000, 1024, 2048, 3001, 4096, 8192], [4096])
)
def test_default_matmuls_have_no_bank_conflict(flow_of, count, target, side, order):
    """A workgroup does the same at any size, so a few of them stand for all."""
    schedule = SCHEDULE.search(flow_of(halves((side,) * 3, order).source(), target))[0]
    small = halves((256 + side % 64,) * 3, order)
    flow, replaced = SCHEDULE.subn(schedule, flow_of(small.source(), target))
    counters = count(small, target, flow)
    assert replaced == 1
    assert counters["matrix_instructions"] > 0
    assert counters["bank_conflicts"] == 0


@every_chip
@pytest.mark.parametrize(
    "side", mostly_long([256, 512, 1000, 1024, 2048, 3001, 4096, 8192], [4096])
)
def test_default_matmuls_spill_nothing(stepwell, target, side):
    for order, result in zip(ORDERS, ["f32", "f16", "f32"], strict=True):
        program = halves((side,) * 3, order, result).source()
        stepwell("compile", "-", f"--target={target}", "-o", "m.swm", input=program)
        assert count_spills(target, "m.swm") == 0


@every_chip
def test_attention_is_on_matrix_cores_without_conflicts_or_spills(stepwell, count, target):
    case = Attention("f", USUAL, [(1, 128, 256, 128, 128)], element="f16").case()
    counters = count(case, target)
    assert counters["matrix_instructions"] > 0
    assert counters["bank_conflicts"] == 0
    stepwell("compile", "program.mlir", f"--target={target}", "-o", "m.swm")
    assert count_spills(target, "m.swm") == 0


@pytest.mark.parametrize("target", ["amdgpu:gfx942", "cuda:sm_90"])
def test_a_causal_mask_skips_the_keys_past_the_diagonal(count, target):
    shape = [(1, 64, 512, 512, 64)]
    whole = count(Attention("f", USUAL, shape, element="f16").case(), target)
    half = count(Attention("f", MASKED, shape, element="f16", mask=causal).case(), target)
    # The squares of 128 on the diagonal and below it.
    assert half["matrix_instructions"] * 16 == whole["matrix_instructions"] * 10


@every_chip
def test_results_are_stored_in_whole_sectors(count, target):
    """If each row of a store has 32 bytes, a line of 128 takes 4 of them."""
    counters = [count(halves((64, 64, k), ORDERS[1], "f16"), target) for k in (64, 128)]
    stores = 2 * counters[0]["global_transactions"] - counters[1]["global_transactions"]
    assert 0 < stores <= 64 * 64 * 2 // 32


def test_the_reference_matmul_costs_no_more_than_irees(count):
    """The figures are those that simulator/test_amdgpu.py finds for the log's kernel."""
    counters = count(halves((256, 256, 256)), "amdgpu:gfx942")
    assert counters["matrix_instructions"] == (256 // 16) ** 3
    assert counters["bank_conflicts"] == 0
    assert counters["global_bytes"] <= 1_310_720
    assert counters["barriers"] <= 64


def test_a_thin_matmul_is_split_along_k(flow_of):
    assert "splits = 4" in flow_of(Matmul(16, 4096, 4096, "f16").program(), "amdgpu:gfx942")


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("cuda:sm_80", ["cp.async.cg", "ldmatrix", ".trans", "mma.sync"]),
        ("cuda:sm_90", ["sm_90a", "cp.async.bulk.tensor", "mbarrier.try_wait", "wgmma.mma_async"]),
    ],
)
def test_nvidias_operands_are_copied_asynchronously(stepwell, target, words):
    program = Matmul(1024, 1024, 1024, "f16").program()
    stepwell("compile", "-", f"--target={target}", "-o", "m.swm", input=program)
    assert [word for word in words if word not in read_ptx("m.swm")] == []


def test_amds_loads_stay_in_flight_through_a_step(stepwell):
    program = Matmul(4096, 4096, 4096, "f16").program()
    stepwell("compile", "-", "--target=amdgpu:gfx942", "-o", "m.swm", input=program)
    after = disassemble("m.swm").rpartition("buffer_load")[2]
    assert after.partition("vmcnt")[0].count("v_mfma") == 32


def test_tf32_is_only_used_when_asked_for(flow_of, count):
    case = Contraction("f", ORDERS[1], [(64, 64, 64)], data=small_integers).case()
    assert "tf32" not in flow_of(case.source(), "cuda:sm_80")
    for chip in ("sm_80", "sm_90"):
        assert count(case, f"cuda:{chip}+tf32")["matrix_instructions"] > 0


@pytest.mark.parametrize("side", [16, 32])
def test_an_edited_schedule_runs(flow_of, count, side):
    """With the other shape of MFMA, which no default takes."""
    case = halves((128, 128, 128))
    name = f"cdna3_mfma_f32_{side}x{side}x{256 // side}_f16"
    flow = re.sub(r'instruction = "\w+"', f'instruction = "{name}"', flow_of(case.source(), AMD[1]))
    assert count(case, AMD[1], flow)["matrix_instructions"] == 128**3 // (256 * side)


@pytest.mark.parametrize(
    "edit",
    ["depth = 8", "depth = 512", "stages = 0", "splits = 9", "band = 0", "asynchronous = true"],
)
def test_a_schedule_that_does_not_fit_is_refused(stepwell, flow_of, edit):
    flow = flow_of(halves((256, 256, 256)).source(), AMD[1])
    flow = re.sub(rf"{edit.split()[0]} = \w+", edit, flow)
    done = stepwell("compile", "-", "--compile-from=flow", "-o", "m.swm", input=flow, status=1)
    assert "no schedule that fits" in done.stderr


def test_sums_that_hoppers_registers_cannot_hold_are_refused(stepwell, flow_of):
    flow = flow_of(halves((4096, 4096, 4096)).source(), "cuda:sm_90")
    flow = re.sub(r"stages = \d+", "stages = 2", flow)
    words = ["compile", "-", "--compile-from=flow", "-o", "m.swm"]
    stepwell(*words, input=flow)
    taller = flow.replace(
        "subgroups = [2, 1], tile = [128, 256]", "subgroups = [4, 1], tile = [256, 256]"
    )
    assert "no schedule that fits" in stepwell(*words, input=taller, status=1).stderr


@every_chip
def test_a_dispatch_keeps_its_own_schedule_where_it_can(stepwell, corpus, target):
    source = corpus / "cases" / "dispatch" / "matmul_f16_mfma.mlir"
    done = stepwell("compile", source, f"--target={target}", "--compile-to=flow", "-o", "-")
    if target in AMD[:3]:
        assert done.stderr == ""
        assert '16x16x16_f16", subgroups = [2, 2], tile = [64, 64], depth = 128' in done.stdout
    else:
        assert re.search(f"MFMA_F32_16x16x16_F16 .* not available on {target}", done.stderr)

    a, b, _ = small_integers(np.random.default_rng(0), [(256, 256)] * 3, ["f16"] * 3)
    np.save("a.npy", a)
    np.save("b.npy", b)
    flags = ["--device=sim", f"--target={target}", "--input=@a.npy", "--input=@b.npy"]
    stepwell("run", source, *flags, "--output=@c.npy")
    np.testing.assert_array_equal(np.load("c.npy"), a.astype(np.float32) @ b.astype(np.float32))


@pytest.mark.parametrize(
    "target", [AMD[1], NVIDIA[-1], *mostly_long(AMD[2:] + AMD[:1] + NVIDIA[:-1], [])]
)
@pytest.mark.parametrize("part", mostly_long(range(14), [0]))
def test_the_corpus_becomes_real_code(stepwell, corpus, target, part):
    for path in sorted((corpus / "corpus" / "e2e").glob("*/*.mlir"))[part::14]:
        stepwell("compile", path, f"--target={target}", "-o", "m.swm")
        data = Path("m.swm").read_bytes()
        if b"amdhsa.kernels" in data:
            assert "s_endpgm" in disassemble("m.swm")
        elif b".version " in data:
            assert "Used" in assemble(read_ptx("m.swm"))
