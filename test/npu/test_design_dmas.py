"""The level below FIFOs, and each generation of its syntax."""

import numpy as np
import pytest

from npu.designs import (
    CORE_FIFOS,
    INCREMENT,
    THROUGH_MEMORY,
    acquire,
    core,
    device,
    loop,
    move,
    release,
    round_trip,
    sequence,
    wait,
)

ALLOCATIONS = """
aie.shim_dma_allocation @in(MM2S, 0, 0)
aie.shim_dma_allocation @out(%s0, S2MM, 0)"""
FLOWS = """
aie.flow(%s0, DMA : 0, %m0, DMA : 0)
aie.flow(%m0, "DMA" : 0, %s0, "DMA" : 0)"""
SWITCHES = """
aie.shim_mux(%s0) {
  aie.connect<DMA : 0, North : 3>
  aie.connect<North : 2, DMA : 0>
}
aie.switchbox(%s0) {
  aie.connect<South : 3, North : 1>
  aie.connect<North : 0, South : 2>
}
aie.switchbox(%m0) {
  aie.connect<South : 1, DMA : 0>
  aie.connect<DMA : 0, South : 0>
}"""


def relay(send="aie.dma_bd(%row : memref<16xi32>)", amount="1"):
    """A memory tile that sends on what it receives."""
    return f"""
%row = aie.buffer(%m0) : memref<16xi32>
%free = aie.lock(%m0) {{init = 1 : i32}}
%full = aie.lock(%m0, 5)
aie.memtile_dma(%m0) {{
  %one = arith.constant 1 : i32
  aie.dma(S2MM, 0) [{{
    aie.use_lock(%free, AcquireGreaterEqual, {amount})
    aie.dma_bd(%row : memref<16xi32>, 0, 16)
    aie.use_lock(%full, Release)
  }}]
  aie.dma_start("MM2S", 0, ^send, ^done)
^send:
  aie.use_lock(%full, "AcquireGreaterEqual", 1)
  {send}
  aie.use_lock(%free, Release, {amount})
  aie.next_bd ^send
^done:
  aie.end
}}"""


@pytest.fixture
def result_of(run_design, command):
    """Also runs the design as it is printed."""

    def run(design, x, *flags):
        printed = command("stepwell-opt")("-", input=design).stdout
        first, second = (
            run_design(d, [x], *flags, results=2).results[1] for d in (design, printed)
        )
        assert np.array_equal(first, second)
        return first

    return run


@pytest.mark.parametrize("routes", [FLOWS, SWITCHES], ids=["flows", "switches"])
@pytest.mark.parametrize(
    ("rest", "amount"),
    [
        (", 0, 16, [<size = 4, stride = 1>, <size = 4, stride = 4>])", "1"),
        (", 0, 16, [<4, 1>, <4, 4>])", "1"),
        (", dims = [<size = 4, stride = 1>, <size = 4, stride = 4>]) {len = 16 : i32}", "1"),
        (
            ") {len = 16 : i32, dimensions = #aie<bd_dim_layout_array["
            "<size = 4, stride = 1>, <size = 4, stride = 4>]>}",
            "1",
        ),
        (" offset = 0 len = 16 sizes = [4, 4] strides = [1, 4])", "%one"),
    ],
)
def test_each_spelling_of_a_descriptor(result_of, random_ints, routes, rest, amount):
    dma = relay(f"aie.dma_bd(%row : memref<16xi32>{rest}", amount)
    x = random_ints(64)
    result = result_of(device(ALLOCATIONS, routes, dma, round_trip()), x)
    assert np.array_equal(result, x.reshape(4, 4, 4).transpose(0, 2, 1).ravel())


@pytest.mark.parametrize(
    "rest",
    [
        "0, 20, [<16, 1>], [<const_pad_before = 3, const_pad_after = 1>])",
        "0, 20, [<16, 1>], [<zero_pad_before = 3, zero_pad_after = 1>])",
        "dims = [<16, 1>], pad_dims = [<3, 1>]) {len = 20 : i32}",
    ],
)
def test_each_spelling_of_padding(result_of, random_ints, rest):
    dma = relay(f"aie.dma_bd(%row : memref<16xi32>, {rest}")
    x = random_ints(64)
    result = result_of(device(ALLOCATIONS, FLOWS, dma, round_trip(64, 80)), x)
    assert np.array_equal(result, np.pad(x.reshape(4, 16), [(0, 0), (3, 1)]).ravel())


@pytest.mark.parametrize(
    ("transfer", "first"),
    [
        ("npu.dma_memcpy_nd(0, 0, %x[1, 1, 2, 4][1, 1, 4, 4][1, 1, 8])", 20),
        ("ipu.dma_memcpy_nd(0, 0, %x[0, 0, 2, 4][1, 1, 4, 4][0, 0, 8])", 20),
        ("npu.dma_memcpy_nd(0, 0, %x[1, 1, 2, 4][1, 1, 4, 4][1, 1, 8, 1])", 22),
        ("npu.dma_memcpy_nd(%x[0, 1, 0, 3][1, 1, 4, 4][0, 16, 8, 1])", 19),
    ],
)
def test_the_rule_for_offsets_follows_the_number_of_strides(result_of, transfer, first):
    host = f"""
func.func @sequence(%x: memref<8x8xi32>, %y: memref<16xi32>) {{
  aiex.{transfer} {{id = 0, metadata = @in}} : memref<8x8xi32>
  {move("y", "out", 1, [16], shape="16xi32")}
  aiex.npu.sync {{column = 0, row = 0, direction = 0, channel = 0, column_num = 1, row_num = 1}}
  return
}}"""
    result = result_of(device(THROUGH_MEMORY, host), np.arange(64, dtype=np.int32).reshape(8, 8))
    assert np.array_equal(result, np.add.outer(range(0, 32, 8), range(4)).ravel() + first)


def test_the_printer_writes_one_release(command):
    old = """
aie.device(npu1) {
  %shim = aie.tile(0, 0)
  %mem = aie.tile(0, 1)
  aie.objectfifo @a(%shim, {%mem fromStream [<2, 1>, <2, 2>]}, 2 : i32)
    : !aie.objectfifo<memref<4xi32>>
  aie.objectfifo @b(%mem, {%shim}, [2 : i32, 2 : i32]) : !aie.objectfifo<memref<4xi32>>
  aie.objectfifo.link [@a] -> [@b]()
  aiex.runtime_sequence(%x: memref<2x4xi32>) {
    aiex.npu.dma_memcpy_nd(0, 0, %x[1, 1, 1, 0][1, 1, 1, 4][0, 0, 0])
      {id = 0, metadata = @a} : memref<2x4xi32>
  }
} {sym_name = "main"}"""
    printed = command("stepwell-opt")("-", input=old).stdout
    for text in [
        "aie.device(npu1) @main {",
        "dimensionsFromStream [<size = 2, stride = 1>, <size = 2, stride = 2>]}, 2 : i32)",
        "aie.objectfifo.link [@a] -> [@b]([] [])",
        "aie.runtime_sequence(%arg0: memref<2x4xi32>) {",
        "(%arg0[0, 0, 0, 4][1, 1, 1, 4][0, 0, 0, 1]) {id = 0 : i64, metadata = @a}",
    ]:
        assert text in printed


@pytest.mark.parametrize("keeps_header", [False, True])
def test_packets_go_by_their_id(result_of, random_ints, keeps_header):
    routes = f"""
aie.flow(%s0, DMA : 0, %m0, DMA : 0)
aie.packet_flow(2) {{ aie.packet_source<%m0, DMA : 0> aie.packet_dest<%s0, DMA : 1> }}
aie.packet_flow(3) {{
  aie.packet_source<%m0, DMA : 0> aie.packet_dest<%s0, DMA : 0>
}} {{keep_pkt_header = {str(keeps_header).lower()}}}"""
    dma = relay("aie.dma_bd_packet(0, 3)\naie.dma_bd(%row : memref<16xi32>)")
    x = random_ints(64)
    design = device(ALLOCATIONS, routes, dma, round_trip(64, 68 if keeps_header else 64))
    packets = result_of(design, x).reshape(4, -1)
    assert np.array_equal(packets[:, -16:].ravel(), x)
    assert not keeps_header or (packets[:, 0] & 0x7FFFFFFF == 3 | 1 << 16).all()


def test_routed_packets_follow_the_rules_of_switches(result_of, random_ints):
    rules = """
  %way = aie.amsel<0> (0)
  aie.masterset(South : 0, %way)
  aie.packet_rules(DMA : 0) { aie.rule(30, 2, %way) }"""
    routes = SWITCHES.replace("aie.connect<DMA : 0, South : 0>", rules)
    send = "aie.dma_bd(%row : memref<16xi32>) {packet = #aie.packet_info<pkt_type = 0, pkt_id = 3>}"
    x = random_ints(64)
    assert np.array_equal(result_of(device(ALLOCATIONS, routes, relay(send), round_trip()), x), x)


def test_a_task_runs_a_chain_and_repeats_it(result_of, random_ints):
    task = """
%task = aiex.dma_configure_task_for @in {
  aie.dma_bd(%x : memref<64xi32>, 48, 16)
  aie.next_bd ^second
^second:
  aie.dma_bd(%x : memref<64xi32>, 0, 16, [<2, 16>, <1, 0>, <1, 0>, <16, 1>])
  aie.end
} {repeat_count = 1 : i32}
aiex.dma_start_task(%task)"""
    x = random_ints(64)
    result = result_of(device(THROUGH_MEMORY, sequence(task, move("y", "out", 9), wait("out"))), x)
    assert np.array_equal(result, x.reshape(4, 16)[[3, 0, 3, 1]].ravel())


@pytest.mark.parametrize(
    "write",
    [
        "aiex.npu.rtp_write(@amounts, 1, 7)",
        'aiex.npu.rtp_write(0, 2, 1, 7) {buffer_sym_name = "amounts"}',
        "%seven = arith.constant 7 : i32\naiex.npu.rtp_write(@amounts, 1, %seven) : i32",
        "aiex.npu.write32 {buffer = @amounts, address = 1 : ui32, value = 7 : ui32}",
        "aiex.npu.write32 {address = 0x202004 : ui32, value = 7 : ui32}",
        "aiex.npu.maskwrite32 {buffer = @amounts, address = 1, value = 0xF6, mask = 0xE}",
        "%data = memref.get_global @data : memref<2xi32>\n"
        "aiex.npu.blockwrite(%data) {buffer = @amounts, address = 0 : ui32} : memref<2xi32>",
    ],
)
@pytest.mark.parametrize(
    "signal",
    [
        "aiex.set_lock(%go, 1)",
        "aiex.npu.write32 {column = 0, row = 2, address = 0x1F090, value = 1}",
    ],
)
def test_the_sequence_writes_parameters_and_locks(result_of, random_ints, write, signal):
    declarations = """
memref.global "private" @data : memref<2xi32> = dense<[0, 7]>
%amounts = aie.buffer(%c0_0) {sym_name = "amounts", address = 8192} : memref<2xi32> = dense<1>
%go = aie.lock(%c0_0, 9)"""
    total = loop(
        "i",
        16,
        "%amount = memref.load %amounts[%i_step] : memref<2xi32>",
        "%x = memref.load %in[%i] : memref<16xi32>",
        "%y = arith.addi %x, %amount : i32",
        "memref.store %y, %out[%i] : memref<16xi32>",
    )
    start = "aie.use_lock(%go, Acquire, 1)", acquire("in", "Consume"), acquire("out", "Produce")
    program = core("c0_0", *start, total, release("in", "Consume"), release("out", "Produce"))
    host = sequence(move("x", "in", 0), move("y", "out", 1), write, signal, wait("out"))
    x = random_ints(64)
    assert np.array_equal(result_of(device(declarations, CORE_FIFOS, program, host), x), x + 7)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_cores_start_before_the_sequence_writes(result_of, random_ints, seed):
    declarations = """
%amounts = aie.buffer(%c0_0) {sym_name = "amounts"} : memref<512xi32>
%go = aie.lock(%c0_0, 9)"""
    clear = loop(
        "j",
        512,
        "%none = arith.constant 0 : i32",
        "memref.store %none, %amounts[%j] : memref<512xi32>",
    )
    total = loop(
        "i",
        16,
        "%amount = memref.load %amounts[%i_step] : memref<512xi32>",
        "%x = memref.load %in[%i] : memref<16xi32>",
        "%y = arith.addi %x, %amount : i32",
        "memref.store %y, %out[%i] : memref<16xi32>",
    )
    start = "aie.use_lock(%go, Acquire, 1)", acquire("in", "Consume"), acquire("out", "Produce")
    end = release("in", "Consume"), release("out", "Produce")
    program = core("c0_0", clear, loop("n", 4, *start, total, *end), times=1)
    write = "aiex.npu.rtp_write(@amounts, 1, 7)", "aiex.set_lock(%go, 1)"
    host = sequence(*write, move("x", "in", 0), move("y", "out", 1), wait("out"))
    x = random_ints(64)
    design = device(declarations, CORE_FIFOS, program, host)
    assert np.array_equal(result_of(design, x, f"--schedule-seed={seed}"), x + 7)


def test_raw_descriptors_of_a_shim(result_of, random_ints):
    host = sequence("""
aiex.npu.writebd {column = 0, row = 0, bd_id = 2, buffer_length = 64, d0_size = 8, d0_stride = 7}
aiex.npu.address_patch {addr = 0x1D044 : ui32, arg_idx = 0 : i32, arg_plus = 0 : i32}
aiex.npu.push_queue(0, 0, MM2S : 0) {bd_id = 2 : i32, issue_token = false, repeat_count = 0 : i32}
aiex.npu.writebd {column = 0, row = 0, bd_id = 3, buffer_length = 64, ddr_id = 1}
aiex.npu.write32 {column = 0, row = 0, address = 0x1D204 : ui32, value = 0x80000003 : ui32}
aiex.npu.dma_wait {symbol = @out}""")
    x = random_ints(64)
    assert np.array_equal(result_of(device(INCREMENT, host), x), x.reshape(8, 8).T.ravel() + 1)


def test_one_design_runs_another(result_of, random_ints):
    def call(source, target):
        run = f"aiex.run @sequence(%{source}, %{target}) : (memref<64xi32>, memref<64xi32>)"
        return f"aiex.configure @inner {{\n{run}\n}}"

    inner = device(INCREMENT, round_trip()).replace("(npu1)", "(npu1) @inner")
    design = inner + "\n" + device(sequence(call("x", "y"), call("y", "y")))
    x = random_ints(64)
    assert np.array_equal(result_of(design, x, "--function=main:sequence"), x + 2)
