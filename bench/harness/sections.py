"""The parts of a run: which workloads each measures, and against whom."""

import json
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import interpreter, iree, layers, machine, machine_code, processes, programs, timing, vulkan
from .case import Case
from .contenders import Bench, Lineup
from .errors import BenchError
from .matmul import Matmul, Projection
from .results import (
    DYNAMIC,
    IREE,
    OWN_F32,
    SCALAR,
    STEPWELL,
    Arena,
    Compilation,
    Entry,
    Footprint,
    Interpretation,
    Race,
)
from .workload import Workload

CUBE, LARGE_CUBE = Matmul(1024, 1024, 1024), Matmul(2048, 2048, 2048)
F32 = [
    Matmul(64, 64, 64),
    Matmul(256, 256, 256),
    CUBE,
    LARGE_CUBE,
    Matmul(1000, 999, 1001),
    Matmul(128, 1536, 384),
    Matmul(3136, 64, 576),
    *(Matmul(rows, 8640, 3200) for rows in (1, 4, 16, 128)),
]
HALF_WEIGHTS = [Matmul(rows, 8640, 3200, "f32xf16", transpose_rhs=True) for rows in (1, 16, 128)]
# For each type: a square, a layer of a small model, and a few rows against large weights.
OTHER_TYPES = [
    Matmul(*shape, types)
    for types in ("f64", "f16", "bf16", "i8", "i32")
    for shape in ((1024, 1024, 1024), (128, 1536, 384), (4, 8640, 3200))
]
ONE_ROW = [HALF_WEIGHTS[0], Projection(1, 8640, 3200)]
CONSTANT_WEIGHTS = [
    Matmul(*shape, constant_rhs=True)
    for shape in ((1024, 1024, 1024), (128, 1536, 384), (16, 2048, 2048))
]
LEAST_OPERATIONS_FOR_DYNAMIC = 2 * 256**3
# Of the sizes in BERT, ResNet, MobileNet and Llama.
LAYERS = [
    layers.mlp(128, 512, 2048),
    layers.mlp(16, 384, 1536),
    layers.convolution("nhwc", 56, 64, 64, 3),
    layers.convolution("nhwc", 28, 128, 256, 3, stride=2),
    layers.convolution("nchw", 28, 128, 128, 3),
    layers.convolution("nhwc", 56, 64, 256, 1),
    layers.convolution("nchw", 14, 1024, 256, 1),
    layers.convolution("nhwc", 112, 32, None, 3),
    layers.convolution("nhwc", 14, 512, None, 3),
    layers.convolution("nhwc", 56, 144, None, 3, stride=2),
    layers.convolution("nchw", 56, 128, None, 3),
    layers.softmax(12, 128, 128),
    layers.softmax(64, 32000),
    layers.layer_norm(128, 768),
    layers.layer_norm(2048, 4096),
    layers.attention(12, 128, 128, 64),
    layers.attention(12, 512, 512, 64, causal=True),
    layers.attention(32, 1, 2048, 128),
    layers.quantized(8, 1, 4096),
    layers.quantized(8, 32, 4096),
    layers.quantized(4, 1, 4096, group=128),
    layers.quantized(4, 32, 4096, group=32),
]
# Each tensor is about 100 MiB: several times any last-level cache that a few cores reach.
LARGE = (6144, 4096)
STREAMING = [
    layers.add(*LARGE),
    layers.bias_relu(*LARGE),
    layers.transpose(LARGE, (1, 0)),
    layers.transpose((5000, 5000), (1, 0)),
    layers.transpose((32, 112, 112, 64), (0, 3, 1, 2)),
    layers.reduction("sum", "rows", *LARGE),
    layers.reduction("sum", "columns", *LARGE),
    layers.reduction("max", "all", *LARGE),
]
# A software driver does a few GFLOP/s, so these are smaller.
ON_VULKAN: list[Workload] = [
    *(
        Matmul(*shape, types)
        for types in ("f32", "f16", "i8")
        for shape in ((512, 512, 512), (128, 1536, 384))
    ),
    layers.convolution("nhwc", 56, 64, 64, 3),
    layers.convolution("nchw", 28, 128, 128, 3),
    layers.softmax(12, 128, 128),
    layers.softmax(64, 32000),
]
OP_COUNTS = (1000, 10000)
# IREE is stopped once it has taken this many times as long as Stepwell.
MOST_COMPILE_RATIO = 2


def _races(bench: Bench, section: str, workloads: Sequence[Workload]) -> Iterator[Lineup]:
    """A line-up for each workload and thread count. The caller adds to it; then it is raced."""
    for workload in workloads:
        if not bench.wants(workload.name):
            continue
        with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
            case = Case(workload, Path(folder))
            for threads in bench.thread_counts:
                with Lineup(bench, case, threads) as lineup:
                    lineup.add_stepwell()
                    yield lineup
                    bench.results.races.setdefault(section, []).append(lineup.race(bench.rounds))


def shapes(bench: Bench, matmuls: Sequence[Matmul], dynamic: bool, peak: bool) -> None:
    """The shapes that the user chose."""
    for matmul in matmuls:
        for lineup in _races(bench, "shapes", [matmul]):
            lineup.add_libraries()
            lineup.add_iree()
            if dynamic:
                lineup.add_stepwell(DYNAMIC, replace(matmul, dynamic=True))
            if peak:
                lineup.add_fma_peak()


def f32(bench: Bench) -> None:
    for matmul in F32:
        for lineup in _races(bench, "f32", [matmul]):
            lineup.add_libraries()
            lineup.add_iree()
            if matmul.operations >= LEAST_OPERATIONS_FOR_DYNAMIC:
                lineup.add_stepwell(DYNAMIC, replace(matmul, dynamic=True))
            if matmul in (CUBE, LARGE_CUBE):
                lineup.add_fma_peak()


def types(bench: Bench) -> None:
    # Only the mean of these many rows is judged, so each can be shorter.
    bench = replace(bench, rounds=replace(bench.rounds, seconds=bench.rounds.seconds / 2))
    for lineup in _races(bench, "types", [*OTHER_TYPES, *HALF_WEIGHTS]):
        lineup.add_iree()
        if lineup.case.workload == replace(CUBE, types="i8"):
            lineup.add_stepwell(OWN_F32, CUBE)


def constant(bench: Bench) -> None:
    for lineup in _races(bench, "constant", CONSTANT_WEIGHTS):
        lineup.add_libraries()


def bandwidth(bench: Bench) -> None:
    weights = ONE_ROW[0].operands[1].nbytes
    for lineup in _races(bench, "bandwidth", ONE_ROW):
        lineup.add_read(weights)
    if cache := machine.last_level_cache_bytes(machine.cpus()):
        bench.results.note(
            f"One row's {weights / 2**20:.0f} MiB of weights"
            f" {'fit' if weights <= cache else 'do not fit'} in the {cache / 2**20:g} MiB"
            " last-level cache. Whatever part stays there between calls helps Stepwell, and not"
            " the plain read."
        )


def compile_time(bench: Bench) -> None:
    for workload in (CUBE, replace(CUBE, dynamic=True)):
        with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
            source, module = Path(folder, "main.mlir"), Path(folder, "module")
            source.write_text(workload.program())
            commands = {STEPWELL: bench.compile_command(source, module)}
            if bench.iree:
                commands[IREE] = bench.iree.compile_command(source, module, iree.USUAL_FLAGS)
            turns = [partial(processes.wall_seconds, command) for command in commands.values()]
            times = timing.interleave(turns, timing.Rounds(least=5, seconds=0))
        entries = {name: Entry("", seconds) for name, seconds in zip(commands, times, strict=True)}
        race = Race(workload.name, len(machine.cpus()), workload.operations, entries=entries)
        bench.results.races.setdefault("compile", []).append(race)


def memory(bench: Bench) -> None:
    # Each thread has scratch of its own, so the most threads take the most.
    threads = max(bench.thread_counts)
    for workload in [*F32, Projection(128, 8640, 3200)]:
        with (
            tempfile.TemporaryDirectory(prefix="stepwell-") as folder,
            Lineup(bench, Case(workload, Path(folder)), threads) as lineup,
        ):
            worker, case = lineup.add_stepwell(), lineup.case
            worker.sample(calls=3, samples=1)
            resident = worker.resident_bytes()
            worker.verify()
            command: processes.Command = [
                bench.programs / "stepwell",
                *("bench", case.module, "--json", f"--threads={threads}"),
                *case.input_flags(workload.argument_count),
            ]
            allocated = json.loads(processes.run(command))["peak_bytes"]
        operands = sum(tensor.nbytes for tensor in workload.operands)
        bench.results.footprints.append(
            Footprint(workload.name, threads, operands, workload.result.nbytes, resident, allocated)
        )


def model_layers(bench: Bench) -> None:
    bench = replace(bench, rounds=replace(bench.rounds, seconds=bench.rounds.seconds / 2))
    for lineup in _races(bench, "layers", LAYERS):
        lineup.add_libraries()
        lineup.add_iree()


def streaming(bench: Bench) -> None:
    bench = replace(bench, rounds=replace(bench.rounds, seconds=bench.rounds.seconds / 3))
    for lineup in _races(bench, "streaming", STREAMING):
        workload = lineup.case.workload
        each = workload.operands[0].nbytes
        if workload.result.nbytes < each:
            lineup.add_read(each)
        else:
            lineup.add_copy(sum(x.nbytes == each for x in workload.operands), each)


def overhead(bench: Bench) -> None:
    for lineup in _races(bench, "overhead", [layers.add(4)]):
        lineup.add_iree()


def arena(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
        source, output = Path(folder, "main.mlir"), Path(folder, "output.mlir")
        source.write_text(programs.transformer(lambda count, _: count == 12))

        def compile_to(phase: str) -> str:
            processes.run([*bench.compile_command(source, output), f"--compile-to={phase}"])
            return output.read_text()

        live = programs.largest_live_bytes(compile_to("flow"))
        allocations = re.findall(r"memref\.alloc\(\).*: memref<(\d+)xi8>", compile_to("stream"))
    bench.results.arenas.append(Arena("12-layer transformer", live, sum(map(int, allocations))))


def scaling(bench: Bench) -> None:
    for name, write in programs.LONG_PROGRAMS.items():
        for ops in OP_COUNTS if bench.wants(name) else ():
            with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
                source, module = Path(folder, "main.mlir"), Path(folder, "module")
                source.write_text(write(ops))
                ours = processes.measure(bench.compile_command(source, module))
                theirs = None
                if bench.iree:
                    command = bench.iree.compile_command(source, module, iree.USUAL_FLAGS)
                    try:
                        theirs = processes.measure(command, MOST_COMPILE_RATIO * ours.seconds)
                    except BenchError:
                        bench.results.note(f"{IREE} does not compile {name}, {ops}")
            bench.results.compilations.append(Compilation(name, ops, ours, theirs))


def interpretation(bench: Bench) -> None:
    def measure(workload: Workload) -> float:
        with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
            case = Case(workload, Path(folder))
            case.source.write_text(workload.program())
            command: processes.Command = [
                bench.programs / "stepwell",
                *("run", case.source, "--device=reference", f"--output=@{case.answer}"),
                *case.input_flags(workload.argument_count),
            ]

            def turn() -> float:
                seconds = processes.wall_seconds(command)
                case.check_answer()
                return seconds

            return statistics.median(timing.interleave([turn], timing.Rounds(5, seconds=0))[0])

    for kind, workloads in interpreter.WORKLOADS.items():
        for workload in (w for w in workloads if bench.wants(w.name)):
            products = workload.operations // 2
            ops = products * interpreter.SCALAR_OPS_PER_PRODUCT if kind == SCALAR else 0
            bench.results.interpretations.append(
                Interpretation(kind, workload.name, measure(workload), products, ops)
            )


def code_for_gfx942(bench: Bench) -> None:
    for name, program in machine_code.list_programs().items():
        if not bench.wants(name):
            continue
        with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
            source = Path(folder) / "program.mlir"
            source.write_text(program)
            found = {STEPWELL: machine_code.of_stepwell(bench.programs / "stepwell", source)}
            if bench.iree:
                found[IREE] = machine_code.of_iree(bench.iree, source)
            bench.results.kernels[name] = found


def on_vulkan(bench: Bench) -> None:
    device = vulkan.find(bench.programs / "stepwell")
    if not device:
        bench.results.note("This machine has no Vulkan device, so none is measured.")
        return
    bench.results.vulkan_device = device.description
    bench.results.is_vulkan_software = device.is_software
    for workload in (w for w in ON_VULKAN if bench.wants(w.name)):
        with (
            tempfile.TemporaryDirectory(prefix="stepwell-") as folder,
            Lineup(bench, Case(workload, Path(folder)), len(machine.cpus())) as lineup,
        ):
            lineup.add_stepwell_on(device)
            lineup.add_iree(device)
            bench.results.races.setdefault("vulkan", []).append(lineup.race(bench.rounds))


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "f32": f32,
    "types": types,
    "constant": constant,
    "bandwidth": bandwidth,
    "compile": compile_time,
    "memory": memory,
    "layers": model_layers,
    "streaming": streaming,
    "overhead": overhead,
    "arena": arena,
    "scaling": scaling,
    "interpreter": interpretation,
    "vulkan": on_vulkan,
    "gfx942": code_for_gfx942,
}
