"""`make run`: compiles examples/matmul.mlir, checks its answer against NumPy's, and times it."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path("build/example")
SIZE = 1024
# Rounding leaves about 1e-4 in these sums of 1024 products, and the typical product is 0.25.
TOLERANCE = 1e-3


def stepwell(*arguments: str) -> str:
    """Shows a command as a user would type it, runs it, and returns its standard output."""
    argv = ["build/bin/stepwell", *arguments]
    print("\n$", shlex.join(argv), flush=True)
    done = subprocess.run(argv, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}error: stepwell {arguments[0]} failed")
    return done.stdout


def main() -> None:
    (ROOT / FOLDER).mkdir(parents=True, exist_ok=True)
    a, b = np.random.default_rng().uniform(-1, 1, (2, SIZE, SIZE)).astype(np.float32)
    np.save(ROOT / FOLDER / "a.npy", a)
    np.save(ROOT / FOLDER / "b.npy", b)
    module = f"{FOLDER}/matmul.swm"
    inputs = [f"--input=@{FOLDER}/a.npy", f"--input=@{FOLDER}/b.npy"]

    print(stepwell("compile", "examples/matmul.mlir", "-o", module), end="")
    print(stepwell("run", module, *inputs, f"--output=@{FOLDER}/c.npy"), end="")
    # Before NumPy multiplies: its threads spin for a while afterwards, and would take our cores.
    timing = json.loads(stepwell("bench", module, *inputs, "--json"))

    error = np.abs(np.load(ROOT / FOLDER / "c.npy") - a.astype(np.float64) @ b).max()
    if not error <= TOLERANCE:
        sys.exit(f"error: the result differs from NumPy's by {error:.1e}, more than {TOLERANCE}")
    print(f"\nCorrect: on random data, within {error:.1e} of NumPy's f64 product.")
    print(
        f"{SIZE}x{SIZE}x{SIZE} f32 matmul on all cores: {timing['gflops']:.1f} GFLOP/s "
        f"({timing['median_ms']:.2f} ms, the median of {timing['runs']} runs)"
    )


if __name__ == "__main__":
    main()
