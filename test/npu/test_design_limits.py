"""Each limit of the chip is checked before a design runs, with the tile, the need and the limit."""

import pytest

from npu.designs import (
    INCREMENT,
    THROUGH_MEMORY,
    acquire,
    core,
    device,
    fifo,
    link,
    move,
    sequence,
    wait,
)

IDLE = sequence()
# Were limits checked only as the sequence runs, this deadlock would come first.
STUCK = wait("out")


def on_host(sizes, strides, offset=0, element="i32", id=0):
    shape = f"{1 << 22}x{element}"
    transfer = move("x", "in", id, sizes, strides, offset, shape)
    return [THROUGH_MEMORY, sequence(STUCK, transfer, shapes=[shape])]


def descriptor(tile, rest, direction="MM2S", channel=0, attributes=""):
    return [
        f"%data = aie.buffer(%{tile}) : memref<64xi32>",
        f"aie.mem(%{tile}) {{ aie.dma({direction}, {channel}) [{{",
        f"aie.dma_bd(%data : memref<64xi32>, {rest}) {{{attributes}}} }}] aie.end }}",
        IDLE,
    ]


PADDING = "0, 8, [<size = 4, stride = 1>], [<const_pad_before = {}, const_pad_after = 0>]"
TASK = "aiex.dma_configure_task_for @in {{ aie.dma_bd(%x : memref<64xi32>) aie.end }} {{{}}}"

CASES = {
    "core memory": (
        [fifo("in", "s0", "c0_0", "8192xi32"), core("c0_0"), IDLE],
        "core tile (0, 2) needs 66560 bytes of memory with its stack, but has 65536",
    ),
    "memory tile memory": (
        [fifo("in", "s0", "m0", "65536xi32", depth=3), IDLE],
        "memory tile (0, 1) needs 786432 bytes of memory, but has 524288",
    ),
    "shim memory": (
        ["aie.buffer(%s0) : memref<4xi32>", IDLE],
        "shim tile (0, 0) needs 16 bytes of memory, but has 0",
    ),
    "stack": (
        [core("c0_0", "%own = memref.alloca() : memref<300xi32>"), IDLE],
        "core tile (0, 2) needs 1200 bytes of stack, but its stack_size is 1024",
    ),
    "core channels": (
        [*(fifo(f"f{i}", "m0", "c0_0") for i in range(4)), IDLE],
        "core tile (0, 2) needs 4 input (S2MM) channels, but has 2",
    ),
    "shim channels": (
        [*(fifo(f"f{i}", "s0", "m0") for i in range(3)), IDLE],
        "shim tile (0, 0) needs 3 output (MM2S) channels, but has 2",
    ),
    "channel number": (
        descriptor("m0", "0, 4", channel=6),
        "memory tile (0, 1) needs MM2S channel 6, but has 6 channels",
    ),
    "core descriptors": (
        [fifo("in", "s0", "c0_0", depth=17), IDLE],
        "core tile (0, 2) needs 17 buffer descriptors, but has 16",
    ),
    "even descriptors": (
        [fifo("in", "s0", "m0", depth=25), IDLE],
        "memory tile (0, 1) needs 25 buffer descriptors for its even channels, but has 24",
    ),
    "a descriptor for each slice": (
        [
            fifo("in", "s0", "m0", "64xi32", depth=7),
            *(fifo(f"f{i}", "m0", f"c0_{i}") for i in range(4)),
            link("in", "f0 f1 f2 f3", range(0, 64, 16)),
            IDLE,
        ],
        "memory tile (0, 1) needs 56 buffer descriptors, but has 48",
    ),
    "odd id": (
        descriptor("m0", "0, 4", channel=1, attributes="bd_id = 3"),
        "needs buffer descriptor 3, but has the 24 from 24 to 47",
    ),
    "shim id": (
        on_host([4], [1], id=16),
        "needs buffer descriptor 16, but has the 16 from 0 to 15",
    ),
    "tasks": (
        [THROUGH_MEMORY, sequence(*[TASK.format("")] * 17)],
        "shim tile (0, 0) needs 17 buffer descriptors, but has 16",
    ),
    "repeats": (
        [
            THROUGH_MEMORY,
            sequence("%t = " + TASK.format("repeat_count = 256"), "aiex.dma_start_task(%t)"),
        ],
        "257 times, but the limit is 1 to 256",
    ),
    "locks": (
        [*["aie.lock(%c0_0)"] * 13, INCREMENT, IDLE],
        "core tile (0, 2) needs 17 locks, but has 16",
    ),
    "lock id": (["aie.lock(%m0, 64)", IDLE], "memory tile (0, 1) needs lock 64, but has 64 locks"),
    "lock value": (["aie.lock(%m0) {init = 64 : i32}", IDLE], "value 64, but a lock holds 0 to 63"),
    "core dimensions": (
        [fifo("f", "c0_0", "m0", to=[(2, 1), (2, 2), (2, 4), (2, 8)]), IDLE],
        "core tile (0, 2) for @f needs 4 dimensions, but the limit is 3",
    ),
    "memory tile dimensions": (
        [fifo("f", "s0", "m0", "32xi32", into=[(2, 1 << i) for i in range(5)]), IDLE],
        "memory tile (0, 1) for @f needs 5 dimensions, but the limit is 4",
    ),
    "core size": (
        [fifo("f", "c0_0", "m0", "512xi32", to=[(2, 1), (256, 2)]), IDLE],
        "needs in dimension 0 a size of 256, but the limit is 255",
    ),
    "shim size": (
        on_host([1024, 4], [8, 1]),
        "in dimension 1 a size of 1024, but the limit is 1023",
    ),
    "core stride": (
        descriptor("c0_0", "0, 4, [<2, 8193>, <2, 1>]"),
        "a stride, in words, of 8193, but the limit is 8192",
    ),
    "shim stride": (on_host([2, 4], [2**20 + 1, 1]), "of 1048577, but the limit is 1048576"),
    "zero stride": (on_host([2, 4], [0, 1]), "a stride of 0 in dimension 1"),
    "core length": (descriptor("c0_0", "0, 16384"), "of 16384, but the limit is 16383"),
    "iterations": (
        on_host([65, 1, 1, 4], [4, 0, 0, 1]),
        "iteration count of 65, but the limit is 64",
    ),
    "narrow run": (
        on_host([4, 2], [8, 1], element="i8"),
        "size of 2 elements of 8 bits, but a DMA",
    ),
    "narrow transpose": (on_host([4, 4], [1, 4], element="bf16"), "a DMA moves whole words"),
    "narrow offset": (on_host([4], [1], 2, "i8"), "an offset of 2 elements of 8 bits"),
    "padding on a core": (descriptor("c0_0", PADDING.format(4)), "core tile (0, 2) cannot pad"),
    "padding on input": (descriptor("m0", PADDING.format(4), "S2MM"), "only a memory tile's MM2S"),
    "much padding": (descriptor("m0", PADDING.format(64)), "padding of 64, but the limit is 63"),
    "switch ports": (
        [*(fifo(f"f{i}", f"c0_{i % 4}", "m0") for i in range(5)), IDLE],
        "core tile (0, 2) needs 5 switch ports to the south, but has 4",
    ),
    "switch port number": (
        ["aie.switchbox(%m0) { aie.connect<DMA : 0, East : 0> }", IDLE],
        "memory tile (0, 1) needs the switch port East : 0, but has 0",
    ),
    "shared port": (
        [*(f"aie.flow(%c0_{i}, DMA : 0, %m0, DMA : 0)" for i in range(2)), IDLE],
        "only packet flows can share a port",
    ),
    "tile": (["aie.tile(1, 2)", IDLE], "no tile (1, 2): npu1_1col has columns 0 to 0"),
    "far memory": (
        [
            "%far = aie.buffer(%c0_2) : memref<4xi32>",
            core("c0_0", "%x = memref.load %far[%zero] : memref<4xi32>"),
            IDLE,
        ],
        "core tile (0, 2) cannot reach a buffer of core tile (0, 4)",
    ),
    "many to many": (
        [*(fifo(name, "m0", "m0") for name in "abcd"), link("a b", "c d"), IDLE],
        "this is 2 to 2",
    ),
    "link apart": (
        [fifo("a", "s0", "c0_0"), fifo("b", "m0", "s0"), link("a", "b"), IDLE],
        "must meet on one tile",
    ),
    "cascade": (
        ["aie.cascade_flow(%c0_1, %c0_0)", IDLE],
        "'aie.cascade_flow' needs a cascade stream",
    ),
    "unknown op": (
        [sequence("aiex.npu.preempt {level = 1}")],
        "'aiex.npu.preempt' is not one that",
    ),
    "unknown register": (
        [sequence("aiex.npu.write32 {column = 0, row = 2, address = 0x32000, value = 2}")],
        "does not model this write to offset 0x32000 of core tile (0, 2)",
    ),
    "no sequence": ([INCREMENT], "has no 'aie.device' with a runtime sequence"),
}


@pytest.mark.parametrize("name", CASES)
def test_limit(refusal, name):
    parts, expected = CASES[name]
    assert expected in refusal(device(*parts, chip="npu1_1col"))


def test_a_flow_goes_round_a_full_link(run_design):
    # Five cores' flows into one memory tile cannot all come down its own column.
    fifos = [fifo(f"f{i}", f"c0_{i % 4}", "m0") for i in range(5)]
    assert run_design(device(*fifos, IDLE, chip="npu1_2col"), []).stats["cycles"] == 0


def test_a_core_does_not_reach_east(refusal, run_design):
    def design(user, owner):
        program = core(user, "aie.use_lock(%lock, Release, 1)", times=1)
        return device(f"%lock = aie.lock(%{owner})", program, IDLE, columns=2)

    assert "cannot reach a lock of core tile (1, 2)" in refusal(design("c0_0", "c1_0"))
    assert run_design(design("c1_0", "c0_0"), []).stats["host_bytes"] == 0


def test_another_chip_is_refused(refusal):
    assert "'xcvc1902' is not a Ryzen AI NPU" in refusal(device(IDLE, chip="xcvc1902"))


@pytest.mark.parametrize(
    ("depth", "held", "objects"), [(5, 1, 2), (2, 3, 4), (1, 1, 1), ([2, 3], 1, 3)]
)
def test_a_core_has_one_object_more_than_it_holds(refusal, depth, held, objects):
    program = core("c0_0", acquire("in", "Consume", "16380xi32", held))
    design = device(fifo("in", "s0", "c0_0", "16380xi32", depth), program, IDLE)
    assert f"needs {objects * 65520 + 1024} bytes" in refusal(design)
