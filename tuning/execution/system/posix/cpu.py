"""The CPU time of a tree of processes.

The system adds a process's CPU time to its parent's only when the parent waits for it. To count the other
processes too, and to stop a tree at its limit, its members are polled while they run.
"""

import ctypes
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tuning.execution.system.posix import guardian


@dataclass
class _Member:
    """A process of the tree, as it was last seen. Times are user plus system seconds."""

    process: psutil.Process
    parent: int | None = None
    own: float = 0.0
    children: float = 0.0  # of its descendants that have ended


class CpuClock:
    """Make it before the tree starts: it never looks at the processes that were there already."""

    def __init__(self, marks: Collection[str]) -> None:
        """`marks` name the variables in the environment that the tree's members inherit."""
        self._marks = marks
        self._seen, self._is_started = set(psutil.pids()), False
        self._members: dict[int, _Member] = {}  # parents come before their children
        self._leader_ended = 0.0  # the leader's time with its children's, once it has ended
        self._orphans_ended = 0.0

    @property
    def members(self) -> list[psutil.Process]:
        """The processes that the last reading found."""
        return [member.process for member in self._members.values()]

    def read(self, leader: int, leader_total: float = 0.0) -> float:
        """The tree's seconds so far. `leader_total` is what waiting for the leader gave, if it has ended."""
        if not self._is_started:  # The leader may have been forked before this clock was made.
            self._seen.discard(leader)
            self._is_started = True
        self._add_new_members(leader)
        # Parents are read first, so a child that is still there is not yet part of its parent's figure.
        now = {pid: _look_at(member.process) for pid, member in self._members.items()}
        for pid, seen in reversed(now.items()):
            member = self._members[pid]
            if seen is not None:
                # The system's figure lacks the children that nobody waited for, and ours the unseen ones.
                seen.children = max(seen.children, member.children)
                self._members[pid] = seen
                continue
            total = member.own + member.children
            del self._members[pid]
            if pid == leader:
                self._leader_ended = total
            elif member.parent in self._members:
                self._members[member.parent].children += total
            else:
                self._orphans_ended += total
        running = sum(member.own + member.children for member in self._members.values())
        return running + max(self._leader_ended, leader_total) + self._orphans_ended

    def _add_new_members(self, leader: int) -> None:
        pids = set(psutil.pids())
        for pid in sorted(pids - self._seen):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if (
                    os.getpgid(pid) == leader
                    or process.ppid() in self._members
                    or not set(self._marks).isdisjoint(guardian.words(process.environ))
                ):
                    self._members[pid] = _Member(process)
        self._seen = pids


def _look_at(process: psutil.Process) -> _Member | None:
    """None if the process is gone."""
    with suppress(psutil.Error), process.oneshot():
        times = process.cpu_times()
        children = times.children_user + times.children_system
        if psutil.MACOS:
            children = _macos_children(process.pid)
        return _Member(process, process.ppid(), times.user + times.system, children)
    return None


def _macos_children(pid: int) -> float:
    """The CPU seconds of the children that a process has waited for. psutil gives 0 for them on macOS.

    As 64-bit words, `rusage_info_v1` of <sys/resource.h> has ri_child_user_time and ri_child_system_time
    at 12 and 13. They are in Mach ticks, and stay 0 if the call fails.
    """
    system, usage, tick = ctypes.CDLL(None), (ctypes.c_uint64 * 18)(), (ctypes.c_uint32 * 2)()
    system.proc_pid_rusage(pid, 1, usage)
    system.mach_timebase_info(tick)  # a tick's nanoseconds, as a numerator and a denominator
    return (usage[12] + usage[13]) * tick[0] / tick[1] / 1e9
