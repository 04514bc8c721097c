"""Kills a process with all its descendants, also when the process that started it is killed first."""

import functools
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tuning.execution.system.posix import guardian


class _Guardian:
    """This process's end of the pipe to its guardian, which is started once, when first needed."""

    def __init__(self) -> None:
        self._pipe: int | None = None
        self._starting = threading.Lock()
        self.collecting: list[str] = []  # the marks of the trees that every new child process joins

    def watch(self, mark: str) -> None:
        with self._starting:
            if not self.tell("watch", mark):
                self._start()
                self.tell("watch", mark)

    def tell(self, *words: object) -> bool:
        """Says whether a guardian is there to hear it."""
        with suppress(BrokenPipeError):
            return (
                self._pipe is not None and os.write(self._pipe, f"{' '.join(map(str, words))}\n".encode()) > 0
            )
        return False

    def collect(self, pid: int) -> None:
        for mark in self.collecting.copy():
            self.tell("add", mark, pid)

    def after_fork(self) -> None:
        """A forked child must let go of the pipe, or the guardian would not see its parent's end."""
        self.collect(os.getpid())
        self._hang_up()
        self._starting, self.collecting = threading.Lock(), []

    def _start(self) -> None:
        self._hang_up()
        theirs, self._pipe = os.pipe()
        try:
            subprocess.call(
                [sys.executable, "-P", guardian.__file__],
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        finally:
            os.close(theirs)

    def _hang_up(self) -> None:
        pipe, self._pipe = self._pipe, None
        if pipe is not None:
            os.close(pipe)


_guardian = _Guardian()
os.register_at_fork(after_in_child=_guardian.after_fork)


class Tree:
    """A process that is started with `environment` and leads a session or group, and all that it starts."""

    def __init__(self, *, guarded: bool) -> None:
        """A guarded tree dies with this process."""
        self._mark = _new_mark()
        self._leaders: list[int] = []
        self.environment = {self._mark: "1"}
        self.is_killed = False
        self._guarded = guarded
        if guarded:
            _guardian.watch(self._mark)

    def started(self, pid: int) -> None:
        self._leaders.append(pid)
        if self._guarded:
            _guardian.tell("add", self._mark, pid)

    def kill(self, *, search: bool = True) -> None:
        """Kill the tree. Without `search`, which reads the whole process table, only the leader's group.

        A guarded tree is always searched, since no worker's end will do so later.
        """
        if search or self._guarded:
            with suppress(OSError):  # With no file left to open, the group can still be killed.
                guardian.kill(self._mark, self._leaders)
        for leader in self._leaders:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader, signal.SIGKILL)
        if self._guarded:
            _guardian.tell("release", self._mark)
        self.is_killed = True


@contextmanager
def guarding_children() -> Iterator[None]:
    """Kill the processes that are started within this block if it is interrupted, or this process dies in it.

    Otherwise they live on: they may be a pool that the user's script owns, and that starts on demand.
    """
    if getattr(sys, "frozen", False):  # A frozen program has no interpreter.
        yield
        return
    mark, order = _new_mark(), "release"
    with suppress(OSError):  # Where no process can be started, the target cannot start one either.
        _guardian.watch(mark)
    _collect_subprocesses()
    os.environ[mark] = "1"
    (collecting := _guardian.collecting).append(mark)
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        order = "kill"
        raise
    finally:
        collecting.remove(mark)
        os.environ.pop(mark, None)
        _guardian.tell(order, mark)


@functools.cache
def _collect_subprocesses() -> None:
    """A child that is given an `env` of its own lacks the mark, and no audit event tells a child's id."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_and_collect(self: Any, *arguments: Any, **keywords: Any) -> None:
        start(self, *arguments, **keywords)
        _guardian.collect(self.pid)

    subprocess.Popen.__init__ = start_and_collect  # type: ignore[method-assign]


def _new_mark() -> str:
    return f"EVOTUNE_TREE_{uuid.uuid4().hex}"


@contextmanager
def holding_ctrl_c() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def detach() -> None:
    """Leave the terminal's session. Ctrl-C was blocked until now."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Drops one that is pending.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    # If it were ignored, all of the target's children would seem to succeed.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def has_vanished(pid: int) -> bool:
    """Where SIGCHLD is ignored, as some launchers leave it, a child that ends is gone at once."""
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return True
    return False


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, 'a signal')} (signal {-status})"


def await_own_end(status: int) -> None:
    number = -status if status < 0 else status - 128  # Shells and Java exit with 128 plus the signal.
    if number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        time.sleep(0.25)
