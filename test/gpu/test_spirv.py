"""Every row's SPIR-V is valid, and uses nothing that the chip lacks."""

import re
import subprocess

import pytest

from cli.helpers import assert_error
from e2e.generator.program import draw_program
from harness import layers
from harness.matmul import Matmul

# From Vulkan's specification and the chips' own reports, and not from the compiler's table.
SUBGROUPS = {"GroupNonUniform", "GroupNonUniformShuffle"}
STORAGE = {"StorageBuffer8BitAccess", "StorageBuffer16BitAccess"}
DESKTOP = {"Int64", "Float64", "DotProduct", "DotProductInput4x8BitPacked"}
CAPABILITIES = {
    "baseline": {"Shader"},
    "valhall": {"Shader", *SUBGROUPS, *STORAGE},
    "rdna3": {"Shader", "SignedZeroInfNanPreserve", *SUBGROUPS, *STORAGE, *DESKTOP},
    "ampere": {"Shader", "SignedZeroInfNanPreserve", *SUBGROUPS, *STORAGE, *DESKTOP},
}
MOST_THREADS = {"baseline": 128, "valhall": 512, "rdna3": 1024, "ampere": 1024}
CORPUS_PARTS = 14

every_row = pytest.mark.parametrize("row", CAPABILITIES)


def tool(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def emit(stepwell):
    """Gives the disassembly of what has been validated. It is empty if there is no kernel."""

    def emit(program, row):
        flags = [f"--target=vulkan:{row}", "--emit=spirv", "-o", "all.spv"]
        done = stepwell("compile", "-", *flags, input=program, status=None)
        if done.returncode:
            assert_error(done, "has no kernel")
            return ""
        tool("spirv-val", "--target-env", "vulkan1.1", "all.spv")
        text = tool("spirv-dis", "all.spv")
        used = {name.removesuffix("KHR") for name in re.findall(r"OpCapability (\w+)", text)}
        assert used <= CAPABILITIES[row]
        assert max(map(int, re.findall(r"LocalSize (\d+) 1 1", text))) <= MOST_THREADS[row]
        return text

    return emit


@every_row
@pytest.mark.parametrize(
    "part", [0, *(pytest.param(part, marks=pytest.mark.long) for part in range(1, CORPUS_PARTS))]
)
def test_the_corpus(emit, corpus, row, part):
    paths = sorted((corpus / "corpus" / "e2e").glob("*/*.mlir"))[part::CORPUS_PARTS]
    assert any([emit(path.read_text(), row) for path in paths])  # noqa: C419


@every_row
def test_random_programs(emit, row):
    texts = (draw_program(number).text() for number in range(8))
    assert emit("\n".join(text for text in texts if "f64" not in text), row)


@every_row
def test_bytes_are_multiplied_four_at_once_where_the_chip_can(emit, row):
    text = emit(Matmul(256, 256, 256, "i8").program(), row)
    assert (text.count("OpSDot") >= 16) == ("DotProduct" in CAPABILITIES[row])


@every_row
def test_a_softmax_is_one_shader_with_subgroup_operations(emit, row):
    text = emit(layers.softmax(64, 4096).program(), row)
    assert text.count("OpEntryPoint") == 1
    assert ("OpGroupNonUniformShuffle" in text) == (row != "baseline")


@every_row
def test_attention_is_one_shader(emit, row):
    assert emit(layers.attention(2, 40, 70, 32).program(), row).count("OpEntryPoint") == 1


@pytest.mark.parametrize(
    "workload",
    [Matmul(256, 256, 256), layers.transpose((256, 256), (1, 0))],
    ids=lambda workload: workload.name,
)
@every_row
def test_shared_memory_is_used_where_it_is_faster_than_the_caches(emit, row, workload):
    assert ("OpControlBarrier" in emit(workload.program(), row)) == (row != "valhall")


@every_row
def test_loads_and_stores_are_wide(emit, row):
    text = emit(layers.add(64, 1024).program(), row)
    assert text.count("OpLoad %v4uint") == 2
    assert text.count("OpStore") == 1
