"""What every pytest suite shares: the built commands, the corpus and the optional tests.

STEPWELL_BIN names the folder of the commands (default: build/bin), and STEPWELL_CORPUS that of the
outside programs (default: ../shared).
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# Only there to end a hang: no test measures time.
TIMEOUT_SECONDS = 600
OPTIONAL = ("long", "models")
# Each test compiles for itself, unless it is about the cache.
os.environ["STEPWELL_CACHE_MIB"] = "0"


@dataclass(frozen=True)
class Command:
    """A program, behind its emulator if it has one. Calling it runs it to its end."""

    argv: tuple

    def __call__(self, *arguments, status=0, **options):
        """Returns the `CompletedProcess`, and fails the test on any exit status but `status`.

        `status=None` takes 0 or 1. `options` go to `subprocess.run`; pass `text=False` for bytes.
        """
        argv = [str(word) for word in (*self.argv, *arguments)]
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run(argv, **{"timeout": TIMEOUT_SECONDS, **defaults, **options})
        if done.returncode not in ((0, 1) if status is None else (status,)):
            pytest.fail(
                f"exit status {done.returncode} from: {' '.join(argv)}\n"
                f"stdout: {str(done.stdout)[-2000:]}\nstderr: {str(done.stderr)[:6000]}",
                pytrace=False,
            )
        return done


def pytest_addoption(parser):
    for marker in OPTIONAL:
        parser.addoption(f"--{marker}", action="store_true", help=f"also run those marked {marker}")


def pytest_collection_modifyitems(config, items):
    for marker in OPTIONAL:
        if not config.getoption(f"--{marker}"):
            config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(marker)])
            items[:] = [i for i in items if not i.get_closest_marker(marker)]


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture(scope="session")
def bin_dir():
    return Path(os.environ.get("STEPWELL_BIN", ROOT / "build" / "bin")).resolve()


@pytest.fixture(scope="session")
def command(bin_dir):
    """Makes a `Command` from a built program's name or any path, with an emulator's words first."""

    def make(program, emulator=()):
        path = bin_dir / program
        if not path.exists():
            pytest.fail(f"{path} is not built; `make test` builds it", pytrace=False)
        return Command((*emulator, path))

    return make


@pytest.fixture(scope="session")
def stepwell(command):
    return command("stepwell")


@pytest.fixture(scope="session")
def stepwell_run(command):
    return command("stepwell-run")


@pytest.fixture(scope="session")
def corpus():
    path = Path(os.environ.get("STEPWELL_CORPUS", ROOT.parent / "shared")).resolve()
    if not (path / "cases").is_dir():
        pytest.skip(f"no corpus at {path}; set STEPWELL_CORPUS")
    return path
