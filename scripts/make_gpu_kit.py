"""`make gpu-kit`: writes a folder that checks and times the GPU code on another machine."""

import argparse
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpu_race import cases as races
from gpu_race.programs import write_program
from harness import layers, processes
from harness.errors import BenchError
from harness.matmul import Matmul
from harness.workload import Workload

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 40 << 20
GPU_ROW = re.compile(r"^((?:vulkan|cuda|amdgpu):[a-z][a-z0-9_]+) ", re.MULTILINE)
LOADER = Path(f"/usr/lib/{os.uname().machine}-linux-gnu/libvulkan.so.1")
LOADER_LICENCE = Path("/usr/share/doc/libvulkan1/copyright")


@dataclass(frozen=True)
class KitCase:
    workload: Workload
    # "check" is only checked, "time" is timed too, and "large" is left out on software drivers.
    kind: str
    # The data of a large case would not fit: each input is all ones, and the result is all this.
    uniform_result: float | None = None

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "-", self.workload.name).lower()


# No size is a multiple of a tile.
CHECKED: list[Workload] = [
    *(Matmul(67, 131, 93, types) for types in ("f32", "f16", "bf16", "i8", "i32")),
    Matmul(130, 70, 203, transpose_lhs=True, transpose_rhs=True),
    # Rows of whole vectors, which asynchronous copies and TMA need.
    Matmul(200, 136, 328, "bf16"),
    Matmul(136, 264, 200, "f16", transpose_lhs=True, transpose_rhs=True),
    Matmul(77, 150, 61, dynamic=True),
    Matmul(1, 301, 517, "f32xf16", transpose_rhs=True),
    layers.mlp(19, 50, 130),
    layers.convolution("nchw", 13, 10, 21, 3, stride=2),
    layers.convolution("nhwc", 15, 19, None, 3),
    layers.softmax(7, 5003),
    layers.layer_norm(33, 301),
    layers.attention(3, 37, 91, 24, causal=True),
    layers.quantized(4, 3, 192, group=32),
    layers.transpose((5, 67, 45), (2, 0, 1)),
    layers.reduction("sum", "columns", 301, 77),
    layers.reduction("max", "all", 301, 203),
]
TIMED: list[Workload] = [
    *(Matmul(384, 384, 384, types) for types in ("f32", "f16", "i8")),
    layers.convolution("nhwc", 56, 64, 64, 3),
    layers.softmax(12, 128, 128),
    layers.attention(12, 128, 128, 64),
]
SIDE = 4096
LARGE: list[tuple[Workload, float]] = [
    *((Matmul(SIDE, SIDE, SIDE, types), SIDE) for types in ("f32", "f16", "i8")),
    (layers.softmax(SIDE, SIDE), 1 / SIDE),
    (layers.add(SIDE, SIDE), 2),
    (layers.transpose((SIDE, SIDE), (1, 0)), 1),
    (layers.reduction("sum", "rows", SIDE, SIDE), SIDE),
]
CASES = [
    *(KitCase(workload, "check") for workload in CHECKED),
    *(KitCase(workload, "time") for workload in TIMED),
    *(KitCase(workload, "large", result) for workload, result in LARGE),
]


def write_data(case: KitCase, kit: Path) -> list[str]:
    """Gives the flags that pass the inputs and check the result, with paths from `kit`."""
    workload = case.workload
    arguments = workload.operands[: workload.argument_count]
    if case.uniform_result is not None:
        return [
            *(f"--input={tensor}=1" for tensor in arguments),
            f"--expected_output={workload.result}={case.uniform_result}",
            "--expected_f32_threshold=0",
        ]
    problem = workload.problem()
    flags = []
    for index, tensor in enumerate(arguments):
        path = f"data/{case.name}.{index}.bin"
        problem.operands[index].tofile(kit / path)
        flags.append(f"--input={tensor}=@{path}")
    path = f"data/{case.name}.expected.npy"
    np.save(kit / path, problem.expected.astype(workload.result.dtype))
    return [*flags, f"--expected_output=@{path}", f"--expected_f32_threshold={problem.tolerance}"]


def compile_all(stepwell: Path, rows: list[str], kit: Path) -> None:
    def compile_one(module: Path, program: str, targets: list[str]) -> None:
        module.parent.mkdir(parents=True, exist_ok=True)
        source = module.with_suffix(".mlir")
        source.write_text(program)
        try:
            processes.run(
                [stepwell, "compile", source, *(f"--target={t}" for t in targets), "-o", module]
            )
        except BenchError as error:
            raise BenchError(f"{module}: {error}") from None
        source.unlink()

    jobs = [
        (kit / "modules" / row.replace(":", "-") / f"{case.name}.swm", program, [row])
        for case in CASES
        for program in [case.workload.program()]
        for row in rows
    ]
    # One module has all these rows, and the runtime picks the best for its chip.
    if raced := [row for row in rows if not row.startswith("vulkan")]:
        jobs += [
            (kit / "races" / races.module_name(c), write_program(c), raced) for c in races.CASES
        ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda job: compile_one(*job), jobs))


def copy_stripped(binary: Path, kit: Path) -> None:
    processes.run(["llvm-strip-22", "--strip-debug", binary, "-o", kit / binary.name])


def copy_race(programs: Path, kit: Path) -> None:
    copy_stripped(programs.parent / "lib/libstepwell_runtime.so", kit)
    unused = shutil.ignore_patterns("__pycache__", "programs.py")
    shutil.copytree(ROOT / "bench/gpu_race", kit / "gpu_race", ignore=unused)
    (kit / "harness").mkdir()
    for name in ("__init__.py", "errors.py", "timing.py"):
        shutil.copy(ROOT / "bench/harness" / name, kit / "harness")


def describe_origin(stepwell: Path) -> str:
    version = processes.run([stepwell, "--version"]).strip()
    try:
        commit = processes.run(["git", "-C", ROOT, "describe", "--always", "--dirty"]).strip()
    except BenchError:
        return f"GPU kit of {version}"
    return f"GPU kit of {version}, commit {commit}"


def write_kit(programs: Path, kit: Path, wanted: list[str]) -> int:
    """For the `wanted` rows, or else for all. Gives its size in bytes."""
    stepwell = programs / "stepwell"
    rows = GPU_ROW.findall(processes.run([stepwell, "targets"]))
    if not rows:
        raise BenchError(f"{stepwell} lists no GPU target")
    if unknown := set(wanted) - set(rows):
        raise BenchError(f"{min(unknown)} is none of the GPU rows: {', '.join(rows)}")
    if kit.exists() and any(kit.iterdir()) and not (kit / "origin.txt").exists():
        raise BenchError(f"{kit} holds something else than a kit; name an empty folder")
    shutil.rmtree(kit, ignore_errors=True)
    (kit / "data").mkdir(parents=True)
    (kit / "origin.txt").write_text(describe_origin(stepwell) + "\n")

    copy_stripped(programs / "stepwell-run", kit)
    shutil.copy(ROOT / "scripts/gpu_kit.sh", kit / "run.sh")
    if LOADER.exists() and LOADER_LICENCE.exists():
        (kit / "loader").mkdir()
        shutil.copy(LOADER, kit / "loader")
        shutil.copy(LOADER_LICENCE, kit / "loader")
    copy_race(programs, kit)
    compile_all(stepwell, wanted or rows, kit)
    lines = (f"{c.name}|{c.kind}|{c.workload.name}|{' '.join(write_data(c, kit))}\n" for c in CASES)
    (kit / "cases.txt").write_text("".join(lines))
    return sum(path.stat().st_size for path in kit.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/gpu-kit"))
    parser.add_argument("--target", action="append", default=[], help="only this row; repeatable")
    options = parser.parse_args()
    kit = options.folder
    try:
        size = write_kit(
            Path(os.environ.get("STEPWELL_BIN", ROOT / "build/bin")), kit, options.target
        )
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
    if size >= MOST_BYTES:
        sys.exit(f"error: {kit} has {size / 2**20:.1f} MiB, which is not under {MOST_BYTES >> 20}")
    print(f"Wrote {kit} ({size / 2**20:.1f} MiB). Copy it to a machine with a GPU, and there run:")
    print(f"  sh {kit.name}/run.sh")


if __name__ == "__main__":
    main()
