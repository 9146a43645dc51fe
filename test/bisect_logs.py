"""Logs for the tests of `bisect`: made by mlir-opt or from given dumps, and then edited."""

import re
import subprocess
from pathlib import Path

MLIR_OPT = "/usr/lib/llvm-22/bin/mlir-opt"
BANNER = re.compile(r"^(?=// -----// IR Dump )", re.MULTILINE)


def run_passes(program, pipeline, *flags):
    """Returns what mlir-opt prints beside its result."""
    command = [MLIR_OPT, "--mlir-disable-threading", f"--pass-pipeline=builtin.module({pipeline})"]
    done = subprocess.run([*command, *flags], input=program, capture_output=True, text=True)
    return done.stderr


def join_dumps(*dumps, when="After"):
    """Each of `dumps` is the name of a pass, and some IR."""
    return "".join(
        f"// -----// IR Dump {when} SomePass ({name}) //----- //\n{text.strip()}\n\n"
        for name, text in dumps
    )


def plant(log, name, old, new, holding=""):
    """Edits the first dump whose banner has `name`, and whose text has `holding` and the pattern
    `old`. Returns the log, and the line of that banner."""
    dumps = BANNER.split(log)
    for i, dump in enumerate(dumps):
        if name in dump.split("\n")[0] and holding in dump and re.search(old, dump):
            dumps[i] = re.sub(old, new, dump, count=1)
            return "".join(dumps), "".join(dumps[:i]).count("\n") + 1
    raise AssertionError(f"no dump of {name} has {old}")


def save(text, name="compile.log"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def blamed(report):
    culprit = report["culprit"]
    return culprit and (culprit["pass"], culprit["line"])
