"""Deadlocks, and the other faults that show only as a design runs."""

import numpy as np
import pytest

from npu.designs import (
    CORE_FIFOS,
    INCREMENT,
    THROUGH_MEMORY,
    acquire,
    add,
    adder,
    core,
    device,
    fifo,
    line_of,
    move,
    release,
    round_trip,
    sequence,
    wait,
)

OBJECTS = acquire("in", "Consume"), acquire("out", "Produce")


def assert_lines(message, *lines):
    """Each of the message's lines has the texts that are given for it."""
    assert len(message.splitlines()) == len(lines), message
    for line, texts in zip(message.splitlines(), lines, strict=True):
        assert all(text in line for text in texts), message


def test_too_little_input_is_traced_to_the_host(refusal):
    design = device(INCREMENT, round_trip(40, 64))
    fifos = {name: line_of(design, f"aie.objectfifo @{name}") for name in ("in", "out")}
    assert_lines(
        refusal(design),
        [line_of(design, "dma_wait"), "deadlock: the sequence waits for a token", "@out"],
        ["shim tile (0, 0) for @out", fifos["out"], "has received 32 of 64 words"],
        ["core tile (0, 2) for @out", "waits for a full object of @out"],
        [line_of(design, "acquire @in"), "waits for a full object of @in", fifos["in"]],
        ["core tile (0, 2) for @in", "has received 8 of 16 words"],
        ["shim tile (0, 0) for @in", "has no task left"],
    )


def test_two_cores_that_wait_for_each_other(refusal):
    fifos = fifo("there", "c0_0", "c0_1"), fifo("back", "c0_1", "c0_0")
    first = core("c0_0", acquire("back", "Consume"), *OBJECTS, release("there", "Produce", 0))
    design = device(CORE_FIFOS, *fifos, first, adder("c0_1", "there", "back"), round_trip())
    assert_lines(
        refusal(design),
        ["deadlock"],
        ["@out"],
        ["@out"],
        ["core tile (0, 2)", "a full object of @back", line_of(design, "objectfifo @back")],
        ["core tile (0, 3)", "a full object of @there", "(see above)"],
    )


def test_a_lock_is_named_with_its_line(refusal):
    gate = '%gate = aie.lock(%c0_0) {sym_name = "gate", init = 1 : i32}'
    program = core("c0_0", "aie.use_lock(%gate, AcquireGreaterEqual, 2)", *OBJECTS)
    design = device(gate, CORE_FIFOS, program, round_trip())
    last = refusal(design).splitlines()[-1]
    assert f"the lock @gate ({line_of(design, '%gate =')}" in last
    assert "it needs 2 and has 1, and nothing releases that" in last


def test_a_core_that_ends_too_soon(refusal):
    message = refusal(device(CORE_FIFOS, adder("c0_0", "in", "out", times=3), round_trip()))
    assert "has received 48 of 64 words" in message
    assert "core tile (0, 2) has ended" in message


def test_the_slowest_consumer_stalls_a_broadcast(refusal):
    fifos = fifo("in", "s0", "c0_0 c0_1"), fifo("out", "c0_0", "s0")
    message = refusal(device(*fifos, adder("c0_0", "in", "out"), round_trip()))
    assert "has sent 40 of 64 words" in message
    assert "core tile (0, 3) for @in" in message.splitlines()[-1]


@pytest.mark.parametrize(("words", "status"), [(40, 0), (41, 1)])
@pytest.mark.parametrize("flags", [[], ["--timing-only"], ["--schedule-seed=3"]])
def test_a_stream_holds_eight_words(run_design, words, status, flags):
    host = sequence(move("x", "in", 0, [words], token=True), wait("in"))
    stderr = run_design(device(fifo("in", "s0", "m0"), host), [], *flags, status=status).stderr
    assert ("deadlock" in stderr) == (status == 1)


def test_a_wait_for_a_token_that_is_not_issued(refusal):
    host = sequence(move("x", "in", 0, [16]), wait("in"))
    assert "only a task with issue_token gives one" in refusal(device(THROUGH_MEMORY, host))


def test_more_objects_than_the_depth(refusal):
    program = core("c0_0", acquire("in", "Consume", count=3))
    design = device(
        fifo("in", "s0", "c0_0", depth=[2, 2]), fifo("out", "c0_0", "s0"), program, round_trip()
    )
    assert "waits to hold 3 objects of @in, but its end has a depth of 2" in refusal(design)


@pytest.mark.parametrize(
    "spin", ["cf.br ^spin", "%x = memref.load %flag[] : memref<i32>\ncf.br ^spin"]
)
def test_a_core_that_spins_hides_no_deadlock(refusal, spin):
    flag = "%flag = aie.buffer(%c0_1) : memref<i32>"
    program = f"aie.core(%c0_1) {{\ncf.br ^spin\n^spin:\n{spin}\n}}"
    message = refusal(device(flag, program, INCREMENT, round_trip(16, 64)), "--step_limit=100000")
    assert "deadlock" in message or "limit of 100000 steps" in message


def test_a_busy_array_hides_no_deadlock(refusal):
    fifos = fifo("round", "c0_1", "c0_2"), INCREMENT
    ends = [("c0_1", "Produce"), ("c0_2", "Consume")]
    cores = [core(tile, acquire("round", port), release("round", port)) for tile, port in ends]
    message = refusal(device(*fifos, *cores, round_trip(16, 64)), "--step_limit=100000")
    assert "has long moved nothing to or from the host" in message
    assert "has received 16 of 64 words" in message


@pytest.mark.parametrize(
    ("sizes", "strides", "offset", "element"),
    [([64], [1], 1, 64), ([2, 1, 4, 4], [40, 0, 8, 1], 0, 67)],
)
def test_a_transfer_outside_its_buffer(refusal, sizes, strides, offset, element):
    design = device(THROUGH_MEMORY, sequence(move("x", "in", 0, sizes, strides, offset)))
    message = refusal(design)
    assert line_of(design, "memcpy") in message
    assert f"reaches element {element}, which is out of bounds for 64 elements" in message


def test_a_layout_outside_its_object(refusal):
    design = device(fifo("f", "c0_0", "m0", to=[(4, 1), (4, 5)]), sequence())
    assert "reaches element 18, which is out of bounds for 16 elements" in refusal(design)


def test_a_descriptor_reused_in_flight(refusal):
    # The ids belong to the tile, not to the channel.
    design = device(INCREMENT, sequence(move("y", "out", 3), move("x", "in", 3), wait("out")))
    message = refusal(design)
    assert message.startswith(f"error: {line_of(design, 'metadata = @in')}")
    assert "descriptor 3 of shim tile (0, 0) is reused while in flight" in message
    assert line_of(design, "metadata = @out") in message


def test_freeing_a_task_does_not_wait(refusal):
    def task(name, offset):
        chain = f"aie.dma_bd(%y : memref<64xi32>, {offset}, 16) aie.end"
        start = f"aiex.dma_start_task(%{name})"
        return f"%{name} = aiex.dma_configure_task_for @out {{ {chain} }}\n{start}"

    host = sequence(task("first", 0), "aiex.dma_free_task(%first)", task("second", 16))
    assert "is reused while in flight" in refusal(device(INCREMENT, host))


def queued(tasks):
    pushes = [move("y", "out", i, [8], offset=8 * i) for i in range(tasks)]
    return device(INCREMENT, sequence(*pushes, move("x", "in", 9), *[wait("out")] * tasks))


def test_four_tasks_wait_behind_the_running_one(run_design, random_ints):
    x = random_ints(64)
    assert np.array_equal(run_design(queued(5), [x], results=2).results[1][:40], x[:40] + 1)


def test_a_task_is_dropped_from_a_full_queue(refusal):
    message = refusal(queued(6))
    assert message.startswith(f"error: {line_of(queued(6), 'id = 5')}")
    assert (
        "this task is dropped: the queue of S2MM 0 of shim tile (0, 0) for @out is full" in message
    )
    assert "waits for room in the queue" in refusal(queued(6), "--full-queue=wait")


@pytest.mark.parametrize(
    ("name", "port", "verb"), [("in", "Consume", "reads"), ("out", "Produce", "writes")]
)
def test_an_object_that_is_not_held(refusal, name, port, verb):
    design = device(
        CORE_FIFOS, core("c0_0", *OBJECTS, release(name, port), add("in", "out")), round_trip()
    )
    message = refusal(design)
    assert line_of(design, "memref.load" if verb == "reads" else "memref.store") in message
    assert f"core tile (0, 2) {verb} an object of @{name} that is not held" in message


def test_an_object_that_was_not_acquired(refusal):
    program = core("c0_0", acquire("in", "Consume").replace("[0]", "[1]"))
    assert "object 1, which is not held" in refusal(device(CORE_FIFOS, program, round_trip()))


def test_a_release_of_more_than_is_held(refusal):
    program = core("c0_0", *OBJECTS, release("in", "Consume", 2))
    message = refusal(device(CORE_FIFOS, program, round_trip()))
    assert "releases 2 of the objects of @in, but holds 1" in message


def test_an_end_that_the_core_does_not_have(refusal):
    message = refusal(device(CORE_FIFOS, core("c0_1", *OBJECTS), round_trip()))
    assert "core tile (0, 3) is not a consumer of @in" in message


def test_memory_that_nothing_has_written(refusal):
    program = core("c0_0", *OBJECTS, release("in", "Consume"), release("out", "Produce"))
    message = refusal(device(CORE_FIFOS, program, round_trip()))
    assert "argument 1 receives an undefined value, at index [0]" in message


def test_a_lock_that_overflows(refusal):
    parts = "%lock = aie.lock(%c0_1)", core("c0_1", "aie.use_lock(%lock, Release, 1)")
    assert "the value 64, but a lock holds" in refusal(device(*parts, INCREMENT, round_trip()))


def test_a_sequence_that_does_not_wait_for_its_results(run_design):
    host = sequence(move("x", "in", 0), move("y", "out", 1))
    outcome = run_design(device(INCREMENT, host), [], results=2)
    assert "the sequence ends before its results are in" in outcome.stderr
    assert not outcome.results[1].any()


def test_seeds_expose_a_race_and_repeat_themselves(run_design):
    # Nothing orders the second write against the core's read.
    amount = '%given = aie.buffer(%c0_0) {sym_name = "given"} : memref<16xi32> = dense<1>'
    done = release("in", "Consume"), release("out", "Produce")
    program = core("c0_0", *OBJECTS, add("given", "out", 0), *done)
    transfers = move("y", "out", 1, [16]), move("x", "in", 0, [16])
    host = sequence(*transfers, "aiex.npu.rtp_write(@given, 0, 2)", wait("out"))
    design = device(amount, CORE_FIFOS, program, host)

    def run(seed):
        outcome = run_design(design, [], f"--schedule-seed={seed}", results=2)
        return outcome.results[1][0], outcome.stats["cycles"]

    runs = [run(seed) for seed in range(24)]
    assert {value for value, _ in runs} == {1, 2}
    assert run(5) == runs[5]


def test_a_core_cannot_free_an_object(refusal):
    program = core("c0_0", *OBJECTS, "memref.dealloc %in : memref<16xi32>")
    assert "cannot be freed" in refusal(device(CORE_FIFOS, program, round_trip()))
