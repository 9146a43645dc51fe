"""What FIFOs and links do with values, under any timing."""

import numpy as np
import pytest

from npu.designs import (
    INCREMENT,
    THROUGH_MEMORY,
    acquire,
    add,
    adder,
    array_matmul,
    core,
    device,
    fifo,
    gather,
    link,
    loop,
    move,
    release,
    round_trip,
    sequence,
    tiled,
    wait,
)


@pytest.fixture(params=[[], ["--schedule-seed=1"], ["--schedule-seed=2"]], ids=["plain", "1", "2"])
def result_of(request, run_design):
    def run(design, *inputs):
        return run_design(design, inputs, *request.param, results=len(inputs) + 1).results[-1]

    return run


def test_a_core_between_two_fifos(result_of, random_ints):
    x = random_ints(64)
    assert np.array_equal(result_of(device(INCREMENT, round_trip()), x), x + 1)


def test_neighbours_share_memory_and_take_no_channel(result_of, random_ints):
    # Three outputs would be more channels than the first core has.
    spare = [fifo(f"spare{i}", "c0_0", "m0") for i in range(2)]
    fifos = fifo("in", "s0", "c0_0"), fifo("on", "c0_0", "c0_1"), fifo("out", "c0_1", "s0")
    cores = adder("c0_0", "in", "on", 1), adder("c0_1", "on", "out", 10)
    x = random_ints(64)
    assert np.array_equal(result_of(device(*spare, *fifos, *cores, round_trip()), x), x + 11)


def test_acquires_add_up_to_a_sliding_window(result_of, random_ints):
    total = loop(
        "i",
        16,
        "%a = memref.load %in[%i] : memref<16xi32>",
        "%b = memref.load %in1[%i] : memref<16xi32>",
        "%sum = arith.addi %a, %b : i32",
        "memref.store %sum, %out[%i] : memref<16xi32>",
    )
    window = acquire("in", "Consume", count=2), acquire("out", "Produce"), total
    program = core("c0_0", *window, release("in", "Consume"), release("out", "Produce"))
    design = device(
        fifo("in", "s0", "c0_0"), fifo("out", "c0_0", "s0"), program, round_trip(96, 80)
    )
    x = random_ints(96)
    assert np.array_equal(result_of(design, x), x[:-16] + x[16:])


def test_a_producer_sees_old_contents(result_of, random_ints):
    zeros = "dense<0> : memref<16xi32>"
    increment = acquire("own", "Consume"), release("own", "Consume")
    fifos = fifo("own", "c0_0", "c0_0", depth=1) + f" = [{zeros}]", fifo("out", "c0_0", "s0")
    again = (
        "%again = aie.objectfifo.acquire @own(Produce, 1) : memref<16xi32>",
        acquire("out", "Produce"),
        add("again", "again"),
        add("again", "out", 0).replace("%i", "%j"),
        release("own", "Produce"),
        release("out", "Produce"),
    )
    host = sequence(move("x", "out", 0), wait("out"), shapes=["64xi32"])
    result = result_of(device(*fifos, core("c0_0", *increment, *again), host))
    assert np.array_equal(result, np.repeat([1, 2, 3, 4], 16))


@pytest.mark.parametrize("offsets", [(0, 16), (16, 0)])
def test_distribute_and_join(result_of, random_ints, offsets):
    parts = [fifo("in", "s0", "m0", "32xi32"), fifo("out", "m0", "s0", "32xi32")]
    for i in range(2):
        parts += [fifo(f"to{i}", "m0", f"c0_{i}"), fifo(f"from{i}", f"c0_{i}", "m0")]
        parts.append(adder(f"c0_{i}", f"to{i}", f"from{i}", 10**i))
    links = link("in", "to0 to1", offsets), link("from0 from1", "out", (0, 16))
    x = random_ints(64)
    expected = x.reshape(2, 2, 16)[:, [offset // 16 for offset in offsets]] + np.int32([[1], [10]])
    assert np.array_equal(result_of(device(*parts, *links, round_trip()), x), expected.ravel())


def test_a_broadcast_reaches_every_consumer(result_of, random_ints):
    parts = [fifo("in", "s0", "c0_0 c0_1 c0_2"), fifo("out", "m0", "s0", "48xi32")]
    for i in range(3):
        parts += [fifo(f"from{i}", f"c0_{i}", "m0"), adder(f"c0_{i}", "in", f"from{i}", i)]
    design = device(*parts, link("from0 from1 from2", "out", (0, 16, 32)), round_trip(64, 192))
    x = random_ints(64)
    expected = x.reshape(4, 1, 16) + np.int32([[0], [1], [2]])
    assert np.array_equal(result_of(design, x), expected.ravel())


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_layouts_on_both_sides_of_a_memory_tile(result_of, random_ints, dtype):
    element = f"i{np.iinfo(dtype).bits}"
    into, to = [(2, 8), (8, 16), (8, 1)], tiled(8, 16, 2, 4)
    design = device(
        fifo("in", "s0", "m0", f"128x{element}", into=into),
        fifo("out", "m0", "s0", f"32x{element}", to=to),
        link("in", "out"),
        round_trip(128, element=element),
    )
    x, held = random_ints(128, dtype), np.zeros(128, dtype)
    held[gather(np.arange(128), into)] = x
    assert np.array_equal(result_of(design, x), gather(held, to))


def test_the_layout_of_a_join_applies_to_each_slice(result_of, random_ints):
    transpose = [(4, 1), (4, 4)]
    fifos = fifo("in", "s0", "m0"), fifo("more", "s0", "m0")
    joined = fifo("out", "m0", "s0", "32xi32", to=transpose), link("in more", "out", (0, 16))
    halves = [move("x", name, i, [16], offset=16 * i) for i, name in enumerate(["in", "more"])]
    host = sequence(*halves, move("y", "out", 2, [32]), wait("out"))
    x = random_ints(64)
    result = result_of(device(*fifos, *joined, host), x)[:32]
    assert np.array_equal(result, x[:32].reshape(2, 4, 4).transpose(0, 2, 1).ravel())


def test_a_repeat_count_sends_each_object_again(result_of, random_ints):
    again = fifo("out", "m0", "s0", attributes="repeat_count = 3 : i32")
    design = device(fifo("in", "s0", "m0"), again, link("in", "out"), round_trip(64, 192))
    x = random_ints(64)
    assert np.array_equal(result_of(design, x), np.repeat(x.reshape(4, 16), 3, axis=0).ravel())


def test_a_memory_tile_pads(result_of, random_ints):
    pads = (
        "<const_pad_before = 1, const_pad_after = 2>, <const_pad_before = 3, const_pad_after = 1>"
    )
    padding = f"padDimensions = #aie<bd_pad_layout_array[{pads}]>"
    padded = fifo("out", "m0", "s0", "56xi32", to=[(4, 4), (4, 1)], attributes=padding)
    design = device(fifo("in", "s0", "m0"), padded, link("in", "out"), round_trip(16, 56))
    x = random_ints(16)
    assert np.array_equal(result_of(design, x), np.pad(x.reshape(4, 4), [(1, 2), (3, 1)]).ravel())


def test_the_host_may_see_other_elements_than_the_fifo(result_of, random_ints):
    x = random_ints(256, np.int8)
    result = result_of(device(INCREMENT, round_trip(256, element="i8")), x)
    assert np.array_equal(result.view(np.int32), x.view(np.int32) + 1)


def test_the_outermost_dimension_of_the_host_repeats_or_iterates(result_of, random_ints):
    read, write = [(2, 0), (2, 1), (2, 32), (8, 2)], [(4, 16), (1, 0), (4, 1), (4, 4)]
    transfers = (
        move("x", "in", 0, *zip(*read, strict=True)),
        move("y", "out", 1, *zip(*write, strict=True)),
    )
    x, expected = random_ints(64), np.zeros(64, np.int32)
    expected[gather(np.arange(64), write)] = gather(x, read)
    assert np.array_equal(
        result_of(device(THROUGH_MEMORY, sequence(*transfers, wait("out"))), x), expected
    )


def test_unplaced_tiles_are_placed(result_of, random_ints):
    kinds = {"host": "ShimNOCTile", "memory": "MemTile", "first": "CoreTile", "second": "CoreTile"}
    tiles = [f"%{name} = aie.logical_tile<{kind}>(?, ?)" for name, kind in kinds.items()]
    fifos = fifo("in", "host", "memory"), fifo("down", "memory", "first"), link("in", "down")
    more = fifo("on", "first", "second"), fifo("out", "second", "host")
    cores = adder("first", "down", "on"), adder("second", "on", "out")
    x = random_ints(64)
    design = device(*tiles, *fifos, *more, *cores, round_trip(), columns=0)
    assert np.array_equal(result_of(design, x), x + 2)


@pytest.mark.parametrize(("chip", "tiles"), [("npu1", (4, 8, 8)), ("npu2", (8, 8, 8))])
def test_a_matmul_on_sixteen_cores(result_of, random_ints, chip, tiles):
    a, b = random_ints((384, 384), np.int8), random_ints((384, 384), np.int8)
    result = result_of(array_matmul(384, (32, 32, 32), tiles, chip=chip), a, b)
    assert np.array_equal(result, a.astype(np.int32) @ b.astype(np.int32))
