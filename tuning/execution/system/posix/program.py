"""A running program, started through a launcher."""

import atexit
import io
import marshal
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tuning.execution.resources import ResourceError, own_work
from tuning.execution.system.posix import launcher
from tuning.execution.system.posix.trees import Tree

if TYPE_CHECKING:
    import psutil

_CHUNK = 2**20  # bytes; no less than a pipe holds
_TIME_TO_DIE = 10.0  # seconds; a large program takes a while to free its memory
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


class _Launcher:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        self.socket.setblocking(True)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", launcher.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

    def request(self, request: bytes, streams: list[int]) -> bytes:
        """The report on a program's start. It is empty if the launcher has been killed."""
        ours, theirs = os.pipe()
        with io.FileIO(ours) as report:
            with io.FileIO(theirs, "w"), suppress(ConnectionError):
                socket.send_fds(self.socket, [b"."], [*streams, theirs])
                self.socket.sendall(request)
            return report.readall()

    def close(self) -> None:
        """Waiting for it adds the programs' CPU time to this process's, where `time` looks for it."""
        self.socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)


_idle: list[_Launcher] = []


def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


atexit.register(_close_idle)
os.register_at_fork(after_in_child=_close_idle)


class Program:
    """See `tuning.execution.system`."""

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        readers: Sequence[Callable[[bytes], None]],
        tree: Tree,
    ) -> None:
        from tuning.execution.system.posix.cpu import CpuClock  # psutil is slow to import

        self.status: int | None = None
        self.largest = 0
        self._tree = tree
        self._clock = CpuClock(tree.environment)
        self._cpu = self._leader_cpu = 0.0
        # Unlike the default selector, this one needs no file of its own.
        self._files = selectors.PollSelector()
        variables = {**os.environ, "PWD": str(folder), **environment, **tree.environment}
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
        request = marshal.dumps((list(map(os.fsencode, arguments)), os.fsencode(folder), encoded))
        with ExitStack() as stack:
            with own_work("start the program"), ExitStack() as written:
                streams = []
                for reader in readers:
                    ours, theirs = os.pipe()
                    written.callback(os.close, theirs)
                    stack.callback(os.close, ours)
                    self._files.register(ours, selectors.EVENT_READ, reader)
                    streams.append(theirs)
                report = self._start(request, streams)
            stack.callback(self._release_launcher)
            self._pid, self.start, self._cpu_before = marshal.load(report)
            self.end = self.start
            if failure := report.read():
                number, text, name = marshal.loads(failure)
                raise ValueError(text) if number is None else OSError(number, text, os.fsdecode(name))
            tree.started(self._pid)
            self._files.register(self._launcher.socket, selectors.EVENT_READ)
            self._closing = stack.pop_all()

    def wait(self, patience: float) -> None:
        for key, _ in self._files.select(patience):
            if key.data is None:
                self._read_end()
                if self.status is not None:
                    self._files.unregister(key.fileobj)
            elif data := os.read(key.fd, _CHUNK):
                key.data(data)
            else:
                self._files.unregister(key.fileobj)

    def poll(self) -> "list[psutil.Process]":
        self._cpu = self._clock.read(self._pid, self._leader_cpu)
        return self._clock.members

    @property
    def cpu(self) -> float:
        return max(self._cpu, self._leader_cpu)

    def close(self) -> None:
        with self._closing:
            try:
                for _ in range(2):  # what is left in the pipes, then their ends
                    self.wait(0)
            finally:
                # A pipe that is still open shows a descendant, which may have left the process group.
                self._tree.kill(search=bool(self._files.get_map()))
            deadline = time.monotonic() + _TIME_TO_DIE
            while self.status is None and time.monotonic() < deadline:
                self.wait(0.05)

    def _start(self, request: bytes, streams: list[int]) -> io.BytesIO:
        while True:
            try:
                self._launcher, is_new = _idle.pop(), False
            except IndexError:
                self._launcher, is_new = _Launcher(), True
            report = b""
            try:
                if report := self._launcher.request(request, streams):
                    return io.BytesIO(report)
            finally:
                if not report:
                    self._launcher.close()
            if is_new:
                raise ResourceError(
                    "Evotune cannot start the program, because the process that launches it has ended. The "
                    "machine may be out of memory or processes. The test is not recorded."
                )

    def _read_end(self) -> None:
        """Take the launcher's next message."""
        message = b""
        with suppress(ConnectionError):
            message = self._launcher.socket.recv(launcher.END.size, socket.MSG_WAITALL)
        if not message:  # The launcher was killed, and the program will now be.
            self.status, self.end = -signal.SIGKILL, time.perf_counter()
            return
        pid, status, end, cpu, largest = launcher.END.unpack(message)
        if pid == self._pid:  # Others are children that were killed before they got a request.
            self.status, self.end, self.largest = status, end, largest * _MAXRSS_UNIT
            self._leader_cpu = max(0.0, cpu - self._cpu_before)

    def _release_launcher(self) -> None:
        if self.status is None:
            self._launcher.close()
        else:
            _idle.append(self._launcher)


def memory_share(process: "psutil.Process") -> int:
    """The proportional set size, in which a page that n processes share counts 1/n. macOS lacks it."""
    return process.memory_full_info().pss if sys.platform == "linux" else process.memory_info().rss
