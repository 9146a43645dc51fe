"""IREE's dispatches run as their authors wrote them."""

import re

import numpy as np
import pytest

from e2e.cases import Call, seeded
from e2e.devices import DEVICES
from e2e.dispatch import GENERATIONS, Dispatch, encoding
from e2e.harness import check_call
from e2e.tensors import Expected, random_values, save_input, widen

pytestmark = pytest.mark.xdist_group("dispatches")

BATCH_MAPS = "(b, m, k)|(b, n, k)|(b, m, n)"
RESOLVED = (
    "#iree_encoding.layout<[#iree_cpu.cpu_encoding_resolver<configuration = {encoding_info = "
    "{innerDimsPos = [1, 0], innerTileSizes = [8, 2], outerDimsPerm = [1, 0]}}>]>"
)


def matmul(generation):
    """?x24 by 24x16, in ragged tiles of rows that the workgroups step through."""
    d = Dispatch(f"matmul_{generation}", generation, constants=3)
    d.size("%m", 0)
    lhs = d.subspan("%lhs", 0, "readonly", "tensor<?x24xf32>", "%m")
    out = d.subspan("%out", 2, "writeonly", "tensor<?x16xf32>", "%m")
    rhs = d.subspan("%rhs", 1, "readonly", "tensor<24x16xf32>")
    d.add(
        "%zero = arith.constant 0.0 : f32",
        "%id = hal.interface.workgroup.id[1] : index",
        "%count = hal.interface.workgroup.count[1] : index",
        "%first = affine.apply affine_map<()[s0] -> (s0 * 8)>()[%id]",
        "%step = affine.apply affine_map<()[s0] -> (s0 * 8)>()[%count]",
        "scf.for %i = %first to %m step %step {",
        "%rows = affine.min affine_map<(d0)[s0] -> (-d0 + s0, 8)>(%i)[%m]",
    )
    d.load("%a", lhs, "%i, 0", "%rows, 24")
    d.load("%b", rhs)
    d.add(
        "%empty = tensor.empty(%rows) : tensor<?x16xf32>",
        f"%zeros = linalg.fill ins(%zero : f32) outs(%empty : {out.tensor}) -> {out.tensor}",
        "%c = linalg.matmul {lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8]]>}",
        f"ins(%a, %b : {lhs.tensor}, {rhs.tensor}) outs(%zeros : {out.tensor}) -> {out.tensor}",
    )
    d.store("%c", out, "%i, 0", "%rows, 16")
    d.add("}")
    return d


def one_buffer():
    """Adds the four floats at byte 0 to those at a given byte, and stores the sums at byte 64."""
    d = Dispatch("one_buffer", constants=2)
    d.size("%at", 0)
    d.load("%a", d.subspan("%x", 0, "readonly", "tensor<2x2xf32>"))
    d.load("%b", d.subspan("%y", 0, "readonly", "tensor<2x2xf32>", offset="%at"))
    d.add("%sum = arith.addf %a, %b : tensor<2x2xf32>")
    d.store("%sum", d.subspan("%z", 1, "writeonly", "tensor<2x2xf32>", offset="%c64"))
    return d


def mixed_types():
    """Stores floats, and reads their bits back through another subspan."""
    d = Dispatch("mixed_types", "mid_2024")
    floats = d.subspan("%floats", 0, "readwrite", "tensor<4xf32>", offset="%c16")
    halves = d.subspan("%halves", 0, "readonly", "tensor<3x4xi16>", offset="%c8")
    d.load("%x", floats)
    d.add("%y = arith.negf %x : tensor<4xf32>")
    d.store("%y", floats)
    d.load("%bits", halves)
    d.store("%bits", d.subspan("%out", 1, "writeonly", "tensor<3x4xi16>"))
    return d


def overlapping_loop():
    d = Dispatch("overlapping_loop", constants=2)
    d.size("%at", 0)
    source = d.subspan("%source", 0, "readonly", "tensor<4xi32>")
    target = d.subspan("%target", 0, "writeonly", "tensor<4xi32>", offset="%at")
    d.add("scf.for %i = %c0 to %c4 step %c2 {")
    d.load("%x", source, "%i", "2", "tensor<2xi32>")
    d.store("%x", target, "%i", "2", "tensor<2xi32>")
    d.add("}")
    return d


def grid(generation):
    """Each workgroup adds its row's number to four elements, unless that is 1."""
    count = """%x = affine.apply affine_map<()[s0] -> (s0 floordiv 4)>()[%w]
        %y = arith.constant 3 : index
        %z = arith.constant 1 : index"""
    d = Dispatch(f"grid_{generation}", generation, constants=2, count=count)
    d.add("%row = hal.interface.workgroup.id[1] : index")
    d.size("%n", 0)
    data = d.subspan("%data", 0, "readwrite", "tensor<3x?xi32>", "%n")
    d.add(
        "%column = hal.interface.workgroup.id[0] upper_bound 100 : index",
        "%at = arith.muli %column, %c4 : index",
        "%number = arith.index_cast %row : index to i32",
        "%addend = tensor.splat %number : tensor<4xi32>",
        "%wanted = arith.cmpi ne, %row, %c1 : index",
        "scf.if %wanted {",
    )
    d.load("%old", data, "%row, %at", "1, 4", "tensor<4xi32>")
    d.add("%new = arith.addi %old, %addend : tensor<4xi32>")
    d.store("%new", data, "%row, %at", "1, 4", "tensor<4xi32>")
    d.add("}")
    return d


def change_encoding(name, shape, element, attribute, undo=False, offset="%c0"):
    dynamic = [f"%n{i}" for i in range(shape.count("?"))]
    d = Dispatch(name, "august_2024", constants=2 * len(dynamic))
    for i, size in enumerate(dynamic):
        d.size(size, 2 * i, i)
    types = [f"tensor<{shape}x{element}>", f"tensor<{shape}x{element}, {attribute}>"]
    before, after = reversed(types) if undo else types
    offsets = (offset, "%c0") if undo else ("%c0", offset)
    d.load("%x", d.subspan("%source", 0, "readonly", before, *dynamic, offset=offsets[0]))
    sizes = "{" + ", ".join(dynamic) + "}" if undo and dynamic else ""
    d.add(f"%y = iree_encoding.{'un' * undo}set_encoding %x : {before} -> {after}{sizes}")
    d.store("%y", d.subspan("%result", 1, "writeonly", after, *dynamic, offset=offsets[1]))
    return d


def encoded_matmul():
    d = Dispatch("encoded_matmul", constants=6)
    for i, size in enumerate(("%m", "%n", "%k")):
        d.size(size, 2 * i, i)
    a, b, c = (
        f"tensor<?x?xf32, {encoding(i, more=', iteration_sizes = [?, ?, ?]')}>" for i in range(3)
    )
    d.load("%a", d.subspan("%lhs", 0, "readonly", a, "%m", "%k"))
    d.load("%b", d.subspan("%rhs", 1, "readonly", b, "%k", "%n"))
    d.add(
        "%zero = arith.constant 0.0 : f32",
        f"%empty = tensor.empty(%m, %n) : {c}",
        f"%zeros = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}",
        f"%c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}",
    )
    d.store("%c", d.subspan("%out", 2, "writeonly", c, "%m", "%n"))
    return d


def vectorized():
    """Every kind of op on vectors, with a read and a write that run past their tensors."""
    d = Dispatch("vectorized", "late_2024")
    d.load("%t", d.subspan("%source", 0, "readonly", "tensor<3x4xi32>"))
    out = d.subspan("%out", 1, "writeonly", "tensor<4x3xi32>")
    d.add("""%seven = arith.constant 7 : i32
        %ramp = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
        %v = vector.transfer_read %t[%c0, %c0], %seven : tensor<3x4xi32>, vector<4x4xi32>
        %columns = vector.transfer_read %t[%c1, %c0], %seven
            {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, 0)>}
            : tensor<3x4xi32>, vector<4x4xi32>
        %turned = vector.transpose %v, [1, 0] : vector<4x4xi32> to vector<4x4xi32>
        %product = vector.contract {iterator_types = ["parallel", "parallel", "reduction"],
            indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                             affine_map<(m, n, k) -> (m, n)>]}
            %v, %turned, %columns : vector<4x4xi32>, vector<4x4xi32> into vector<4x4xi32>
        %sums = vector.multi_reduction <add>, %v, %ramp [0] : vector<4x4xi32> to vector<4xi32>
        %row = vector.extract %v[1] : vector<4xi32> from vector<4x4xi32>
        %most = vector.reduction <maxsi>, %row : vector<4xi32> into i32
        %marked = vector.insert %most, %sums [2] : i32 into vector<4xi32>
        %square = vector.shape_cast %marked : vector<4xi32> to vector<2x2xi32>
        %patched = vector.insert_strided_slice %square, %product
            {offsets = [2, 1], strides = [1, 1]}
            : vector<2x2xi32> into vector<4x4xi32>
        %top = vector.extract_strided_slice %v {offsets = [2], sizes = [1], strides = [1]}
            : vector<4x4xi32> to vector<1x4xi32>
        %wide = vector.broadcast %top : vector<1x4xi32> to vector<4x4xi32>
        %r = arith.subi %patched, %wide : vector<4x4xi32>
        %empty = tensor.empty() : tensor<4x3xi32>
        %w = vector.transfer_write %r, %empty[%c0, %c0]
            {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<4x4xi32>, tensor<4x3xi32>""")
    d.store("%w", out)
    return d


ENCODED = {
    "lhs": ("?x?", "f32", encoding(0)),
    "rhs": ("?x?", "f32", encoding(1)),
    "result": ("?x?", "f32", encoding(2)),
    "batch": ("?x?x20", "f32", encoding(0, "f32, f16, f32", BATCH_MAPS)),
    "bytes": ("7x33", "i8", encoding(1, "i8, i8, i32")),
    "resolved": ("?x?", "f32", RESOLVED),
}
ENCODING_DISPATCHES = [
    change_encoding(f"{'un' * undo}set_{name}", *rest, undo)
    for name, rest in ENCODED.items()
    for undo in (False, True)
]
DISPATCHES = [
    *map(matmul, GENERATIONS),
    *map(grid, ("early_2023", "current")),
    one_buffer(),
    mixed_types(),
    overlapping_loop(),
    vectorized(),
    encoded_matmul(),
    *ENCODING_DISPATCHES,
    change_encoding("set_at_offset", "?x?", "f32", encoding(1), offset="%c64"),
    change_encoding("unset_at_offset", "?x?", "f32", encoding(1), undo=True, offset="%c64"),
]


def push(*sizes):
    return "--push_constants=" + ",".join(f"{n % 2**32},{n >> 32}" for n in sizes)


def tile(array, order, tiles):
    """`array` in tiles, by one assignment for each element."""
    counts = [-(-array.shape[d] // tiles.get(d, 1)) for d in order]
    packed = np.zeros(counts + list(tiles.values()), array.dtype)
    for at in np.ndindex(array.shape):
        outer = [at[d] // tiles.get(d, 1) for d in order]
        packed[(*outer, *(at[d] % size for d, size in tiles.items()))] = array[at]
    return packed


@pytest.fixture(scope="module")
def module(harness, tmp_path_factory):
    source = tmp_path_factory.mktemp("dispatches") / "dispatches.mlir"
    source.write_text("".join(map(str, DISPATCHES)))
    return harness.compile(source, source.with_suffix(".swm"))


@pytest.fixture
def run(stepwell_run, module, tmp_path):
    """Gives a dispatch's results, or with `status=1` its error."""

    def run(name, inputs, *flags, results=1, status=0, module=module, runner=stepwell_run):
        given = [f"--input={save_input(a, tmp_path / f'in{i}')}" for i, a in enumerate(inputs)]
        paths = [tmp_path / f"out{i}.npy" for i in range(results)]
        outputs = [f"--output=@{path}" for path in paths]
        done = runner("run", module, f"--function={name}", *given, *outputs, *flags, status=status)
        if status:
            return done.stderr
        arrays = [np.load(path) for path in paths]
        return arrays[0] if results == 1 else arrays

    return run


@pytest.mark.parametrize("generation", GENERATIONS)
@pytest.mark.parametrize("rows", [0, 21])
def test_every_generation(run, generation, rows):
    rng = seeded(generation, rows)
    a, b = random_values(rng, (rows, 24), "f32"), random_values(rng, (24, 16), "f32")
    actual = run(f"matmul_{generation}", [a, b], f"--push_constants={rows},0,77")
    np.testing.assert_allclose(actual, widen(a) @ widen(b), atol=1e-5)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_tiling_is_undone_with_a_note(stepwell, generation):
    done = stepwell("compile", "-", "--compile-to=input", "-o", "-", input=str(matmul(generation)))
    assert "scf.for" not in done.stdout
    assert "note: this lowering_config" in done.stderr


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("6,0,0", "dimension 0 of binding_0 is 5, but the dispatch needs 6"),
        ("5,1,0", "is 5, but the dispatch needs 4294967301"),
        ("5,-1,0", "a subspan cannot have a size of"),
        ("5,0", "takes 3 push constants"),
    ],
)
@pytest.mark.parametrize("generation", ["early_2023", "august_2024"])
def test_constants_must_fit_the_buffers(run, generation, words, phrase):
    inputs = [np.ones((5, 24), np.float32), np.ones((24, 16), np.float32)]
    assert phrase in run(f"matmul_{generation}", inputs, f"--push_constants={words}", status=1)


def test_subspans_at_offsets(run):
    x = random_values(seeded("offsets"), (9,), "f32")
    expected = np.concatenate([np.zeros(16, np.float32), x[:4] + x[5:]])
    np.testing.assert_array_equal(run("one_buffer", [x], push(20)), expected)
    assert "has 36 bytes, but its subspans need 40" in run("one_buffer", [x], push(24), status=1)
    assert "cannot start at byte 6" in run("one_buffer", [x], push(6), status=1)
    assert "cannot start at byte" in run("one_buffer", [x], push(2**63 - 4), status=1)


def test_subspans_of_two_types_see_each_other(run):
    x = random_values(seeded("mixed"), (10,), "f32")
    after, halves = run("mixed_types", [x.view(np.int8)], results=2)
    x[4:8] = -x[4:8]
    np.testing.assert_array_equal(after, x.view(np.int8))
    np.testing.assert_array_equal(halves, x[2:8].view(np.int16).reshape(3, 4))


def test_a_loop_needs_its_subspans_apart(run):
    x = random_values(seeded("overlap"), (8,), "i32")
    np.testing.assert_array_equal(run("overlapping_loop", [x], push(16)), np.tile(x[:4], 2))
    assert "another that overlaps it" in run("overlapping_loop", [x], push(4), status=1)


@pytest.mark.parametrize("generation", ["early_2023", "current"])
def test_grid_comes_from_the_export(run, generation):
    x = random_values(seeded("grid"), (3, 14), "i32")
    expected = x.copy()
    expected[2, :12] += 2
    np.testing.assert_array_equal(run(f"grid_{generation}", [x], push(14)), expected)


def test_vectors(run):
    t = random_values(seeded("vectors"), (3, 4), "i32")
    v = np.vstack([t, np.full((1, 4), 7, np.int32)])
    product = v @ v.T + t[1][:, None]
    marked = v.sum(0, dtype=np.int32) + np.arange(1, 5, dtype=np.int32)
    marked[2] = v[1].max()
    product[2:, 1:3] = marked.reshape(2, 2)
    np.testing.assert_array_equal(run("vectorized", [t]), (product - v[2]).T[:, :3])


def check_encoding(run, name, shape, order, tiled, **where):
    """Returns the sizes of the tile."""
    spelled, element, _ = ENCODED[name]
    x = random_values(seeded(name, shape), shape, element)
    dynamic = [n for n, size in zip(shape, spelled.split("x"), strict=True) if size == "?"]
    flags = [push(*dynamic)] if dynamic else []
    packed = run(f"set_{name}", [x], *flags, **where)
    sizes = packed.shape[len(shape) :]
    np.testing.assert_array_equal(packed, tile(x, order, dict(zip(tiled, sizes, strict=True))))
    # What lies in the padding must not matter.
    packed[packed == 0] = 0 if element == "i8" else np.nan
    np.testing.assert_array_equal(run(f"unset_{name}", [packed], *flags, **where), x)
    return sizes


@pytest.mark.parametrize(
    ("name", "shape", "order", "tiled"),
    [
        ("lhs", (13, 5), (0, 1), (0, 1)),
        ("lhs", (0, 5), (0, 1), (0, 1)),
        ("rhs", (5, 50), (1, 0), (1, 0)),
        ("result", (24, 1), (0, 1), (0, 1)),
        ("batch", (2, 1, 20), (0, 1, 2), (1, 2)),
        ("bytes", (7, 33), (1, 0), (1, 0)),
    ],
)
def test_encoding_is_tiles_with_zero_padding(run, name, shape, order, tiled):
    assert max(check_encoding(run, name, shape, order, tiled)) > 1


def test_resolved_encoding_keeps_its_tile(run):
    assert check_encoding(run, "resolved", (5, 19), (1, 0), (1, 0)) == (8, 2)


@pytest.mark.parametrize(
    ("target", "floats", "integers"),
    [
        ("cpu:x86-64", (5, 8), (8, 2)),
        ("cpu:x86-64-v3", (6, 16), (16, 2)),
        ("cpu:x86-64-v4+avx512vnni+avx512bf16", (8, 48), (48, 4)),
        ("cpu:aarch64+dotprod", (8, 12), (12, 4)),
    ],
)
def test_tile_is_the_targets(run, harness, tmp_path, target, floats, integers):
    device = next(device for device in DEVICES if device.target == target)
    source = tmp_path / "tiles.mlir"
    source.write_text("".join(str(d) for d in DISPATCHES if re.search("result|bytes", d.name)))
    where = {"module": harness.compile_for(device, source), "runner": harness.runner_for(device)}
    assert check_encoding(run, "result", (9, 50), (0, 1), (0, 1), **where) == floats
    assert check_encoding(run, "bytes", (7, 33), (1, 0), (1, 0), **where) == integers


def test_encoded_subspan_at_an_offset(run):
    x = random_values(seeded("offset"), (3, 21), "f32")
    buffer = run("set_at_offset", [x], push(3, 21))
    np.testing.assert_array_equal(buffer[16:], run("set_rhs", [x], push(3, 21)).ravel())
    np.testing.assert_array_equal(run("unset_at_offset", [buffer], push(3, 21)), x)
    assert "but its subspans need" in run("unset_at_offset", [buffer[1:]], push(3, 21), status=1)


def test_row_major_data_is_not_taken_for_tiles(run):
    x = np.ones((13, 5, 1, 1), np.float32)
    assert "but the dispatch needs" in run("unset_lhs", [x], push(13, 5), status=1)


def test_matmul_on_encoded_bindings(run):
    m, n, k = 13, 35, 9
    a, b = random_values(seeded("a"), (m, k), "f32"), random_values(seeded("b"), (k, n), "f32")
    operands = [run("set_lhs", [a], push(m, k)), run("set_rhs", [b], push(k, n))]
    packed = run("encoded_matmul", operands, push(m, n, k))
    expected = tile(widen(a) @ widen(b), (0, 1), dict(enumerate(packed.shape[2:])))
    np.testing.assert_allclose(packed, expected, atol=1e-5)


def corpus_dispatch(corpus, name):
    return corpus / "cases" / "dispatch" / f"{name}.mlir"


def check_matmul(stepwell, source, shape, element, result, folder):
    m, n, k = shape
    rng = seeded(shape)
    a, b = random_values(rng, (m, k), element), random_values(rng, (k, n), element)
    product = widen(a) @ widen(b) if element != "i8" else a.astype(float) @ b.astype(float)
    call = Call([a, b], [Expected(product.astype(widen(a).dtype), result, absolute=1e-3)])
    function = re.search(r"func\.func @(\w+)", source.read_text())[1]
    check_call(stepwell, source, function, call, folder)


MATMULS = {
    "amdgpu": ((256, 256, 256), "f16", "f32"),
    "npu": ((128, 128, 256), "i32", "i32"),
    "vulkan": ((1024, 1024, 1024), "i8", "i32"),
}


@pytest.mark.parametrize(
    ("name", "log"), [("matmul_f16_mfma", "amdgpu"), ("matmul_i32_npu", "npu")]
)
def test_corpus_matmuls(stepwell, corpus, tmp_path, name, log):
    check_matmul(stepwell, corpus_dispatch(corpus, name), *MATMULS[log], tmp_path)


def test_encoding_in_place_is_refused_and_its_fix_runs(stepwell, run, corpus, tmp_path):
    text = corpus_dispatch(corpus, "set_encoding_in_place").read_text()
    error = stepwell("compile", "-", "-o", "-", input=text, status=1).stderr
    assert re.search(r":23:3: error: .*3200xf32, #iree_encoding.*'tensor<\?x\?x3200xf32>'", error)

    source, result = re.findall(r"binding\(\d\) : (.*)", error)
    lines = text.splitlines()
    in_place = re.search(r"!flow\S+>>", text)[0]
    second = lines[19].replace("%16", "%result").replace("binding(0)", "binding(1)")
    lines[22] = second + "\n" + lines[22].replace("%16", "%result")
    lines[22] = lines[22].replace(in_place, result)
    fixed = tmp_path / "fixed.mlir"
    fixed.write_text("\n".join(lines).replace(in_place, source))
    x = random_values(seeded("fixed"), (2, 3, 3200), "f32")
    name = re.search(r"@(\w+)", text)[1]
    packed = run(name, [x], push(2, 3), module=fixed, runner=stepwell)
    np.testing.assert_array_equal(packed, tile(x, (0, 1, 2), dict(enumerate(packed.shape[3:], 1))))


def cut_dispatches(corpus, log):
    """The log's distinct dumps of the dispatch alone, from before bufferization."""
    text = (corpus / "reference" / f"{log}-pipeline.log").read_text()
    # A log may end in the middle of its last dump.
    dumps = dict.fromkeys(re.split(r"(?m)^// -----// IR Dump.*\n", text)[:-1])
    unwanted = r"@_main\(|subspan.*: memref|(?m:^--- After)"
    return [d for d in dumps if "dispatch.tensor" in d and not re.search(unwanted, d)]


@pytest.mark.parametrize("log", MATMULS)
@pytest.mark.parametrize("stride", [14, pytest.param(1, marks=pytest.mark.long)])
def test_dumps_from_the_logs(stepwell, corpus, tmp_path, log, stride):
    dumps = cut_dispatches(corpus, log)[::-stride]
    assert dumps
    for i, dump in enumerate(dumps):
        source = tmp_path / f"dump{i}.mlir"
        source.write_text(dump)
        # One that is unrolled to scalars would take hours.
        if "vector.extract" in dump:
            stepwell("compile", source, "--compile-to=stream", "-o", "-")
        else:
            check_matmul(stepwell, source, *MATMULS[log], tmp_path)
