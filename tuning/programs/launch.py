"""Runs a program once, measures it, and leaves none of its processes behind."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tuning.execution.resources import is_shortage, own_work, resource_error
from tuning.execution.system import program, trees
from tuning.programs.output import Capture

if TYPE_CHECKING:
    import psutil

_POLL_EVERY = 0.02  # seconds between two readings of a tree's CPU time, or of its memory
_POLLING_SHARE = 0.02  # of a core; where a reading costs more, readings become rarer
_LONGEST_PAUSE = 0.5  # seconds; with no CPU limit to keep, the pauses grow to this as the run goes on


class Ending(NamedTuple):
    status: int | None  # the return code, or None if the program was stopped at a limit
    seconds: float  # on the wall clock
    cpu: float  # seconds
    memory: int  # bytes at the peak, or 0 if unknown

    def metrics(self) -> dict[str, float]:
        times = {"wall_time": round(self.seconds, 6), "cpu_time": round(self.cpu, 6)}
        return times | ({"memory": float(self.memory)} if self.memory else {})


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
    """Run a program until it ends or reaches a limit.

    An OSError says that something is wrong with the program. Evotune's own troubles raise a ResourceError.
    """
    with own_work("start the process that guards the program"):
        tree = trees.Tree(guarded=guarded)
    try:
        running = program.Program(arguments, folder, environment, (stdout.write, stderr.write), tree)
    except BaseException as error:
        tree.kill(search=False)
        if is_shortage(error):
            raise resource_error("start the program", error) from error
        raise
    with own_work("follow the program"), closing(running):
        memory = _follow(running, running.start + wall_limit, cpu_limit)
        status = running.status
        seconds = (time.perf_counter() if status is None else running.end) - running.start
        if cpu_limit is not None or seconds > _POLL_EVERY:
            running.poll()
    return Ending(status, seconds, running.cpu, max(memory, running.largest))


def _follow(running: program.Program, deadline: float, cpu_limit: float | None) -> int:
    """Wait until the program ends or reaches a limit. Give the most memory that its tree was seen to hold."""
    memory = 0
    next_poll = next_weighing = running.start + _POLL_EVERY
    while running.status is None and running.cpu < (cpu_limit or math.inf):
        if (now := time.perf_counter()) >= deadline:
            break
        if now < next_poll:
            running.wait(min(deadline, next_poll) - now)
            continue
        pause = _POLL_EVERY if cpu_limit else min(_LONGEST_PAUSE, (now - running.start) / 20)
        due = _timer(pause)
        members = running.poll()
        next_poll = due()
        if now >= next_weighing:  # It can cost far more, and must not delay the check of the CPU limit.
            due = _timer(0)
            memory = max(memory, _memory(members, memory))
            next_weighing = due()
    return memory


def _timer(pause: float) -> Callable[[], float]:
    """Call it before a reading, and its result afterwards: that gives the time of the next reading."""
    start, before = time.perf_counter(), time.thread_time()

    def due() -> float:
        # The wall clock counts waits for a core, and on Windows the CPU clock moves in steps of 16 ms.
        cost = min(time.perf_counter() - start, time.thread_time() - before)
        return start + max(_POLL_EVERY, pause, cost / _POLLING_SHARE)

    return due


def _memory(members: "list[psutil.Process]", record: int) -> int:
    """The bytes that processes hold together. The figure is rough if it cannot be above `record`."""
    import psutil  # slow to import

    sizes = {}
    for process in members:
        with suppress(psutil.Error):
            sizes[process] = process.memory_info()
    if len(sizes) < 2 or sum(size.rss for size in sizes.values()) <= record:
        return sum(size.rss for size in sizes.values())
    by_id, total = {process.pid: size for process, size in sizes.items()}, 0
    for process, size in sizes.items():
        with suppress(psutil.Error):
            if by_id.get(process.ppid()) != size:  # Until its exec, a child may run in its parent's memory.
                total += program.memory_share(process)
    return total
