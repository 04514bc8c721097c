"""Runs a program once, and leaves none of its processes behind."""

import math
import os
import selectors
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tuning.execution.resources import is_shortage, own_work, resource_error
from tuning.execution.trees import Tree
from tuning.programs.output import Capture

if TYPE_CHECKING:
    from tuning.programs.cpu import CpuClock

_CHUNK = 2**20  # bytes; no less than a pipe holds
_POLL_EVERY = 0.02  # seconds between two readings of a tree's CPU time
_POLLING_SHARE = 0.02  # of a core; where a reading costs more, readings become rarer


class Ending(NamedTuple):
    status: int | None  # the return code, or None if the program was stopped at a limit
    seconds: float  # on the wall clock
    cpu: float  # seconds; unless the tree was polled, only of the program and the children that it waited for


def launch(
    arguments: Sequence[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    wall_limit: float,
    cpu_limit: float | None,
    stdout: Capture,
    stderr: Capture,
    guarded: bool,
) -> Ending:
    """Run a program until it ends or reaches a limit. With a `cpu_limit`, its whole tree is polled.

    An OSError says that something is wrong with the program. Evotune's own troubles raise a ResourceError.
    """
    with own_work("start the process that guards the program"):
        tree = Tree(guarded=guarded)
    try:
        clock = None
        if cpu_limit is not None:
            from tuning.programs.cpu import CpuClock  # psutil is slow to import

            clock = CpuClock(tree.environment)
        start = time.perf_counter()
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **environment, **tree.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
    except BaseException as error:
        tree.kill(search=False)
        if is_shortage(error):
            raise resource_error("start the program", error) from error
        raise
    # Unlike the default selector, this one needs no file of its own, so nothing fails before the `try`.
    with own_work("follow the program"), process, selectors.PollSelector() as streams:
        try:
            tree.started(process.pid)
            for pipe, capture in ((process.stdout, stdout), (process.stderr, stderr)):
                assert pipe is not None
                streams.register(pipe, selectors.EVENT_READ, capture)
            waiter = _Waiter(process)
            waiter.start()
            cpu = _follow(waiter, streams, start + wall_limit, clock, cpu_limit or math.inf)
            if end := waiter.end:
                cpu = clock.read(process.pid, waiter.cpu) if clock else waiter.cpu
            seconds = (end or time.perf_counter()) - start
            for _ in range(2):  # what is left in the pipes, then their ends
                _copy(streams, 0)
        finally:
            # A pipe that is still open shows a descendant, which may have left the process group.
            tree.kill(search=guarded or process.returncode is None or bool(streams.get_map()))
    return Ending(process.returncode if end else None, seconds, cpu)


class _Waiter(threading.Thread):
    """Notes the moment at which a program ends, and the CPU time that the system reports for it."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(daemon=True)
        self.process = process
        self.end: float | None = None
        self.cpu = 0.0

    def run(self) -> None:
        with suppress(ChildProcessError):  # A program that was killed may have been waited for already.
            _, status, usage = os.wait4(self.process.pid, 0)
            self.process.returncode = os.waitstatus_to_exitcode(status)
            self.cpu = usage.ru_utime + usage.ru_stime
        self.process.wait()
        self.end = time.perf_counter()


def _follow(
    waiter: _Waiter,
    streams: selectors.BaseSelector,
    deadline: float,
    clock: "CpuClock | None",
    cpu_limit: float,
) -> float:
    """Copy output until the program ends or reaches a limit. Give the last reading of its CPU time."""
    cpu, next_poll = 0.0, time.perf_counter() + _POLL_EVERY if clock else math.inf
    while waiter.end is None and cpu < cpu_limit and (now := time.perf_counter()) < deadline:
        patience = min(deadline, next_poll) - now
        if clock and patience <= 0:
            before = time.thread_time()
            cpu = clock.read(waiter.process.pid)
            next_poll = now + max(_POLL_EVERY, (time.thread_time() - before) / _POLLING_SHARE)
        elif streams.get_map():  # The program's children may keep the pipes open after its end.
            _copy(streams, min(patience, 0.05))
        else:
            waiter.join(min(patience, 60))
    return cpu


def _copy(streams: selectors.BaseSelector, patience: float) -> None:
    for key, _ in streams.select(patience):
        if data := os.read(key.fd, _CHUNK):
            key.data.write(data)
        else:
            streams.unregister(key.fileobj)
