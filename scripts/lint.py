"""`make lint` and `make format`: every linter, on every file that git does not ignore."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tidy import run_tidy

ROOT = Path(__file__).resolve().parent.parent
# The first build folder that compiles a file gives its flags.
BUILDS = [ROOT / "build", ROOT / "build" / "lint"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stepwell" / "clang-tidy"


def list_files() -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def is_python(path: Path) -> bool:
    if path.suffix:
        return path.suffix in {".py", ".pyi"}
    first_line = path.read_bytes().partition(b"\n")[0]
    return first_line.startswith(b"#!") and b"python" in first_line


def succeeds(*argv: str | Path) -> bool:
    return subprocess.run(argv, cwd=ROOT).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="rewrite the files instead")
    options = parser.parse_args()

    files = list_files()
    cpp = [path for path in files if path.suffix in {".c", ".cpp", ".h"}]
    formatted = cpp + [path for path in files if path.suffix == ".js"]
    python = [path for path in files if is_python(path)]
    typed = [path for path in python if not path.is_relative_to(ROOT / "test")]
    ruff = (sys.executable, "-m", "ruff")
    mypy = (sys.executable, "-m", "mypy", "--strict", "--scripts-are-modules")

    steps: dict[str, Callable[[], bool]]
    if options.format:
        steps = {
            "clang-format": lambda: succeeds("clang-format-22", "-i", *formatted),
            "ruff imports": lambda: succeeds(*ruff, "check", "--select=I", "--fix", *python),
            "ruff format": lambda: succeeds(*ruff, "format", *python),
        }
    else:
        steps = {
            "clang-format": lambda: succeeds("clang-format-22", "--dry-run", "-Werror", *formatted),
            "clang-tidy": lambda: run_tidy(ROOT, cpp, BUILDS, CACHE),
            "ruff check": lambda: succeeds(*ruff, "check", *python),
            "ruff format": lambda: succeeds(*ruff, "format", "--diff", *python),
            "mypy": lambda: succeeds(*mypy, *typed),
        }

    failed = []
    for name, step in steps.items():
        print(f"=== {name} ===", flush=True)
        if not step():
            failed.append(name)
    if failed:
        print(f"error: not clean: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
