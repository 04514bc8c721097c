"""The calls into Windows that Python lacks. Names and numbers are those of the Windows SDK."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

DIE_ON_UNHANDLED_EXCEPTION, KILL_ON_JOB_CLOSE = 0x400, 0x2000
BREAKAWAY_OK, SILENT_BREAKAWAY_OK = 0x800, 0x1000
CREATE_SUSPENDED = 0x4
_ACCESS = 0x1 | 0x100 | 0x800  # PROCESS_TERMINATE, PROCESS_SET_QUOTA and PROCESS_SUSPEND_RESUME
_TICKS = 10**7  # in a second

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateJobObjectW.restype = wintypes.HANDLE
_kernel32.OpenProcess.restype = wintypes.HANDLE
_ntdll = ctypes.WinDLL("ntdll")


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION"""

    kind = 1
    _fields_ = (
        ("user", ctypes.c_int64),
        ("kernel", ctypes.c_int64),
        ("period_times", ctypes.c_int64 * 2),
        ("totals", wintypes.DWORD * 2),
        ("active", wintypes.DWORD),
        ("terminated", wintypes.DWORD),
    )


class _ProcessIds(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    kind = 3
    _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("ids", ctypes.c_size_t * 4096))


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    kind = 9
    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_limits", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _MemoryCounters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS"""

    _fields_ = (
        ("head", wintypes.DWORD * 2),
        ("peak_working_set", ctypes.c_size_t),
        ("rest", ctypes.c_size_t * 7),
    )


class Job:
    """A job object: a set of processes, which the children of each member join."""

    def __init__(self, flags: int) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel32.CreateJobObjectW(None, None)))
        self.set_flags(flags)

    def set_flags(self, flags: int) -> None:
        limits = _Limits(flags=flags)
        _checked(_kernel32.SetInformationJobObject(self._handle, limits.kind, *_buffer(limits)))

    def add(self, pid: int) -> None:
        with _process(pid) as process:
            _checked(_kernel32.AssignProcessToJobObject(self._handle, process))

    def pids(self) -> list[int]:
        found = self._query(_ProcessIds())
        return found.ids[: found.listed]

    def cpu(self) -> float:
        """The user plus system seconds of all members, past and present."""
        found = self._query(_Accounting())
        return (found.user + found.kernel) / _TICKS

    def terminate(self) -> None:
        _checked(_kernel32.TerminateJobObject(self._handle, 1))

    def close(self) -> None:
        _kernel32.CloseHandle(self._handle)

    def _query(self, answer: Any) -> Any:
        _checked(_kernel32.QueryInformationJobObject(self._handle, answer.kind, *_buffer(answer), None))
        return answer


def resume(pid: int) -> None:
    """Let a process run that was created suspended."""
    with _process(pid) as process:
        if status := _ntdll.NtResumeProcess(process):
            raise ctypes.WinError(_ntdll.RtlNtStatusToDosError(status))


def peak_memory(process: int) -> int:
    """The peak working set in bytes, or 0 if unknown. It takes a handle, and so works after the end too."""
    counters = _MemoryCounters()
    _kernel32.K32GetProcessMemoryInfo(wintypes.HANDLE(process), *_buffer(counters))
    return counters.peak_working_set


def has_console() -> bool:
    return _kernel32.GetConsoleCP() != 0


def ignore_ctrl_c() -> None:
    """In this process, and in those that it starts."""
    _kernel32.SetConsoleCtrlHandler(None, True)


@contextmanager
def _process(pid: int) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(_checked(_kernel32.OpenProcess(_ACCESS, False, pid)))
    try:
        yield handle
    finally:
        _kernel32.CloseHandle(handle)


def _buffer(structure: ctypes.Structure) -> tuple[Any, int]:
    return ctypes.byref(structure), ctypes.sizeof(structure)


def _checked(answer: int | None) -> int:
    if not answer:
        raise ctypes.WinError(ctypes.get_last_error())
    return answer
