"""IREE as a contender: compiles its flag variants, picks the fastest, and times it natively."""

import hashlib
import importlib.metadata
import json
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import machine, processes, timing
from .case import Case
from .errors import BenchError
from .results import IREE

CPU_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
]
USUAL_FLAGS = ["--iree-opt-level=O2", "--iree-opt-data-tiling"]
VARIANTS = {
    # First because it is never very slow, and the first sets the time limit for the rest.
    "no tiling": ["--iree-opt-level=O2", "--iree-opt-data-tiling=false"],
    "O2": USUAL_FLAGS,
    "O3": ["--iree-opt-level=O3", "--iree-opt-data-tiling"],
    "ukernels": [*USUAL_FLAGS, "--iree-llvmcpu-enable-ukernels=all"],
    "global tiling": ["--iree-opt-level=O2", "--iree-global-opt-data-tiling"],
}
CONVOLUTION_VARIANTS = {
    "im2col": [*USUAL_FLAGS, "--iree-global-opt-use-im2col-for-convs=true"],
    "im2col, ukernels": [*VARIANTS["ukernels"], "--iree-global-opt-use-im2col-for-convs=true"],
}
VULKAN_FLAGS = ["--iree-hal-target-device=vulkan", "--iree-opt-level=O2"]
# IREE cannot read its target from a device, so each family's schedules get a try. Those that the
# device cannot run, or that give a wrong answer there, drop out.
VULKAN_VARIANTS = {
    "default target": [],
    **{
        chip: [f"--iree-vulkan-target={chip}"]
        for chip in ("valhall4", "adreno", "rdna2", "rdna3", "pascal", "ampere")
    },
}
UNDISTRIBUTED = "--iree-llvmcpu-disable-distribution=true"
COMPILE_SECONDS = 60
# What a driver may take over a shader, on top of the time that the calls are given.
SHADER_COMPILE_SECONDS = 10

# IREE allocates its own operands. This gives them huge pages, as the other contenders' have.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# A new process takes a few calls to reach its speed, which the resident contenders have had.
START_UP_SECONDS = 0.05
# One try can be this far off on a noisy machine, so the few that come this close get more tries.
CLOSE = 1.5
FINALISTS = 4


@dataclass(frozen=True)
class Candidate:
    """One compiled module on one device. Each turn is a new iree-benchmark-module."""

    variant: str
    benchmark: Path
    module: Path
    case: Case
    cpus: Sequence[int]
    device: str
    env: Mapping[str, str] = field(default_factory=lambda: HUGE_PAGES)
    family: str = IREE

    def sample(self, calls: int, samples: int) -> list[float]:
        return self._measure(f"{calls}x", samples, warm_up=START_UP_SECONDS)

    def verify(self) -> None:
        self._measure("1x", 1, check=True)

    def try_briefly(self, timeout: float | None = None) -> float:
        """Seconds per call, roughly. Checks the answer."""
        return min(self._measure("0.01s", 2, check=True, timeout=timeout))

    def _measure(
        self,
        length: str,
        samples: int,
        warm_up: float = 0,
        check: bool = False,
        timeout: float | None = None,
    ) -> list[float]:
        report = self.case.folder / "iree.json"
        command: list[str | Path] = [
            self.benchmark,
            f"--module={self.module}",
            "--function=main",
            *self.case.input_flags(self.case.workload.argument_count),
            f"--device={self.device}",
            f"--benchmark_min_time={length}",
            f"--benchmark_min_warmup_time={warm_up}",
            f"--benchmark_repetitions={samples}",
            f"--benchmark_out={report}",
            "--time_unit=ns",
        ]
        # Its Vulkan driver fails to allocate through the caching allocator.
        if self.device != "vulkan":
            cpu_ids = ",".join(map(str, self.cpus))
            command += [f"--task_topology_cpu_ids={cpu_ids}", "--device_allocator=caching"]
        if check:
            command += ["--enable_output_processing", f"--output=@{self.case.answer}"]
        with processes.confined_to(self.cpus):
            processes.run(command, self.env, timeout)
        if check:
            self.case.check_answer()
        rows = json.loads(report.read_text())["benchmarks"]
        assert all(row["time_unit"] == "ns" for row in rows)
        return [row["real_time"] / 1e9 for row in rows if row["run_type"] == "iteration"]


class Iree:
    def __init__(self, cache: Path, cpu: str) -> None:
        # The programs themselves: the commands on the PATH start Python first.
        self.compiler = _installed("iree-base-compiler", "_mlir_libs", "iree-compile")
        self._benchmark = _installed("iree-base-runtime", "_runtime_libs", "iree-benchmark-module")
        self.version = importlib.metadata.version("iree-base-compiler")
        self._cache, self._cpu = cache, cpu
        cache.mkdir(parents=True, exist_ok=True)

    def compile_command(self, source: Path, module: Path, flags: list[str]) -> processes.Command:
        return [self.compiler, source, *CPU_FLAGS, *flags, "-o", module]

    def fastest(
        self, case: Case, cpus: Sequence[int], failures: dict[str, str]
    ) -> Candidate | None:
        """The best variant that gives the right answer. `failures` gets why others gave none."""
        heat = _Heat(failures)

        def enter(variants: dict[str, list[str]], synchronous: bool) -> None:
            device = "local-sync" if synchronous else "local-task"
            for name, module in self._compile_all(case, CPU_FLAGS, variants, failures).items():
                name += ", local-sync" * synchronous
                heat.enter(Candidate(name, self._benchmark, module, case, cpus, device))

        convolves = "conv_2d_n" in case.workload.program().replace("depthwise_conv", "")
        variants = VARIANTS | (CONVOLUTION_VARIANTS if convolves else {})
        enter(variants, synchronous=len(cpus) == 1)
        if len(cpus) == 1:
            best = [candidate.variant.partition(",")[0] for candidate in heat.ranking()[:2]]
            enter({name: variants[name] for name in best}, synchronous=False)
            undistributed = {f"{n}, undistributed": [*variants[n], UNDISTRIBUTED] for n in best}
            enter(undistributed, synchronous=True)
        return heat.winner()

    def fastest_on_vulkan(
        self, case: Case, cpus: Sequence[int], env: Mapping[str, str], failures: dict[str, str]
    ) -> Candidate | None:
        """As `fastest`, on the first Vulkan device that `env` leaves."""
        heat = _Heat(failures, least_timeout=SHADER_COMPILE_SECONDS)
        for name, module in self._compile_all(
            case, VULKAN_FLAGS, VULKAN_VARIANTS, failures
        ).items():
            heat.enter(Candidate(name, self._benchmark, module, case, cpus, "vulkan", env))
        return heat.winner()

    def _compile_all(
        self,
        case: Case,
        common: list[str],
        variants: dict[str, list[str]],
        failures: dict[str, str],
    ) -> dict[str, Path]:
        """A module for each variant that compiles, and differs from those before it."""
        program = case.workload.program()
        source = case.folder / "iree.mlir"
        source.write_text(program)
        with ThreadPoolExecutor(len(machine.cpus())) as pool:
            jobs = {
                n: pool.submit(self._compile, source, program, [*common, *f])
                for n, f in variants.items()
            }
        distinct: dict[bytes, tuple[str, Path]] = {}
        for name, job in jobs.items():
            try:
                distinct.setdefault(job.result().read_bytes(), (name, job.result()))
            except BenchError as error:
                failures[name] = str(error).replace(f"{case.folder}/", "")
        return dict(distinct.values())

    def _compile(self, source: Path, program: str, flags: list[str]) -> Path:
        key = "\n".join([self.version, self._cpu, *flags, program])
        module = self._cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.vmfb"
        if not module.exists():
            unfinished = module.with_suffix(".partial")
            processes.run([self.compiler, source, *flags, "-o", unfinished], {}, COMPILE_SECONDS)
            unfinished.replace(module)
        return module


class _Heat:
    """A short first round, which finds the candidate worth timing at length."""

    def __init__(self, failures: dict[str, str], least_timeout: float = 0.3) -> None:
        self._failures, self._least_timeout = failures, least_timeout
        self._tried: list[tuple[float, Candidate]] = []
        self._timeout: float | None = None

    def enter(self, candidate: Candidate) -> None:
        start = time.monotonic()
        try:
            seconds = candidate.try_briefly(self._timeout)
        except processes.TimeLimitError:
            return
        except BenchError as error:
            self._failures[candidate.variant] = str(error)
            return
        # Some variants take seconds a call. One that is far behind need not finish.
        timeout = self._least_timeout + 2 * (time.monotonic() - start)
        self._timeout = min(timeout, self._timeout or timeout)
        self._tried.append((seconds, candidate))
        self._tried.sort(key=lambda pair: pair[0])

    def ranking(self) -> list[Candidate]:
        return [candidate for _, candidate in self._tried]

    def winner(self) -> Candidate | None:
        close = [pair for pair in self._tried[:FINALISTS] if pair[0] <= CLOSE * self._tried[0][0]]
        if len(close) < 2:
            return close[0][1] if close else None
        tries = [candidate.try_briefly for _, candidate in close]
        again = timing.interleave(tries, timing.Rounds(least=1, seconds=1))
        # Noise only ever adds time, so among so few tries the best says the most.
        bests = [min(first, *later) for (first, _), later in zip(close, again, strict=True)]
        return close[bests.index(min(bests))][1]


def _installed(package: str, folder: str, program: str) -> Path:
    try:
        files = importlib.metadata.files(package) or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    for file in files:
        if file.parts[-2:] == (folder, program):
            return Path(file.locate())
    raise BenchError(f"no {program} from the Python package {package}; bench/run installs it")
