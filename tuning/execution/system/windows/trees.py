"""Kills a process with all its descendants, also when the process that started it is killed first.

A tree is a job object. Only this process has a handle to it, and Windows kills the members when that closes.
"""

import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from tuning.execution.system.windows import kernel

assert sys.platform == "win32"

_TIME_TO_DIE = 10.0  # seconds; a large program takes a while to free its memory
_CTRL_C_EXIT, _SHUTDOWN = 0xC000013A, 0x40010004
_CRASHES = {
    0xC0000005: "access violation",
    0xC0000017: "out of memory",
    0xC000001D: "illegal instruction",
    0xC0000094: "division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "a DLL was not found",
    _CTRL_C_EXIT: "Ctrl-C",
    0xC0000374: "heap corruption",
    0xC0000409: "abort or buffer overrun",
}

holding_ctrl_c = nullcontext  # Windows cannot hold it back.
detach = kernel.ignore_ctrl_c


class Tree:
    def __init__(self, *, guarded: bool) -> None:
        """Every tree dies with this process, `guarded` or not."""
        # The second flag keeps a crashed member from waiting behind a dialogue.
        self.job = kernel.Job(kernel.KILL_ON_JOB_CLOSE | kernel.DIE_ON_UNHANDLED_EXCEPTION)
        self.environment: dict[str, str] = {}
        self.is_killed = False

    def started(self, pid: int) -> None:
        """The process must not have started any of its own yet."""
        self.job.add(pid)

    def kill(self, *, search: bool = True) -> None:
        """It returns once the members have ended, since until then their files cannot be deleted."""
        if self.is_killed:
            return
        self.is_killed = True
        try:
            self.job.terminate()
            deadline = time.monotonic() + _TIME_TO_DIE
            while self.job.pids() and time.monotonic() < deadline:
                time.sleep(0.002)
        finally:
            self.job.close()


_guards: list[object] = []  # one for each open `guarding_children`
_guards_changing = threading.Lock()


@functools.cache
def _own_job() -> kernel.Job:
    """A process cannot leave a job, so this one lasts. Between studies its flags keep new children out."""
    job = kernel.Job(kernel.BREAKAWAY_OK | kernel.SILENT_BREAKAWAY_OK)
    job.add(os.getpid())
    return job


@contextmanager
def guarding_children() -> Iterator[None]:
    """Unless the block is interrupted they live on: they may be a pool that the user's script owns."""
    with _guards_changing:
        job = _own_job()
        job.set_flags(kernel.BREAKAWAY_OK | kernel.KILL_ON_JOB_CLOSE)
        _guards.append(job)
    earlier = set(job.pids())
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        for _ in range(20):  # A member may start another before it is killed.
            if not (new := set(job.pids()) - earlier):
                break
            for pid in new:
                with suppress(OSError):
                    os.kill(pid, 15)  # which calls TerminateProcess
        raise
    finally:
        with _guards_changing:
            _guards.pop()
            if not _guards:
                job.set_flags(kernel.BREAKAWAY_OK | kernel.SILENT_BREAKAWAY_OK)


def has_vanished(pid: int) -> bool:
    """Windows keeps a return code for as long as we hold the process's handle."""
    return False


def ending(status: int) -> str:
    if status < 0x80000000:
        return f"exited with status {status}"
    cause = f" ({_CRASHES[status]})" if status in _CRASHES else ""
    return f"ended with status 0x{status:08X}{cause}"


def await_own_end(status: int) -> None:
    if status in (_CTRL_C_EXIT, _SHUTDOWN):
        time.sleep(0.25)
