"""Runs clang-tidy, skipping a file only if that very content has already passed.

A pass is remembered under a digest of all that decides it: the tool, its settings, the compile
command, and the bytes of the file and of every header that it reaches. The checkout's own path is
left out, so a fresh clone gains from the runs of another.

Nearly all of the time for a source of the compiler goes on walking MLIR's headers. So those sources
are checked several at a time, as one file that includes them.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = ["clang-tidy-22", "--quiet", "--warnings-as-errors=*"]
JOBS = len(os.sched_getaffinity(0))
MOST_AT_ONCE = 16
# What a source declares for itself, and so may share with no other in its batch.
PRIVATE_NAME = re.compile(
    r"^(?:(?:struct|class|enum class|enum|using) (\w+)\b(?<!namespace)"
    r"|(?:static|constexpr)\b[^=;{]*?(\w+)(?:\(| =|\[))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Unit:
    """One entry of a build folder's compile_commands.json."""

    source: Path
    build: Path
    directory: str
    arguments: tuple[str, ...]


def read_units(builds: Iterable[Path], sources: set[Path]) -> list[Unit]:
    """Gives each source its command from the first build folder that compiles it."""
    units: dict[Path, Unit] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["directory"], entry["file"]).resolve()
            if source in sources and source not in units:
                arguments = tuple(shlex.split(entry["command"]))
                units[source] = Unit(source, build, entry["directory"], arguments)
    return list(units.values())


def without_precompiled_header(arguments: Sequence[str]) -> list[str]:
    """The header's text is still included, so a scan sees the files that went into it."""
    kept = list(arguments)
    if "-include-pch" in kept:
        at = kept.index("-include-pch")
        del kept[at - 1 : at + 3]  # -Xclang -include-pch -Xclang FILE
    return kept


def scan_includes(units: Sequence[Unit]) -> dict[Path, set[Path]]:
    """Maps each source to every file that it reads. One that does not preprocess is left out."""
    entries = [
        {
            "directory": unit.directory,
            "file": str(unit.source),
            "arguments": without_precompiled_header(unit.arguments),
        }
        for unit in units
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(entries, database)
        database.flush()
        scan = ["clang-scan-deps-22", "-format=experimental-full", "-j", str(JOBS)]
        done = subprocess.run(
            [*scan, "-compilation-database", database.name], stdout=subprocess.PIPE, text=True
        )
    resolve = functools.cache(lambda name: Path(name).resolve())
    return {
        resolve(command["input-file"]): set(map(resolve, command["file-deps"]))
        for unit in json.loads(done.stdout or "{}").get("translation-units", [])
        for command in unit["commands"]
    }


def fingerprint_units(
    root: Path, units: Sequence[Unit], includes: dict[Path, set[Path]]
) -> dict[Unit, str]:
    version = subprocess.check_output([TIDY[0], "--version"], text=True)

    @functools.cache
    def describe(path: Path) -> str:
        # CMake writes the checkout's path into the precompiled header's source.
        content = path.read_bytes().replace(bytes(root), b"<root>")
        return f"{path} {hashlib.sha256(content).hexdigest()}"

    def fingerprint(unit: Unit) -> str:
        files = includes[unit.source]
        folders = {parent for file in files if file.is_relative_to(root) for parent in file.parents}
        settings = {path for folder in folders if (path := folder / ".clang-tidy").exists()}
        command = [part.replace(str(root), "<root>") for part in (*TIDY, *unit.arguments)]
        inputs = sorted(describe(path).replace(str(root), "<root>") for path in files | settings)
        return hashlib.sha256(json.dumps([version, command, inputs]).encode()).hexdigest()

    return {unit: fingerprint(unit) for unit in units if unit.source in includes}


def shared_flags(unit: Unit) -> list[str]:
    return list(unit.arguments[1 : unit.arguments.index("-o")])


def make_batches(units: Sequence[Unit]) -> list[list[Unit]]:
    """Groups the users of a precompiled header that have the same flags and no name in common."""
    batches: list[tuple[list[Unit], set[str]]] = []
    alone = [[unit] for unit in units if "-include-pch" not in unit.arguments]
    for unit in units:
        if [unit] in alone:
            continue
        text = unit.source.read_text()
        names = {"".join(match) for match in PRIVATE_NAME.findall(text)}
        for members, taken in batches:
            if (
                len(members) < MOST_AT_ONCE
                and not names & taken
                and shared_flags(unit) == shared_flags(members[0])
                # One would reach into every source after it.
                and using_directives(text) == using_directives(members[0].source.read_text())
            ):
                members.append(unit)
                taken |= names
                break
        else:
            batches.append(([unit], names))
    return [members for members, _ in batches] + alone


def using_directives(text: str) -> list[str]:
    return re.findall(r"^using namespace .*", text, re.MULTILINE)


def tidy(root: Path, batch: Sequence[Unit]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as whole:
        arguments = ["-p", str(batch[0].build), str(batch[0].source)]
        if len(batch) > 1:
            whole.writelines(f'#include "{unit.source}" // NOLINT\n' for unit in batch)
            whole.flush()
            settings = [f"--config-file={root}/.clang-tidy", r"--header-filter=\.(h|cpp)$"]
            arguments = [*settings, whole.name, "--", *shared_flags(batch[0])]
        return subprocess.run(
            [*TIDY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )


def run_tidy(root: Path, files: Sequence[Path], builds: Sequence[Path], cache: Path) -> bool:
    """Checks `files`, headers through the sources that include them. True if all are clean."""
    units = read_units(builds, set(files))
    includes = scan_includes(units)
    fingerprints = fingerprint_units(root, units, includes)
    cache.mkdir(parents=True, exist_ok=True)

    unreached = set(files).difference(*includes.values())
    for path in sorted(unreached):
        print(f"error: {path.relative_to(root)}: no build compiles it, so it cannot be checked")

    def check(batch: list[Unit]) -> bool:
        done = tidy(root, batch)
        # They may still clash, so only a source alone can be blamed for not compiling.
        if len(batch) > 1 and "[clang-diagnostic-" in done.stdout:
            half = len(batch) // 2
            return check(batch[:half]) & check(batch[half:])
        places = re.findall(r"^(.+?):\d+:\d+: error:", done.stdout, re.MULTILINE)
        blamed = {Path(place).resolve() for place in places if done.returncode == 1}
        for unit in batch:
            print(f"  {unit.source.relative_to(root)}", flush=True)
            is_clean = done.returncode == 0 or (blamed and not blamed & includes[unit.source])
            # An edit since the scan means that what passed is not what the fingerprint describes.
            if is_clean and fingerprint_units(root, [unit], includes)[unit] == fingerprints[unit]:
                (cache / fingerprints[unit]).touch()
        if done.returncode != 0:
            print(done.stdout, flush=True)
        return done.returncode == 0

    due = [unit for unit, name in fingerprints.items() if not (cache / name).exists()]
    print(f"{len(due)} files to check; {len(fingerprints) - len(due)} have passed", flush=True)
    with ThreadPoolExecutor(JOBS) as pool:
        clean = list(pool.map(check, make_batches(due)))
    return all(clean) and not unreached
