"""A contender in a process of its own, which bench/worker/Main.cpp implements."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import machine
from .case import Case
from .errors import BenchError
from .processes import confined_to


def list_read_flags(streamed_bytes: int, cpus: Sequence[int]) -> list[str]:
    """For the job `read`, with a buffer that no cache can hold."""
    buffer_bytes = max(512 << 20, 8 * machine.last_level_cache_bytes(list(cpus)))
    return [f"--bytes={streamed_bytes}", f"--buffer-bytes={buffer_bytes}"]


class Worker:
    """The process is stopped between requests, so its spinning threads slow nobody else."""

    def __init__(
        self,
        family: str,
        command: Sequence[str | Path],
        cpus: Sequence[int],
        case: Case | None,
        env: Mapping[str, str] = {},
    ) -> None:
        self.family = family
        self._case = case
        with confined_to(cpus):
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, **env},
            )
        self.variant, self.version = self._ask("describe").split("\t")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def sample(self, calls: int, samples: int) -> list[float]:
        return [float(word) for word in self._ask(f"time {calls} {samples}").split()]

    def verify(self) -> None:
        if self._case:
            self._ask(f"save {self._case.answer}")
            self._case.check_answer()

    def resident_bytes(self) -> int:
        """The most that it has held in memory, above what it held before it had operands."""
        return int(self._ask("memory"))

    def _ask(self, request: str) -> str:
        process = self._process
        assert process.stdin
        assert process.stdout
        process.send_signal(signal.SIGCONT)
        try:
            os.write(process.stdin.fileno(), os.fsencode(f"{request}\n"))
            reply: str = process.stdout.readline()
        except BrokenPipeError:
            reply = ""
        if not reply:
            process.communicate()
            raise BenchError(f"the worker for {self.family} ended with status {process.returncode}")
        process.send_signal(signal.SIGSTOP)
        if process.returncode is None:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return reply.removesuffix("\n")
