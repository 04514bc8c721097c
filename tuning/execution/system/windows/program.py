"""A running program, in a job object of its own."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tuning.execution.resources import own_work
from tuning.execution.system.windows import commands, kernel, trees

if TYPE_CHECKING:
    import psutil

assert sys.platform == "win32"

_CHUNK = 2**16  # bytes
_TIME_TO_DRAIN = 5.0  # seconds; only a process outside the job can keep a pipe open for longer


class Program:
    """See `tuning.execution.system`."""

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        readers: Sequence[Callable[[bytes], None]],
        tree: trees.Tree,
    ) -> None:
        import psutil  # noqa: F401 (it is slow to import, which must not count as the program's time)

        self.status: int | None = None
        self.cpu, self.largest = 0.0, 0
        self._tree = tree
        self._threads: dict[int, float] = {}  # their CPU seconds, by id
        variables = {**os.environ, **{name.upper(): value for name, value in environment.items()}}
        # Suspended, it starts no child before it is in the job. In a group of its own, it gets no Ctrl-C.
        flags = kernel.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        self._process = subprocess.Popen(
            commands.command_line(arguments, folder, variables.get("PATH")),
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            creationflags=flags if kernel.has_console() else flags | subprocess.CREATE_NO_WINDOW,
        )
        # Windows cannot wait for pipes and a process at once.
        self._copiers = [
            threading.Thread(target=_copy, args=pair, daemon=True)
            for pair in zip((self._process.stdout, self._process.stderr), readers, strict=True)
        ]
        try:
            with own_work("start the program"):
                tree.started(self._process.pid)
                for copier in self._copiers:
                    copier.start()
                self.start = self.end = time.perf_counter()
                kernel.resume(self._process.pid)
        except BaseException:
            self._process.kill()
            raise

    def wait(self, patience: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.status = self._process.wait(max(patience, 0.001))
            self.end = time.perf_counter()

    def poll(self) -> "list[psutil.Process]":
        import psutil

        members, counted = [], self._tree.job.cpu()
        for pid in self._tree.job.pids():
            with suppress(psutil.Error, OSError):
                members.append(process := psutil.Process(pid))
                self.largest = max(self.largest, process.memory_info().peak_wset)
                if not counted:  # Wine keeps no account for a job or a process, but does for a thread.
                    self._threads |= {one.id: one.user_time + one.system_time for one in process.threads()}
        self.cpu = counted or max(self.cpu, sum(self._threads.values()))
        return members

    def close(self) -> None:
        try:
            self.cpu = self._tree.job.cpu() or self.cpu
            self.largest = max(self.largest, kernel.peak_memory(vars(self._process)["_handle"]))
        finally:
            self._tree.kill()
        self._process.poll()
        for copier in self._copiers:
            copier.join(_TIME_TO_DRAIN)


def _copy(pipe: IO[bytes], reader: Callable[[bytes], None]) -> None:
    with pipe:
        while data := pipe.read(_CHUNK):
            reader(data)


def memory_share(process: "psutil.Process") -> int:
    """The working set. Without fork, processes share little but their DLLs."""
    return process.memory_info().rss
