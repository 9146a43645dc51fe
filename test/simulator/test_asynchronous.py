"""Asynchronous copies, phased barriers and `wgmma`: their results, and each way to misuse them."""

import numpy as np
import pytest

from simulator.kernels import draw, launch, swizzle, wgmma_sums, words

COPY = """\
%some = arith.cmpi ult, %t, %c30 : index
sw.copy_async %x[{{t * 8}}] to %s[{{t * 4}}] if %some : !x, !s
sw.commit_copies
sw.commit_copies
sw.await_copies 1
gpu.barrier
%v = vector.load %s[{{124 - t * 4}}] : !s, vector<4xi32>
vector.store %v, %y[%t, %c0] : !y, vector<4xi32>"""


def copy(old="", new=""):
    arrays = {"x": draw(240, np.float16, 0), "y": np.ones((32, 4), np.int32)}
    assert old in COPY
    return launch(COPY.replace(old, new), arrays), arrays


def test_a_copy_gives_zeros_where_it_reads_nothing(simulate):
    program, arrays = copy()
    expected = np.pad(words(arrays["x"]), (0, 8)).reshape(32, 4)[::-1]
    np.testing.assert_array_equal(simulate(program, arrays).arrays["y"], expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("await_copies 1", "await_copies 2"),
        ("sw.commit_copies", ""),
        ("gpu.barrier", ""),
        ("sw.await_copies 1\ngpu.barrier", "gpu.barrier\nsw.await_copies 1"),
    ],
    ids=["too short a wait", "no commit", "no barrier", "barrier first"],
)
def test_a_copy_is_read_too_soon(report, old, new):
    error = report(*copy(old, new))
    assert "race on shared memory" in error
    assert "the asynchronous 'sw.copy_async' of thread" in error
    assert "<stdin>:3:" in error
    assert "<stdin>:8:" in error


def test_a_thread_needs_no_barrier_for_its_own_copy(simulate, report):
    tail = "sw.await_copies 1\ngpu.barrier\n%v = vector.load %s[{{124 - t * 4}}]"
    load = "%v = vector.load %s[{{t * 4}}]"
    simulate(*copy(tail, "sw.await_copies 0\n" + load))
    assert "of thread 0 writes element 0 and thread 0 reads it" in report(*copy(tail, load))


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("{{t * 8}}", "{{t * 4}}", ["misaligned", "byte 8 ", "thread 1 (lane 1"]),
        ("to %s[{{t * 4}}]", "to %s[{{t * 6}}]", ["misaligned", "byte 24 ", "thread 1 (lane 1"]),
        ("%c30", "%c31", ["out of bounds", "thread 30 (lane 30"]),
    ],
)
def test_a_copy_has_a_wrong_address(report, old, new, phrases):
    error = report(*copy(old, new))
    assert all(phrase in error for phrase in [*phrases, "<stdin>:3:"]), error


@pytest.mark.parametrize("blocks", [1, 2, 4])
@pytest.mark.parametrize("attribute", ["", "{transposed}"])
def test_blocks_are_loaded(simulate, blocks, attribute):
    rows = np.random.default_rng(0).permutation(256).astype(np.float16).reshape(32, 8)
    arrays = {"x": words(rows), "y": np.zeros((32, blocks), np.int32)}
    body = f"""
      %v = vector.load %x[%t, %c0] : !x, vector<4xi32>
      vector.store %v, %s[{{{{124 - t * 4}}}}] : !s, vector<4xi32>
      gpu.barrier
      %w = sw.load_blocks %s[{{{{124 - t * 4}}}}] {attribute} : !s, vector<{blocks}xi32>
      vector.store %w, %y[%t, %c0] : !y, vector<{blocks}xi32>"""
    expected = rows.reshape(4, 8, 8)[:blocks].transpose((0, 2, 1) if attribute else (0, 1, 2))
    actual = simulate(launch(body, arrays), arrays).arrays["y"]
    np.testing.assert_array_equal(actual, words(expected).reshape(blocks, 32).T)


# A producer thread fills two stages, each with 64 k of A and of B, and 128 consumers multiply them.
# The barriers that say that a stage is full are at words 8192 and 8194, and the empty ones follow.
PIPELINE = """\
%producer = arith.cmpi eq, %t, %c128 : index
%consumer = arith.cmpi ult, %t, %c128 : index
scf.if %producer {
  sw.init_barrier %s[%c8192] for 1 : !s
  sw.init_barrier %s[%c8194] for 1 : !s
  sw.init_barrier %s[%c8196] for 128 : !s
  sw.init_barrier %s[%c8198] for 128 : !s
}
gpu.barrier
scf.if %producer {
  scf.for %i = %c0 to %c5 step %c1 {
    PLACES
    %before = arith.xori %parity, %c1 : index
    sw.await_phase %s[%empty], %before : !s
    sw.arrive %s[%full] expecting 16384 : !s
    %k = arith.muli %i, %c64 : index
    sw.copy_tile %a[%c0, %c0, %k] of [%c1, %c60, %c296] to %s[%lhs], %s[%full]
        {rows = 64, element_bytes = 2} : !a, !s, !s
    sw.copy_tile %b[%c0, %k, %c0] of [%c1, %c296, %c56] to %s[%rhs], %s[%full]
        {rows = 64, element_bytes = 2} : !b, !s, !s
  }
}
scf.if %consumer {
  %zeros = arith.constant dense<0.0> : vector<32xf32>
  %sums = scf.for %i = %c0 to %c5 step %c1 iter_args(%outer = %zeros) -> vector<32xf32> {
    PLACES
    sw.await_phase %s[%full], %parity : !s
    sw.fence_mmas
    %started = scf.for %j = %c0 to %c4 step %c1 iter_args(%inner = %outer) -> vector<32xf32> {
      %x = affine.apply affine_map<(at, j) -> (at + j * 8)>(%lhs, %j)
      %y = affine.apply affine_map<(at, j) -> (at + j * 512)>(%rhs, %j)
      %next = sw.mma_async "sm90_wgmma_m64n64k16_f16" %s[%x], %s[%y], %inner {rhs_pitch = 2048}
          : !s, !s, vector<32xf32>
      scf.yield %next : vector<32xf32>
    }
    sw.commit_mmas
    %done = sw.await_mmas 0, %started : vector<32xf32>
    sw.arrive %s[%empty] expecting 0 : !s
    scf.yield %done : vector<32xf32>
  }
  vector.store %sums, %c[%t, %c0] : !c, vector<32xf32>
}""".replace(
    "PLACES",
    " ".join(
        f"%{name} = affine.apply affine_map<(i) -> ({expression})>(%i)"
        for name, expression in {
            "lhs": "i mod 2 * 4096",
            "rhs": "i mod 2 * 4096 + 2048",
            "full": "i mod 2 * 2 + 8192",
            "empty": "i mod 2 * 2 + 8196",
            "parity": "i floordiv 2 mod 2",
        }.items()
    ),
)


def pipeline(*edits):
    a, b = draw(60 * 296, np.float16, 1), draw(296 * 56, np.float16, 2)
    arrays = {"a": a, "b": b, "c": np.zeros((128, 32), np.float32)}
    body = PIPELINE
    for old, new in edits:
        assert old in body
        body = body.replace(old, new)
    return launch(body, arrays, threads=160, words=8200), arrays


ELECTED = (
    "sw.arrive %s[%empty] expecting 0 : !s",
    "%first = arith.cmpi eq, %t, %c0 : index "
    "scf.if %first { sw.arrive %s[%empty] expecting 0 : !s }",
)


@pytest.mark.parametrize("edits", [[], [ELECTED, ("for 128", "for 1")]], ids=["all", "one"])
def test_a_producer_feeds_consumers(simulate, edits):
    program, arrays = pipeline(*edits)
    product = arrays["a"].reshape(60, 296).astype(np.float32) @ arrays["b"].reshape(296, 56)
    actual = wgmma_sums(simulate(program, arrays).arrays["c"])
    np.testing.assert_array_equal(actual, np.pad(product, ((0, 4), (0, 8))))


AWAIT = "%done = sw.await_mmas 0, %started : vector<32xf32>"
RELEASE = "sw.arrive %s[%empty] expecting 0 : !s"


@pytest.mark.parametrize(
    ("edits", "phrases"),
    [
        ([(f"{AWAIT}\n    {RELEASE}", f"{RELEASE}\n{AWAIT}")],
         ["race", "'sw.mma_async' of threads 0-127 reads", "'sw.copy_tile' of thread 128 writes"]),
        ([("sw.await_phase %s[%full], %parity : !s", "gpu.barrier")], ["divergent barrier"]),
        ([("%s[%full], %parity", "%s[%full], %c1")], ["deadlock"]),
        ([("expecting 16384", "expecting 16400")],
         ["deadlock", "threads 0-127 waiting for the end of phase 0 of a barrier at <stdin>:28:"]),
        ([("for 128", "for 129")], ["deadlock", "thread 128 waiting for the end of phase 0"]),
        ([("}\ngpu.barrier", "}\n")], ["uninitialised"]),
        ([("sw.fence_mmas", "")], ["no 'sw.fence_mmas'", "thread "]),
        ([("vector.store %sums,", "sw.await_phase %s[%c8190], %c0 : !s vector.store %sums,")],
         ["byte 32760 is uninitialised, or has been overwritten"]),
        ([("scf.yield %done", "scf.yield %started")], ["before its wait", "<stdin>:42:"]),
        ([("at + j * 8", "at + j * 6")], ["misaligned"]),
        ([("%c56]", "%c54]")], ["misaligned", "row of 108 bytes"]),
        ([("%c60,", "%c61,")], ["out of bounds"]),
    ],
)  # fmt: skip
def test_faults_of_a_pipeline(report, edits, phrases):
    error = report(*pipeline(*edits))
    assert all(phrase in error for phrase in phrases), error


def test_a_wait_for_too_few_bytes_is_a_race(report):
    edits = ("expecting 16384", "expecting 8192"), ("to %c5", "to %c1")
    assert "'sw.copy_tile' of thread 128 writes element 2048" in report(*pipeline(*edits))


def test_a_missing_wait_is_found_though_the_data_came_first(simulate, report):
    def kernel(wait):
        arrays = {"x": draw((8, 32), np.int32, 0).reshape(-1), "y": np.zeros((64, 4), np.int32)}
        body = f"""
          %first = arith.cmpi eq, %t, %c0 : index
          scf.if %first {{
            sw.init_barrier %s[%c256] for 1 : !s
            sw.arrive %s[%c256] expecting 1024 : !s
            sw.copy_tile %x[%c0, %c0, %c0] of [%c1, %c8, %c32] to %s[%c0], %s[%c256]
                {{rows = 8, element_bytes = 4}} : !x, !s, !s
          }}
          gpu.barrier
          {wait}
          %v = vector.load %s[{{{{t * 4}}}}] : !s, vector<4xi32>
          vector.store %v, %y[%t, %c0] : !y, vector<4xi32>"""
        return launch(body, arrays, threads=64), arrays

    program, arrays = kernel("sw.await_phase %s[%c256], %c0 : !s")
    actual = simulate(program, arrays).arrays["y"]
    np.testing.assert_array_equal(actual.reshape(-1), swizzle(arrays["x"]))
    assert "the asynchronous 'sw.copy_tile' of thread 0 writes" in report(*kernel(""))
