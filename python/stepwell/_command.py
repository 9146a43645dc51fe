"""The `stepwell` command that the package holds.

The compiler runs as that command, so its LLVM never meets another one in this process.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ._native import Error

COMMAND = Path(__file__).parent / "bin" / "stepwell"
STANDARD_ERROR = 2
# The status with which the system's loader gives up.
NO_LIBRARY = 127
MISSING = (
    "error: Stepwell's compiler lacks a library; on Debian 12, run: "
    "apt-get install libmlir-22 libonnx1 libprotobuf32"
)


def run(arguments: Sequence[str], text: bytes, folder: str | None) -> None:
    """Gives it `text` to read, and passes on its notes. It shows its progress on our terminal."""
    with ExitStack() as stack:
        terminal = []
        if os.isatty(STANDARD_ERROR):
            terminal = [os.dup(STANDARD_ERROR)]
            stack.callback(os.close, *terminal)
        done = subprocess.run(
            [COMMAND, *arguments],
            input=text,
            capture_output=True,
            cwd=folder,
            pass_fds=terminal,
            env=os.environ | ({"STEPWELL_PROGRESS_FD": str(*terminal)} if terminal else {}),
        )
    message = done.stderr.decode(errors="replace")
    if done.returncode == NO_LIBRARY:
        raise Error(MISSING)
    if done.returncode != 0:
        raise Error(message.rstrip() or f"the compiler was ended by signal {-done.returncode}")
    sys.stderr.write(message)


def main() -> None:
    """What `pip` installs as `stepwell`."""
    # Told this, the loader only lists the libraries.
    listing = subprocess.run(
        [COMMAND], env=os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}, capture_output=True
    )
    if b"not found" in listing.stdout:
        sys.exit(MISSING)
    os.execv(COMMAND, ["stepwell", *sys.argv[1:]])
