"""`bisect` on IREE's logs: kernels written here, the corpus's logs, and those of iree-compile."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bisect_logs import BANNER, blamed, join_dumps, plant, save

LAYOUT = "layout(<constants = 3, bindings = []>)"
TILED = (
    "#iree_encoding.layout<[#iree_cpu.cpu_encoding_resolver<configuration = {encoding_info = "
    "{innerDimsPos = [1, 0], innerTileSizes = [4, 2], outerDimsPerm = [1, 0]}}>]>"
)


def kernel(body, name="k"):
    """`%n` is a size of two words, and `%at` an offset of one."""
    words = "".join(
        f"%w{i} = hal.interface.constant.load {LAYOUT} ordinal({i}) : i32\n" for i in range(3)
    )
    return f"""func.func @{name}() {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : i64
    {words}
    %low = arith.extui %w0 : i32 to i64
    %wide = arith.extui %w1 : i32 to i64
    %high = arith.shli %wide, %c32 : i64
    %both = arith.ori %low, %high : i64
    %size = arith.index_castui %both : i64 to index
    %offset = arith.index_castui %w2 : i32 to index
    %n, %at = util.assume.int %size<umin = 8, udiv = 8>, %offset<udiv = 64> : index, index
    {body}
    return
    }}"""


def subspan(name, offset, type):
    return f"{name} = hal.interface.binding.subspan {LAYOUT} binding(0) offset({offset}) : {type}"


IN = "!flow.dispatch.tensor<readonly:tensor<?xf32>>{%n}"
OUT = IN.replace("readonly", "writeonly")
BINDINGS = f"""%w = flow.dispatch.workload.ordinal %n, 0 : index
    {subspan("%in", "%c0", IN)}
    {subspan("%out", "%at", OUT)}"""
WHOLE = kernel(f"""{BINDINGS}
    %x = flow.dispatch.tensor.load %in, offsets = [0], sizes = [%n], strides = [1]
        : {IN} -> tensor<?xf32>
    %y = arith.negf %x : tensor<?xf32>
    flow.dispatch.tensor.store %y, %out, offsets = [0], sizes = [%n], strides = [1]
        : tensor<?xf32> -> {OUT}""")
START = """%id = hal.interface.workgroup.id[0] : index
    %first = affine.apply affine_map<()[s] -> (s * 8)>()[%id]"""
TILE = f"""%x = flow.dispatch.tensor.load %in, offsets = [%i], sizes = [8], strides = [1]
        : {IN} -> tensor<8xf32>
    %y = arith.negf %x : tensor<8xf32>
    flow.dispatch.tensor.store %y, %out, offsets = [%i], sizes = [8], strides = [1]
        : tensor<8xf32> -> {OUT}"""
LOOPED = kernel(f"""{BINDINGS}
    {START}
    %count = hal.interface.workgroup.count[0] : index
    %step = affine.apply affine_map<()[s] -> (s * 8)>()[%count]
    scf.for %i = %first to %n step %step {{
    {TILE}
    }}""")
UNLOOPED = kernel(f"{BINDINGS}\n{START}\n{TILE.replace('%i]', '%first]')}")
# Its bindings have become words, and the output's offset a part of its indices.
FLAT = kernel(f"""{START}
    %c4 = arith.constant 4 : index
    %shift = arith.divui %at, %c4 : index
    %end = arith.addi %shift, %n : index
    {subspan("%all", "%c0", "memref<?xi32, #hal.descriptor_type<storage_buffer>>{%end}")}
    %thread = gpu.thread_id x
    %i = arith.addi %first, %thread : index
    %to = arith.addi %i, %shift : index
    %sign = arith.constant 0x80000000 : i32
    %x = memref.load %all[%i] : memref<?xi32, #hal.descriptor_type<storage_buffer>>
    %y = arith.xori %x, %sign : i32
    memref.store %y, %all[%to] : memref<?xi32, #hal.descriptor_type<storage_buffer>>""")
CONFIG = """iree_codegen.dispatch_config @k workgroup_size = [8, 1, 1] {
    ^bb0(%device: !hal.device, %n: index):
    %x = affine.apply affine_map<()[s] -> (s ceildiv 8)>()[%n]
    %c1 = arith.constant 1 : index
    iree_codegen.yield %x, %c1, %c1 : index, index, index
    }"""
WITH_HOST = f"""module {{
    hal.executable private @e {{
    hal.executable.variant public @v target(<"llvm-cpu", "elf">) {{
    builtin.module {{
    {WHOLE}
    }}
    }}
    }}
    util.func public @main() {{
    %t = stream.timepoint.immediate => !stream.timepoint
    util.return
    }}
    }}"""
KERNEL_LOG = join_dumps(
    ("interfaces", WITH_HOST),
    ("cse", WHOLE),
    ("distribute", LOOPED),
    ("remove-loops", UNLOOPED),
    ("flatten", f"module {{\n{FLAT}\n{CONFIG}\n}}"),
    ("canonicalize", FLAT.replace("%x, %sign", "%sign, %x")),
    ("to-llvm", "module {\nllvm.func @k(%state: !llvm.ptr) {\nllvm.return\n}\n}"),
)


def test_kernel_is_followed_to_the_end(stepwell, verdict):
    report = verdict(save(KERNEL_LOG))
    assert (report["verdict"], report["executed"]) == ("agree", 5)
    lines = stepwell("bisect", "compile.log").stdout
    assert "host code, with 'stream.timepoint.immediate'" in lines
    assert "llvm dialect" in lines
    assert re.search(r"No pass after canonicalize \(line \d+\) is cleared", lines)


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("cse", "arith.negf", "math.absf", "differs"),
        ("distribute", r"(?s)flow.dispatch.tensor.store.*?{%n}", "", "undefined"),
        ("remove-loops", r"s \* 8", "s * 7", "workgroup"),
        ("flatten", "ceildiv 8", "ceildiv 16", "undefined"),
        ("flatten", r"\[8, 1, 1\]", "[4, 1, 1]", "undefined"),
        ("canonicalize", "addi %i, %shift", "addi %i, %end", "bounds"),
    ],
)
def test_fault_in_a_kernel(verdict, name, old, new, reason):
    log, line = plant(KERNEL_LOG, f"({name})", old, new)
    report = verdict(save(log))
    assert blamed(report) == (name, line)
    assert reason in report["culprit"]["reason"]


def test_kernel_takes_the_users_values(stepwell):
    x = np.random.default_rng(0).normal(size=16).astype(np.float32)
    np.save("x.npy", x)
    flags = ["--function=k", "--push_constants=16,0,64", "--input=@x.npy", "--output=@y.npy"]
    stepwell("bisect", save(KERNEL_LOG), *flags)
    np.testing.assert_array_equal(np.load("y.npy"), -x)


@pytest.mark.parametrize(("allocate", "culprit"), [("alloca", None), ("alloc", "hoist")])
def test_each_workgroup_has_its_own_stack(verdict, allocate, culprit):
    def copy_through(outside, inside):
        return kernel(f"""{subspan("%x", "%c0", "memref<4xf32>")}
        {outside}
        scf.forall (%i) in (4) {{
        {inside}
        %v = memref.load %x[%i] : memref<4xf32>
        memref.store %v, %own[] : memref<f32>
        %w = memref.load %own[] : memref<f32>
        %y = arith.negf %w : f32
        memref.store %y, %x[%i] : memref<4xf32>
        }}""")

    line = f"%own = memref.{allocate}() : memref<f32>"
    log = join_dumps(("cse", copy_through("", line)), ("hoist", copy_through(line, "")))
    report = verdict(save(log))
    assert report["executed"] == 2
    assert (report["culprit"] or {}).get("pass") == culprit


def test_kernel_with_no_grid_is_skipped(stepwell):
    log = join_dumps(("cse", WHOLE), ("distribute", UNLOOPED))
    assert "how many workgroups" in stepwell("bisect", save(log), status=1).stdout


def copying(source, sizes, middle=""):
    bound = f"!flow.dispatch.tensor<readonly:{source}>"
    result = "!flow.dispatch.tensor<writeonly:tensor<5x7xf32>>"
    zeros, ones = [0] * len(sizes), [1] * len(sizes)
    return kernel(f"""{subspan("%in", "%c0", bound)}
    {subspan("%out", "%at", result)}
    %x = flow.dispatch.tensor.load %in, offsets = {zeros}, sizes = {sizes}, strides = {ones}
        : {bound} -> {source}
    %empty = tensor.empty() : tensor<5x7xf32>
    %y = {middle or f"iree_encoding.unset_encoding %x : {source}"} -> tensor<5x7xf32>
    flow.dispatch.tensor.store %y, %out, offsets = [0, 0], sizes = [5, 7], strides = [1, 1]
        : tensor<5x7xf32> -> {result}""")


def test_encodings_are_checked_once_their_tiles_are_known(stepwell, verdict):
    packed = "tensor<2x3x4x2xf32>"
    unpack = (
        "linalg.unpack %x outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] "
        f"into %empty : {packed}"
    )
    log = join_dumps(
        ("encode", copying("tensor<5x7xf32, #iree_encoding.encoding<operand_index = 1>>", [5, 7])),
        ("specialize", copying(f"tensor<5x7xf32, {TILED}>", [5, 7])),
        ("materialize", copying(packed, [2, 3, 4, 2], unpack)),
    )
    lines = stepwell("bisect", save(log)).stdout
    assert re.search(r"specialize +starts afresh.*\n.*materialize +agrees", lines)
    broken = log.replace("2x3x4x2", "3x2x4x2").replace("[2, 3, 4, 2]", "[3, 2, 4, 2]")
    broken = broken.replace("outer_dims_perm = [1, 0]", "")
    assert verdict(save(broken))["culprit"]["pass"] == "materialize"


FLOW = """module {{
    util.global private mutable @bias : tensor<4xf32>
    util.initializer {{
    %b = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    util.global.store %b, @bias : tensor<4xf32>
    util.return
    }}
    {}
    util.func public @main(%view: !hal.buffer_view) -> !hal.buffer_view {{
    %x = hal.tensor.import %view : !hal.buffer_view -> tensor<4xf32>
    %b = util.global.load @bias : tensor<4xf32>
    %y = {}
    %r = hal.tensor.export %y : tensor<4xf32> -> !hal.buffer_view
    util.return %r : !hal.buffer_view
    }}
    }}"""
ALL = "offsets = [0], sizes = [4], strides = [1]"
RO, RW = (f"!flow.dispatch.tensor<{access}:tensor<4xf32>>" for access in ("readonly", "readwrite"))
EXECUTABLE = f"""flow.executable private @e {{
    flow.executable.export public @sub
    builtin.module {{
    func.func @sub(%x: {RW}, %b: {RO}) {{
    %p = flow.dispatch.tensor.load %x, {ALL} : {RW} -> tensor<4xf32>
    %q = flow.dispatch.tensor.load %b, {ALL} : {RO} -> tensor<4xf32>
    %r = arith.subf %p, %q : tensor<4xf32>
    flow.dispatch.tensor.store %r, %x, {ALL} : tensor<4xf32> -> {RW}
    return
    }}
    }}
    }}"""


@pytest.mark.parametrize(
    ("name", "old", "new"), [("strip", "%p, %q", "%q, %p"), ("fold", "3.0", "3.5")]
)
def test_parts_of_a_flow_program_are_spliced(verdict, name, old, new):
    launch = "flow.dispatch @e::@sub(%x, %b) : (tensor<4xf32>, tensor<4xf32>) -> %x"
    log = join_dumps(
        ("abi", FLOW.format("", "arith.subf %x, %b : tensor<4xf32>")),
        ("outline", FLOW.format(EXECUTABLE, launch)),
        ("strip", EXECUTABLE),
        ("fold", re.search(r"(?s)util.initializer.*?}", FLOW.format("", ""))[0]),
    )
    report = verdict(save(log))
    assert (report["verdict"], report["skipped"]) == ("agree", 0)
    broken, line = plant(log, f"({name})", old, new)
    assert blamed(verdict(save(broken))) == (name, line)


def count_kernel_snapshots(log, report):
    """How many dumps show only kernels above the llvm dialect, and how many of those ran."""
    ran = {int(n) for n in re.findall(r"(?m)^ *line (\d+) +\S+ +(?!skipped|fails by)\S", report)}
    lines, line = set(), 1
    for dump in BANNER.split(log):
        if "hal.interface.binding" in dump and not re.search(r"stream\.|llvm\.func", dump):
            lines.add(line)
        line += dump.count("\n")
    return len(lines), len(lines & ran)


def kernel_part(corpus):
    log = (corpus / "reference" / "vulkan-pipeline.log").read_text()
    return log[log.index("// -----// IR Dump After TypePropagation") :]


def test_kernel_of_the_vulkan_log(stepwell, corpus):
    log = kernel_part(corpus)
    assert count_kernel_snapshots(log, stepwell("bisect", save(log)).stdout) == (24, 23)


def test_fault_in_the_vulkan_log(verdict, corpus):
    log, line = plant(kernel_part(corpus), "(iree-spirv-vectorize)", "arith.extsi", "arith.extui")
    assert blamed(verdict(save(log))) == ("iree-spirv-vectorize", line)


@pytest.mark.parametrize(
    ("name", "least"),
    [("amdgpu", 59), pytest.param("vulkan", 100, marks=pytest.mark.long)],
)
def test_corpus_logs_raise_no_alarm(verdict, corpus, name, least):
    report = verdict(corpus / "reference" / f"{name}-pipeline.log")
    assert report["verdict"] == "agree"
    assert report["executed"] >= least


def make_program(op, is_dynamic):
    shapes = {
        "matmul": ["{37}x{50}", "{50}x{70}", "{37}x{70}"],
        "conv_2d_nhwc_hwcf": ["{2}x12x12x8", "3x3x8x16", "{2}x10x10x16"],
        "softmax dimension(1)": ["{12}x{100}", "{12}x{100}"],
    }[op]
    *inputs, result = [
        "tensor<" + re.sub(r"{(\d+)}", "?" if is_dynamic else r"\1", s) + "xf32>" for s in shapes
    ]
    names = [f"%x{i}" for i in range(len(inputs))]
    start = "%empty" if "softmax" in op else "%zeros"
    return f"""func.func @f({", ".join(f"{n}: {t}" for n, t in zip(names, inputs, strict=True))})
        -> {result} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = tensor.dim %x0, %c0 : {inputs[0]}
      %n = tensor.dim {names[-1]}, %c1 : {inputs[-1]}
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty({", ".join(["%m", "%n"][: result.count("?")])}) : {result}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {result}) -> {result}
      %r = linalg.{op} ins({", ".join(names)} : {", ".join(inputs)}) outs({start} : {result})
          -> {result}
      return %r : {result}
    }}"""


TILING = ["--iree-opt-data-tiling", "--iree-global-opt-use-im2col-for-convs"]
IREE_FLAGS = {
    "plain": [],
    "tiled": [*TILING, "--iree-llvmcpu-enable-ukernels=none"],
    "microkernels": [*TILING, "--iree-llvmcpu-enable-ukernels=all"],
}


@pytest.mark.long
@pytest.mark.parametrize("flags", IREE_FLAGS)
@pytest.mark.parametrize("is_dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("op", ["matmul", "conv_2d_nhwc_hwcf", "softmax dimension(1)"])
def test_logs_of_iree_compile(stepwell, verdict, op, is_dynamic, flags):
    name = "iree-compile"
    compiler = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if not compiler:
        pytest.skip("iree-compile is not installed")
    command = [compiler, save(make_program(op, is_dynamic), "f.mlir"), "-o", "f.vmfb"]
    command += ["--iree-hal-target-device=local", "--iree-llvmcpu-target-cpu=host"]
    command += ["--iree-hal-local-target-device-backends=llvm-cpu", "--mlir-print-ir-after-all"]
    with open("compile.log", "w") as file:
        subprocess.run([*command, *IREE_FLAGS[flags]], stderr=file, check=True)
    log = Path("compile.log").read_text()
    kernels, executed = count_kernel_snapshots(log, stepwell("bisect", "compile.log").stdout)
    print(f"{executed} of {kernels} kernel snapshots executed")
    assert executed >= 0.8 * kernels > 0

    store = r"(?m)^ *(vector\.(masked)?store|memref\.store|vector\.transfer_write) .*\n"
    dump = next((d for d in reversed(BANNER.split(log)) if re.search(store, d)), None)
    if dump:
        start = log.rindex(dump)
        broken = log[:start] + re.sub(store, "\n", dump) + log[start + len(dump) :]
        assert verdict(save(broken))["culprit"]["line"] == log.count("\n", 0, start) + 1
