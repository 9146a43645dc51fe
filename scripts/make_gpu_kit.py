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

from harness import layers, processes
from harness.errors import BenchError
from harness.matmul import Matmul
from harness.workload import Workload

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 40 << 20
GPU_ROW = re.compile(r"^(vulkan:[a-z][a-z0-9]+) ", re.MULTILINE)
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
    *(Matmul(512, 512, 512, types) for types in ("f32", "f16", "i8")),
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
    def compile_case(case: KitCase) -> None:
        source = kit / f"{case.name}.mlir"
        source.write_text(case.workload.program())
        for row in rows:
            module = kit / "modules" / row.replace(":", "-") / f"{case.name}.swm"
            module.parent.mkdir(parents=True, exist_ok=True)
            processes.run([stepwell, "compile", source, f"--target={row}", "-o", module])
        source.unlink()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_case, CASES))


def describe_origin(stepwell: Path) -> str:
    version = processes.run([stepwell, "--version"]).strip()
    try:
        commit = processes.run(["git", "-C", ROOT, "describe", "--always", "--dirty"]).strip()
    except BenchError:
        return f"GPU kit of {version}"
    return f"GPU kit of {version}, commit {commit}"


def write_kit(programs: Path, kit: Path) -> int:
    """Gives its size in bytes."""
    stepwell = programs / "stepwell"
    rows = GPU_ROW.findall(processes.run([stepwell, "targets"]))
    if not rows:
        raise BenchError(f"{stepwell} lists no GPU target")
    if kit.exists() and any(kit.iterdir()) and not (kit / "origin.txt").exists():
        raise BenchError(f"{kit} holds something else than a kit; name an empty folder")
    shutil.rmtree(kit, ignore_errors=True)
    (kit / "data").mkdir(parents=True)
    (kit / "origin.txt").write_text(describe_origin(stepwell) + "\n")

    shutil.copy(programs / "stepwell-run", kit)
    shutil.copy(ROOT / "scripts/gpu_kit.sh", kit / "run.sh")
    if LOADER.exists() and LOADER_LICENCE.exists():
        (kit / "loader").mkdir()
        shutil.copy(LOADER, kit / "loader")
        shutil.copy(LOADER_LICENCE, kit / "loader")
    compile_all(stepwell, rows, kit)
    lines = (f"{c.name}|{c.kind}|{c.workload.name}|{' '.join(write_data(c, kit))}\n" for c in CASES)
    (kit / "cases.txt").write_text("".join(lines))
    return sum(path.stat().st_size for path in kit.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/gpu-kit"))
    kit = parser.parse_args().folder
    try:
        size = write_kit(Path(os.environ.get("STEPWELL_BIN", ROOT / "build/bin")), kit)
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
    if size >= MOST_BYTES:
        sys.exit(f"error: {kit} has {size / 2**20:.1f} MiB, which is not under {MOST_BYTES >> 20}")
    print(f"Wrote {kit} ({size / 2**20:.1f} MiB). Copy it to a machine with a GPU, and there run:")
    print(f"  sh {kit.name}/run.sh")


if __name__ == "__main__":
    main()
