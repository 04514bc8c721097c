"""Finds and kills trees of processes.

A tree's members are known in three ways, since each can be lost: by their session or process group, by their
parents, and by the tree's mark, a variable in the environment that they inherit.

Run as a script, this file is the guardian of one process's trees. That is why it imports nothing of Evotune.
It reads orders from that process, one a line, and kills every watched tree when its input ends:

    watch MARK      add MARK PID      release MARK      kill MARK
"""

import os
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress

_MOST_LEADERS = 1_000  # of one tree; beyond that, those that have ended are forgotten


def kill(mark: str, leaders: Collection[int]) -> None:
    def send(pids: set[int], number: int) -> None:
        for pid in pids:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)

    # All are stopped before any is killed, so that none can start a child behind the search.
    stopped: set[int] = set()
    try:
        for _ in range(20):  # Members that we may not signal could multiply for ever.
            if not (new := _members(mark, set(leaders)) - stopped):
                break
            stopped |= new
            send(new, signal.SIGSTOP)
    finally:
        send(stopped, signal.SIGKILL)


def words(read: Callable[[], Collection[str]]) -> Collection[str]:
    """What a process's `cmdline` or `environ` gives, or nothing if the system does not tell.

    On macOS, psutil raises OSError(0) or SystemError for some processes that are just starting or ending.
    """
    import psutil

    with suppress(psutil.Error, OSError, SystemError):
        return read()
    return ()


def _members(mark: str, leaders: set[int]) -> set[int]:
    import psutil

    found = []
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            # multiprocessing's tracker serves its whole program, and ends by itself after tidying up.
            if "resource_tracker import main" in " ".join(words(process.cmdline)):
                continue
            children[process.ppid()].append(pid)
            if leaders & {pid, os.getsid(pid), os.getpgid(pid)} or mark in words(process.environ):
                found.append(pid)
    for pid in found:
        found.extend(children.pop(pid, ()))
    return set(found) - {os.getpid()}


def _identity(pid: int) -> object:
    """What tells a process from a later one with the same id. None if it has ended."""
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _guard() -> None:
    trees: dict[str, dict[int, object]] = {}

    def end(mark: str) -> None:
        # A leader that has ended still names its group.
        kill(mark, [pid for pid, known in trees.pop(mark).items() if _identity(pid) in (None, known)])

    for line in sys.stdin:
        match line.split():
            case "watch", mark:
                trees[mark] = {}
            case "add", mark, pid if mark in trees:
                if len(trees[mark]) >= _MOST_LEADERS:
                    trees[mark] = {old: known for old, known in trees[mark].items() if _identity(old)}
                trees[mark][int(pid)] = _identity(int(pid))
            case "release", mark:
                trees.pop(mark, None)
            case "kill", mark if mark in trees:
                end(mark)
    for mark in list(trees):
        end(mark)


if __name__ == "__main__":
    for ignored in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ignored, signal.SIG_IGN)
    if os.fork():  # The guardian is then no child of the user's program, which may wait for all of those.
        os._exit(0)
    _guard()
