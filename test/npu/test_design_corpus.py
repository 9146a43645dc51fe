"""AMD's own programs, each as the corpus's README describes it."""

import numpy as np
import pytest


def count_up(count, dtype=np.int32):
    return np.arange(1, count + 1).astype(dtype)


@pytest.fixture
def read(corpus):
    def text(name, chip="npu1_1col"):
        return (corpus / "corpus/aie" / f"{name}.mlir").read_text().replace("NPUDEVICE", chip)

    return text


@pytest.fixture
def case(corpus):
    return lambda name: (corpus / f"cases/npu/objectfifo_matmul_{name}.mlir").read_text()


both_chips = pytest.mark.parametrize("chip", ["npu1_1col", "npu2_1col"])


@both_chips
@pytest.mark.parametrize(("name", "amount"), [("add_one_objFifo", 1), ("add_one_objFifo_elf", 41)])
def test_links_between_unequal_objects(run_design, read, chip, name, amount):
    results = run_design(read(name, chip), [count_up(64)], results=3).results
    assert np.array_equal(results[2], count_up(64) + amount)


@pytest.mark.parametrize("chip", ["npu1_4col", "npu2_4col"])
def test_many_buffers(run_design, read, random_ints, chip):
    inputs = [random_ints(64) for _ in range(16)]
    results = run_design(read("many_buffers", chip), inputs).results
    assert np.array_equal(results, np.repeat(inputs[::2], 2, axis=0))


@both_chips
def test_padding(run_design, read, chip):
    design = read("add_21_i8_using_dma_op_with_padding", chip)
    result = run_design(design, [count_up(64, np.int8)], results=3).results[2]
    expected = np.pad(count_up(32).reshape(4, 8), [(0, 0), (4, 4)]) + 21
    assert np.array_equal(result.reshape(4, 16), expected)


@both_chips
@pytest.mark.parametrize(
    ("name", "count", "shift"),
    [("dma_configure_task_token", 1024, 0), ("bd_iteration_dma_task", 4096, 2048)],
)
def test_tasks(run_design, read, chip, name, count, shift):
    result = run_design(read(name, chip), [count_up(count)], results=2).results[1]
    assert np.array_equal(result, np.roll(count_up(count), shift))


@both_chips
def test_queue_overflow(run_design, refusal, read, chip):
    design = read("dma_queue_overflow_memcpy_nd", chip)
    outcome = run_design(design, [np.arange(65536, dtype=np.int32)], results=2)
    assert np.array_equal(outcome.results[1][: 14 * 2048], np.tile(np.arange(2048), 14))
    assert "pushes wait for room" in outcome.stderr
    assert "this task is dropped" in refusal(design, "--full-queue=drop")


@pytest.mark.parametrize("name", ["first_a", "first_b"])
def test_head_of_line(run_design, read, name):
    inputs = [count_up(9), count_up(4) * 100]
    design = read("deadlock_model_head_of_line")
    assert run_design(design, inputs, f"--function={name}", results=3).results[2] == [1045]


def test_head_of_line_hangs_with_a_tenth_word(refusal, read):
    design = (
        read("deadlock_model_head_of_line").replace("9xi32", "10xi32").replace("1, 9]", "1, 10]")
    )
    message = refusal(design, "--function=first_a")
    assert "deadlock" in message
    assert "has sent 9 of 10 words" in message


@pytest.mark.parametrize("copies", [1, 8, 16])
def test_a_loop_in_the_sequence(run_design, read, copies):
    inputs = [count_up(256), np.zeros(4096, np.int32), np.int64(copies)]
    result = run_design(read("dynamic_pingpong_passthrough"), inputs).results[1].reshape(16, 256)
    assert (result[:copies] == count_up(256)).all()
    assert not result[copies:].any()


def test_transpose(run_design, read, random_ints):
    x = random_ints(4096)
    result = run_design(read("basic_dma_transpose"), [x], results=3).results[2]
    assert np.array_equal(result.reshape(64, 64), x.reshape(64, 64).T)


def test_vector_and_scalar(run_design, read, random_ints):
    x = random_ints(1024)
    result = run_design(read("basic_vector_scalar_add"), [x], results=2).results[1]
    assert np.array_equal(result, x + 1)


def test_two_vectors(run_design, read, random_ints):
    x, y = random_ints(256), random_ints(256)
    result = run_design(read("basic_vector_vector_add"), [x, y], results=3).results[2]
    assert np.array_equal(result, x + y)


def test_a_routed_matmul(run_design, read, random_ints):
    a, b = random_ints((8, 16)), random_ints((16, 32))
    result = run_design(read("matmul_8x32x16_routed"), [a, b], results=3).results[2]
    assert np.array_equal(result, a @ b)


@pytest.mark.parametrize("flags", [[], ["--schedule-seed=1"]])
def test_the_fixed_matmul_is_exact(run_design, case, random_ints, flags):
    a, b = random_ints((128, 256)), random_ints((256, 128))
    outcome = run_design(case("fixed"), [a, b], *flags, results=3)
    assert np.array_equal(outcome.results[2], a @ b)
    assert (outcome.stats["cores_used"], outcome.stats["macs"]) == (4, 128 * 128 * 256)


def test_the_posted_matmul_is_refused_at_the_repeated_link(refusal, case):
    message = refusal(case("as_posted"))
    assert "design.mlir:14:1: 'aie.objectfifo.link': @obj1 is already in the link at" in message


def test_the_posted_matmul_is_wrong_by_the_rules_of_its_day(run_design, case):
    lines = case("as_posted").splitlines()
    once = [b for a, b in zip(["", *lines], lines, strict=False) if a != b or ".link" not in b]
    a = np.fromfunction(lambda i, k: (7 * i + 3 * k) % 11, (128, 256), dtype=np.int32)
    b = np.fromfunction(lambda k, j: (5 * k + 2 * j) % 13, (256, 128), dtype=np.int32)
    c = run_design("\n".join(once), [a, b], results=3).results[2]
    assert (c[0, :4].tolist(), c[127, 127], c.sum()) == ([8031, 7823, 7680, 7459], 7785, 125836336)


def test_every_program_is_printed_in_a_form_that_reads_back(command, corpus):
    opt = command("stepwell-opt")
    paths = sorted((corpus / "corpus/aie").glob("*.mlir"))
    assert len(paths) == 13
    for path in paths:
        text = path.read_text().replace("memref.assume_alignment", "// ")
        once = opt("-", input=text).stdout
        assert opt("-", input=once).stdout == once
