"""Attention is right for any maps, sizes, types and masks, in both of its loop nests."""

import json
import re

import numpy as np

from e2e.attention import Attention, Region, random_mask
from e2e.cases import Group, seeded
from e2e.harness import on_every_device

# Letters: batch, depth, group of heads, head, key, row (m), column (n). Sizes go in that order.
USUAL = "bmd,bkd,bkn->bmn"
MASKED = "bmd,bkd,bkn,mk->bmn"
RAGGED = [(2, 19, 203, 1, 21), (3, 64, 97, 11, 72), (2, 19, 203, 77, 21), (1, 3, 5, 33, 2)]
EMPTY = [(0, 8, 9, 40, 8), (2, 0, 9, 40, 8), (2, 8, 0, 40, 8), (2, 8, 9, 0, 8), (2, 8, 9, 40, 0)]
EMPTY += [(2, 0, 9, 1, 8), (2, 8, 0, 1, 8)]


def causal(rng, shape):
    return np.tri(*shape, shape[1] - shape[0], dtype=bool)


def window(rng, shape):
    """Whole blocks of keys are masked on both sides, and row 1 has no key at all."""
    mask = causal(rng, shape) & ~np.tri(*shape, shape[1] - shape[0] - 41, dtype=bool)
    mask[1:2] = False
    return mask


def lowest_float(rng, shape):
    """Row 1 weighs its keys equally, since the mask absorbs the scores."""
    return np.where(window(rng, shape), 0, np.finfo(np.float32).min)


def bias(rng, shape):
    return np.where(random_mask(rng, shape), 3 * rng.standard_normal(shape), -np.inf)


def rising(rng, shape):
    """Each block of keys raises the maximum, in all by more than an f32 can be scaled."""
    return np.broadcast_to(np.arange(shape[1]) - shape[1], shape) * 0.5


SOFT_CAP = Region(
    "%t = math.tanh %s : f32  %c = arith.constant 2.5 : f32  %r = arith.mulf %t, %c : f32",
    lambda scores, at: 2.5 * np.tanh(scores),
)
BY_DISTANCE = Region(
    """%b = iree_linalg_ext.index 0 : index  %k = iree_linalg_ext.index 2 : index
    %m = iree_linalg_ext.index 3 : index  %far = arith.muli %k, %b : index
    %apart = arith.subi %m, %far : index  %i = arith.index_cast %apart : index to i32
    %f = arith.sitofp %i : i32 to f32  %c = math.cos %f : f32  %r = arith.addf %s, %c : f32""",
    lambda scores, at: scores + np.cos(at["m"] - at["k"] * at["b"]),
)

KERNELS = [
    Attention("masked", MASKED, RAGGED + EMPTY[1:3], "bdkmn", mask=window),
    Attention("halves", MASKED, [(2, 32, 120, 53, 40)], element="f16", mask_element="f16"),
    Attention("decode", "bmd,bkd,bkn->bmn", [(3, 40, 1101, 4, 88)]),
]
FORMS = [
    Attention("any_size", USUAL, [*RAGGED, *EMPTY, (1, 32, 200, 1300, 32)], "bdkmn"),
    Attention("whole_vectors", USUAL, [(3, 64, 192, 48, 64)]),
    Attention("no_keys", USUAL, [(2, 8, 0, 40, 8)]),
    Attention("no_rows", USUAL, [(2, 8, 9, 0, 8)]),
    Attention("one_of_each", "d,d,->", [(5,)]),
    Attention("no_depth", "m,k,k->m", [(100, 30)]),
    Attention("transposed", "dmb,bdk,bnk,km->nbm", RAGGED[:3], "bdkmn"),
    Attention(
        "batch_innermost", "mdb,kdb,knb,mkb->mnb", [(3, 9, 100, m, 10) for m in (2, 20)], "m"
    ),
    Attention(
        "grouped_heads",
        "bmhgd,bkhd,bkhn,bk->bmhgn",
        [(2, 16, 4, 3, 130, m, 24) for m in (1, 3, 13)],
        "km",
    ),
    Attention(
        "two_loops_each",
        "dbme,kdbje,nkobj,jmk->obmn",
        [(2, 3, 9, 21, 3, m, 2, 11) for m in (3, 19)],
        "m",
    ),
    Attention("heads_inside", "mbd,kbd,kbn,mk->mbn", [(70, 16, 75, 2, 16)], mask=window),
    Attention("shared_query", "md,bkd,kn,mk->bmn", [(3, 8, 50, m, 8) for m in (2, 20)], "m"),
    Attention("doubles", MASKED, RAGGED[1:3], "bdkmn", "f64", mask_element="f64", mask=bias),
    Attention("bfloats", USUAL, [(2, 20, 99, m, 12) for m in (2, 21)], "m", "bf16", "f32"),
    Attention("bytes", USUAL, [(2, 20, 99, m, 12) for m in (2, 21)], "m", "f8E4M3FN", "f32"),
    Attention("nibbles", USUAL, [(2, 21, 99, m, 13) for m in (2, 21)], "m", "f4E2M1FN", "f32"),
    Attention("byte_mask", MASKED, [(2, 8, 70, 20, 8)], mask_element="i8"),
    *(
        Attention(
            mask.__name__,
            MASKED,
            [(2, 16, 2100, 3, 16), (2, 16, 400, 333, 16)],
            "km",
            mask_element="f32",
            mask=mask,
        )
        for mask in (causal, lowest_float, rising)
    ),
    Attention("soft_cap", MASKED, [(2, 16, 99, m, 8) for m in (2, 21)], "m", region=SOFT_CAP),
    Attention("positions", USUAL, [(3, 16, 99, m, 8) for m in (2, 21)], "m", region=BY_DISTANCE),
    Attention(
        "online",
        MASKED,
        [*RAGGED[:3], *EMPTY[2::2]],
        "bdkmn",
        "f16",
        "f32",
        mask=window,
        statistics="mb",
    ),
]


def random_attention(seed):
    """Up to two loops of each role, in any order in each operand."""
    rng = seeded("attention", seed)
    batches, rows, depth, keys, columns = (
        letters[: rng.choice(3, p=[0.1, 0.6, 0.3])] for letters in ("ab", "lm", "de", "jk", "no")
    )

    def shuffled(letters):
        return "".join(rng.permutation(list(letters))) if rng.random() < 0.4 else letters

    inputs = [batches + rows + depth, batches + keys + depth, batches + keys + columns]
    if rng.random() < 0.6:
        inputs.append("".join(c for c in batches + rows + keys if rng.random() < 0.8))
    subscripts = f"{','.join(map(shuffled, inputs))}->{shuffled(batches + rows + columns)}"
    sizes = {
        letter: int(rng.choice(choices if letter == letters[-1] else [1, 2, 3]))
        for letters, choices in [
            (batches, [1, 2, 3]),
            (rows, [1, 2, 4, 7, 16, 45]),
            (depth, [1, 5, 16, 36]),
            (keys, [1, 7, 96, 130]),
            (columns, [1, 6, 16, 75]),
        ]
        for letter in letters
    }
    element = str(rng.choice(["f32", "f32", "f16", "bf16", "f64"]))
    return Attention(
        f"random_{seed}",
        subscripts,
        [tuple(size for _, size in sorted(sizes.items()))],
        "".join(letter for letter in sizes if rng.random() < 0.3),
        element,
        "f64" if element == "f64" else "f32",
        str(rng.choice(["i1", element])),
        statistics=shuffled(batches + rows) if rng.random() < 0.3 else None,
    )


def group(name, attentions, **options):
    return Group(f"attention-{name}", [attention.case() for attention in attentions], **options)


@on_every_device(
    group("kernels", KERNELS, kernel="float"),
    group("forms", FORMS),
    group("random", map(random_attention, range(6))),
    group("more-random", map(random_attention, range(6, 120)), long=True),
)
def test_attention(check_case, group, case, device):
    check_case(group, case, device)


def test_memory_is_linear_in_the_length(stepwell, write_program):
    length, head = 4096, 8
    program = write_program(Attention("f", USUAL, [(1, head, length, length, head)]).case())
    report = json.loads(stepwell("bench", program, "--json").stdout)
    assert 0 < report["peak_bytes"] < length * length // 8


def test_sizes_that_disagree_end_the_call(stepwell, write_program):
    program = write_program(Attention("f", USUAL, [(1, 8, 5, 4, 8)], "k").case())
    inputs = [f"--input=1x{rows}x8xf32=1" for rows in (4, 5, 6, 4)]
    error = stepwell("run", program, *inputs, status=1).stderr
    assert re.search("agree.* is 5, but .* is 6", error)


def test_the_corpus_passes(stepwell, corpus):
    files = sorted((corpus / "corpus" / "e2e").glob("*/*attention*.mlir"))
    assert stepwell("check", *files).stdout.splitlines()[-1] == "14 passed, 0 failed"
