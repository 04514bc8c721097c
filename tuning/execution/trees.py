"""Kills a process with all its descendants, also when the process that started it is killed first.

Descendants are known in three ways, since each can be lost: by their session or process group, by their
parents, and by a variable in the environment that they inherit.

Run as a script, this file is the guardian of one tree. That is why it imports nothing of Evotune.
"""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from contextlib import suppress


class Tree:
    """A process that is started with `environment` and leads a session or group, and all that it starts."""

    def __init__(self, *, guarded: bool) -> None:
        """A guarded tree dies with this process: a guardian waits for the end of a pipe that we hold."""
        self._mark = f"EVOTUNE_TREE_{uuid.uuid4().hex}"
        self._leader = -1
        self._guardian: subprocess.Popen[bytes] | None = None
        self.environment = {self._mark: "1"}
        self.is_killed = False
        if guarded:
            self._guardian = subprocess.Popen(
                [sys.executable, "-P", __file__, self._mark],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )

    def started(self, pid: int) -> None:
        self._leader = pid
        if self._guardian and self._guardian.stdin:
            self._guardian.stdin.write(b"%d" % pid)

    def kill(self, *, search: bool = True) -> None:
        """Kill the tree. Without `search`, which reads the whole process table, only the leader's group."""
        if search:
            _kill(self._mark, self._leader)
        elif self._leader > 0:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader, signal.SIGKILL)
        if self._guardian:
            self._guardian.kill()
            self._guardian.communicate()
        self.is_killed = True


def ending(status: int) -> str:
    """How a process ended, from its return code."""
    if status >= 0:
        return f"exited with status {status}"
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, 'a signal')} (signal {-status})"


def await_own_end(status: int) -> None:
    """Pause if a process may have been ended with the whole job, so that our own signal arrives first.

    A scheduler or a shutdown signals processes in any order, and a test that it cut off has not failed.
    """
    number = -status if status < 0 else status - 128  # Shells and Java exit with 128 plus the signal.
    if number in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        time.sleep(0.25)


def _members(mark: str, leader: int) -> set[int]:
    import psutil

    found = []
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(pid)
            if leader in (pid, os.getsid(pid), os.getpgid(pid)) or mark in process.environ():
                found.append(pid)
    for pid in found:
        found.extend(children.pop(pid, ()))
    return set(found)


def _kill(mark: str, leader: int) -> None:
    def send(pids: set[int], number: int) -> None:
        for pid in pids:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)

    # All are stopped before any is killed, so that none can start a child behind the search.
    stopped: set[int] = set()
    try:
        for _ in range(20):  # Members that we may not signal could multiply for ever.
            if not (new := _members(mark, leader) - stopped):
                break
            stopped |= new
            send(new, signal.SIGSTOP)
    finally:
        send(stopped, signal.SIGKILL)


if __name__ == "__main__":
    for ignored in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ignored, signal.SIG_IGN)
    _kill(sys.argv[1], int(sys.stdin.buffer.read() or -1))
