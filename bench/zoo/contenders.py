"""Each way to run one model, on the same inputs."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import stepwell
from harness import iree, processes, timing
from harness.errors import BenchError
from harness.results import IREE, STEPWELL

from .models import Model
from .report import ONNX_RUNTIME

BIN = Path(__file__).resolve().parents[2] / "build/bin"
PEERS = Path(sys.executable).parent
# Threads that still spin from one turn would take from the next.
REST_SECONDS = 0.1
# IREE refuses the transformers under its default limit.
ROOMY_STACK = "--iree-llvmcpu-stack-allocation-limit=131072"


@dataclass
class InProcess:
    family: str
    # Gives the first result.
    call: Callable[[], Any]
    lineup: "Lineup"
    cpus: Sequence[int]
    variant: str = ""

    def sample(self, calls: int, samples: int) -> list[float]:
        figures = []
        with processes.confined_to(self.cpus):
            for _ in range(samples):
                start = time.perf_counter()
                for _ in range(calls):
                    self.call()
                figures.append((time.perf_counter() - start) / calls)
        time.sleep(REST_SECONDS)
        return figures

    def verify(self) -> None:
        self.lineup.check(self.family, self.call())


@dataclass
class OnIree:
    """Each turn is a new iree-benchmark-module."""

    variant: str
    lineup: "Lineup"
    cpus: Sequence[int]
    family: str = IREE

    def run(self, tool: str, *flags: str) -> str:
        folder = self.lineup.folder
        device = "local-task" if len(self.cpus) > 1 else "local-sync"
        with processes.confined_to(self.cpus):
            return processes.run(
                [
                    PEERS / tool,
                    f"--module={folder}/{self.variant}.vmfb",
                    "--function=main",
                    f"--device={device}",
                    f"--task_topology_cpu_ids={','.join(map(str, self.cpus))}",
                    "--device_allocator=caching",
                    *(f"--input=@{folder}/{name}.npy" for name in self.lineup.inputs),
                    *flags,
                ]
            )

    def sample(self, calls: int, samples: int) -> list[float]:
        flags = (
            f"--benchmark_min_time={calls}x",
            f"--benchmark_repetitions={samples}",
            "--time_unit=ns",
        )
        report = json.loads(self.run("iree-benchmark-module", *flags, "--benchmark_format=json"))
        return [each["real_time"] / 1e9 for each in report["benchmarks"][:samples]]

    def verify(self) -> None:
        path = self.lineup.folder / "iree.npy"
        self.run(
            "iree-run-module", f"--output=@{path}", *["--output="] * (len(self.lineup.results) - 1)
        )
        self.lineup.check(IREE, np.load(path))


class Lineup:
    """Compiles a model: for Stepwell with its sizes open, and for IREE with them pinned."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.path, self.folder = model.fetch(), folder
        self.inputs = model.draw_inputs(model.sizes[0])
        self.results = onnxruntime.InferenceSession(self.path).run(None, self.inputs)
        self.tolerance = model.loosen(1e-2, self.results[0])
        self.module, self.archive = folder / "model.swm", folder / "inputs.npz"
        np.savez(self.archive, allow_pickle=False, **self.inputs)
        for name, array in self.inputs.items():
            np.save(folder / f"{name}.npy", array)
        self.compile_seconds = {
            STEPWELL: processes.wall_seconds(
                [BIN / "stepwell", "compile", self.path, "-o", self.module]
            )
        }
        self.iree_variants = self._compile_for_iree(
            ["O2", "im2col"] if "pixels" in self.inputs else ["O2"]
        )

    def _compile_for_iree(self, variants: list[str]) -> list[str]:
        """Gives those that compile and are right. Its import is left out of its time."""
        model = onnx.load(self.path)
        model.graph.name = "main"
        del model.graph.value_info[:]
        ports = *model.graph.input, *model.graph.output
        for port, array in zip(ports, (*self.inputs.values(), *self.results), strict=True):
            for size, number in zip(port.type.tensor_type.shape.dim, array.shape, strict=True):
                size.dim_value = number
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        onnx.save(model, self.folder / "pinned.onnx")
        upgrade = ["--opset-version=17"] if model.opset_import[0].version < 17 else []
        text, working = self.folder / "model.mlir", []
        for variant in variants:
            flags = (
                *iree.CPU_FLAGS,
                ROOMY_STACK,
                *(iree.VARIANTS | iree.CONVOLUTION_VARIANTS)[variant],
            )
            try:
                if not text.exists():
                    processes.run(
                        [
                            PEERS / "iree-import-onnx",
                            self.folder / "pinned.onnx",
                            *upgrade,
                            "-o",
                            text,
                        ]
                    )
                seconds = processes.wall_seconds(
                    [PEERS / "iree-compile", text, *flags, "-o", f"{self.folder}/{variant}.vmfb"]
                )
                OnIree(variant, self, [0]).verify()
            except BenchError as error:
                print(f"{self.path.name}, IREE {variant}: {str(error)[:300]}", file=sys.stderr)
                continue
            self.compile_seconds[IREE] = min(seconds, self.compile_seconds.get(IREE, seconds))
            working.append(variant)
        return working

    def check(self, family: str, got: Any) -> None:
        expected = self.results[0]
        if got.shape != expected.shape or not np.allclose(got, expected, 0, self.tolerance):
            raise BenchError(f"{family} gives a wrong result")

    def count_streamed_bytes(self) -> int:
        """What a call must read: its inputs, and the weights that it does not merely look up."""
        graph = onnx.load(self.path).graph
        read = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
        weights = (onnx.numpy_helper.to_array(x) for x in graph.initializer if x.name in read)
        return sum(array.nbytes for array in (*weights, *self.inputs.values()))

    def enter(self, cpus: Sequence[int]) -> list[timing.Contender]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(cpus)
        session = onnxruntime.InferenceSession(self.path, options)
        module = stepwell.load(self.module, threads=len(cpus))

        def call() -> Any:
            results = module(**self.inputs)
            return results[0] if isinstance(results, tuple) else results

        return [
            InProcess(STEPWELL, call, self, cpus),
            InProcess(ONNX_RUNTIME, lambda: session.run(None, self.inputs)[0], self, cpus),
            *(OnIree(variant, self, cpus) for variant in self.iree_variants),
        ]
