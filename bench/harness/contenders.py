"""Starts the contenders for one race, and runs it."""

import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import machine, processes, timing
from .case import Case
from .errors import BenchError
from .iree import Iree
from .layers import Layer
from .matmul import Matmul
from .results import (
    BANDWIDTH,
    IREE,
    ONEDNN,
    OPENBLAS,
    PEAK,
    STEPWELL,
    WITH_TRANSFERS,
    Entry,
    Race,
    Results,
)
from .vulkan import VulkanDevice
from .worker import Worker, list_read_flags
from .workload import Workload


@dataclass(frozen=True)
class Bench:
    """What all the races of a run share."""

    # Holds stepwell and stepwell-bench-worker.
    programs: Path
    # Holds the peers' shared libraries.
    libraries: Path
    peers: frozenset[str]
    iree: Iree | None
    thread_counts: list[int]
    rounds: timing.Rounds
    results: Results
    # Only the workloads whose names hold one of these are measured.
    patterns: Sequence[str] = ("",)

    def wants(self, name: str) -> bool:
        return any(pattern in name for pattern in self.patterns)

    def compile_command(self, source: Path, module: Path) -> processes.Command:
        return [self.programs / "stepwell", "compile", source, "-o", module]


class Lineup(ExitStack):
    """The contenders for one workload. Its processes and files last until it is closed."""

    def __init__(self, bench: Bench, case: Case, threads: int) -> None:
        super().__init__()
        self._bench, self._cpus = bench, machine.cpus()[:threads]
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="stepwell-")))
        self._contenders: list[timing.Contender] = []
        self._streamed_bytes = 0
        self.case = case

    def add_stepwell(self, family: str = STEPWELL, workload: Workload | None = None) -> Worker:
        """Stepwell on the race's workload, or on another that is to be compared with it."""
        case = Case(workload, self._folder) if workload else self.case
        if not case.module.exists():
            case.source.write_text(case.workload.program())
            processes.run(self._bench.compile_command(case.source, case.module))
        flags = [f"--module={case.module}", f"--threads={len(self._cpus)}"]
        flags += ["--device=cpu", "--clock=wall", *case.input_flags(case.workload.argument_count)]
        return self._start(family, "stepwell", flags, case)

    def add_stepwell_on(self, device: VulkanDevice) -> None:
        """Twice: by the device's clock, and by the wall's for the whole call."""
        case = self.case
        case.source.write_text(case.workload.program())
        command = [*self._bench.compile_command(case.source, case.module), "--target=vulkan"]
        processes.run(command, device.env)
        flags = [f"--module={case.module}", "--device=vulkan", "--threads=1"]
        flags += case.input_flags(case.workload.argument_count)
        for family, clock in ((STEPWELL, "device"), (WITH_TRANSFERS, "wall")):
            self._start(family, "stepwell", [*flags, f"--clock={clock}"], case, device.env)

    def add_libraries(self) -> None:
        """Every way that OpenBLAS and oneDNN have to do the workload, if they have any."""
        workload, threads = self.case.workload, str(len(self._cpus))
        jobs: dict[str, list[list[str]]] = {OPENBLAS: [], ONEDNN: []}
        if isinstance(workload, Layer):
            jobs[ONEDNN] = workload.onednn
        elif isinstance(workload, Matmul) and workload.types == "f32":
            names = {
                OPENBLAS: ["openblas-gemm"] + ["openblas-gemv"] * (workload.m == 1),
                ONEDNN: ["onednn-gemm", "onednn-matmul"]
                + ["onednn-reordered"] * workload.constant_rhs,
            }
            layout = [
                f"--transpose-lhs={int(workload.transpose_lhs)}",
                f"--transpose-rhs={int(workload.transpose_rhs)}",
            ]
            jobs = {family: [[name, *layout] for name in own] for family, own in names.items()}
        libraries = {
            OPENBLAS: ("libopenblas.so.0", {"OPENBLAS_NUM_THREADS": threads}),
            ONEDNN: ("libdnnl.so.3", {"OMP_NUM_THREADS": threads, "OMP_PROC_BIND": "true"}),
        }
        for family, (library, env) in libraries.items():
            # Or the worker would start with the system's C++ library, which may be too old.
            env["LD_LIBRARY_PATH"] = str(self._bench.libraries)
            for job, *flags in jobs[family] if family in self._bench.peers else []:
                flags += [f"--library={self._bench.libraries / library}"]
                flags += self.case.input_flags(len(workload.operands))
                try:
                    worker = self._start(family, job, flags, self.case, env)
                except BenchError as error:
                    cause = str(error).rpartition("error: ")[2]
                    self._bench.results.note(f"A job of {family} on {workload.name}: {cause}")
                else:
                    self._bench.results.facts[family] = worker.version

    def add_iree(self, device: VulkanDevice | None = None) -> None:
        if not self._bench.iree:
            return
        failures: dict[str, str] = {}
        if device:
            best = self._bench.iree.fastest_on_vulkan(self.case, self._cpus, device.env, failures)
            # Code for another GPU is expected to fail here.
            failures = {} if best else failures
        else:
            best = self._bench.iree.fastest(self.case, self._cpus, failures)
        name = self.case.workload.name
        for variant, cause in failures.items():
            print(f"{IREE} ({variant}) on {name}: {cause}", file=sys.stderr)
        if failures:
            self._bench.results.note(f"{IREE} fails on {name} with: {'; '.join(failures)}")
        if best:
            self._contenders.append(best)
        else:
            self._bench.results.note(f"{IREE} gave no right answer on {name}, and is left out")

    def add_fma_peak(self) -> None:
        flags = [f"--operations={self.case.workload.operations}"]
        self._bench.results.facts[PEAK] = self._start(PEAK, "fma-peak", flags, None).variant

    def add_read(self, streamed_bytes: int) -> None:
        """A plain read of that many bytes, from memory and never from a cache."""
        self._streamed_bytes = streamed_bytes
        self._start(BANDWIDTH, "read", list_read_flags(streamed_bytes, self._cpus), None)

    def add_copy(self, sources: int, each_bytes: int) -> None:
        """A plain loop that reads that many arrays and writes one."""
        self._streamed_bytes = (sources + 1) * each_bytes
        self._start(BANDWIDTH, "copy", [f"--sources={sources}", f"--bytes={each_bytes}"], None)

    def race(self, rounds: timing.Rounds) -> Race:
        workload = self.case.workload
        race = Race(workload.name, len(self._cpus), workload.operations, self._streamed_bytes)
        progress = []
        times = timing.race(self._contenders, rounds)
        for contender, seconds in zip(self._contenders, times, strict=True):
            label = contender.family + f" ({contender.variant})" * bool(contender.variant)
            # After the timed calls, which also catches a result that builds up from call to call.
            try:
                contender.verify()
            except BenchError as error:
                if contender.family not in self._bench.peers:
                    raise BenchError(f"{label} on {race.name}: {error}") from None
                self._bench.results.note(f"{label} is left out of {race.name}: {error}")
                continue
            race.enter(contender.family, Entry(contender.variant, seconds))
            progress.append(f"{label} {race.operations / statistics.median(seconds) / 1e9:.1f}")
        heading = f"{race.name}, threads {race.threads}, {len(times[0])} rounds"
        print(f"{heading}: {', '.join(progress)}", file=sys.stderr)
        return race

    def _start(
        self,
        family: str,
        job: str,
        flags: list[str],
        case: Case | None,
        env: Mapping[str, str] = {},
    ) -> Worker:
        if case:
            flags = [*flags, f"--result-bytes={case.workload.result.nbytes}"]
        program = self._bench.programs / "stepwell-bench-worker"
        worker = Worker(family, [program, job, *flags], self._cpus, case, env)
        self.callback(worker.close)
        self._contenders.append(worker)
        return worker
