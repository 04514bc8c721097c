"""Keeps a second writer out of a study's folder, also on a cluster's file system.

On a local disk the operating system's lock on `folder/lock` is enough. A network file system may lack that
lock, or honour it only within each node. So each holder also takes a lease (Gray and Cheriton, 1989): it
creates the file `folder/leases/N`, where N is the last holder's number plus one, and names itself in it.
Only one process can create that file. It may try once the last holder has released its lease, is known to be
dead, or has not renewed it for `EXPIRY` seconds. The waiting process measures those on its own clock, so the
nodes' clocks need not agree.

A holder whose whole job is suspended on another node looks dead. If it wakes up, `is_lost` tells it to stop.
"""

import errno
import json
import os
import re
import socket
import subprocess
import sys
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self

from tuning._base.progress import progress_bar

EXPIRY = 30.0  # seconds
_BEATS = 30  # renewals of a lease in that time
_POLL = 0.1  # seconds
_RELEASED = b"released\n"  # Until then, a lease has a line for the count of its renewals, then its holder.
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524)  # 524: Cray's DVS
# The types of file system that several machines may share, by how their names begin.
_SHARED = re.compile(r"9p|afs|beegfs|ceph|cifs|dvs|fuse\.|gpfs|lustre|nfs|panfs|smb|wekafs")


class Holder(NamedTuple):
    """The process that has a lease."""

    host: str
    scope: str  # equal for processes that see each other under the same ids
    pid: int
    started: float
    renews: bool  # If not, the operating system's lock alone guards it.

    @classmethod
    def this_process(cls, renews: bool) -> Self:
        import psutil

        return cls(socket.gethostname(), _scope(), os.getpid(), psutil.Process().create_time(), renews)

    def is_suspended(self) -> bool:
        """For a holder that `is_alive`."""
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        return False

    def is_alive(self) -> bool | None:
        """None if that cannot be told from here."""
        import psutil

        try:
            process = psutil.Process(self.pid)
            if process.status() != psutil.STATUS_ZOMBIE:
                # The id and the time of start identify it even if the host's name has changed, as a Mac's
                # does with the network. Another time means another process, or that the clock has been set.
                return abs(process.create_time() - self.started) < 2 or None
        except psutil.NoSuchProcess:
            pass
        except psutil.AccessDenied:
            return None
        return False if self.scope == _scope() else None


class Observer:
    """Follows a folder's latest lease. It only reads."""

    def __init__(self, folder: Path) -> None:
        self._leases = folder / "leases"
        self._content: bytes | None = None
        self._changed = time.monotonic()
        self.number = 0
        self.holder: Holder | None = None
        self.is_held: bool | None = False  # None if only renewals can tell
        self.was_renewed = False  # since this lease was first seen

    def look(self) -> None:
        number = _latest(self._leases)
        try:
            content = (self._leases / str(number)).read_bytes() if number else _RELEASED
        except OSError:  # The next holder has just removed it.
            content = b""
        if (number, content) != (self.number, self._content):
            self.was_renewed = number == self.number and self._content is not None
            self.number, self._content, self._changed = number, content, time.monotonic()
        try:
            self.holder = Holder(**json.loads(content.partition(b"\n")[2]))
            self.is_held = self.holder.is_alive()
        except (ValueError, TypeError):  # It is released, is being written, or was emptied by a power cut.
            self.holder, self.is_held = None, False if content == _RELEASED else None

    @property
    def silence(self) -> float:
        """The seconds for which the lease has been seen unchanged."""
        return time.monotonic() - self._changed


class Lock:
    """The right to write into a folder. It ends with `release`, with this object, or with the process."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._leases = folder, folder / "leases"
        self._pid, self._number = os.getpid(), 0
        self._held = ExitStack()
        self.can_expire = False
        self.release = weakref.finalize(self, _release, self._held, self._pid)

    def acquire(self, patience: float = 0) -> bool:
        """False if a live process holds the lock, and still does after `patience` seconds."""
        deadline = time.monotonic() + patience
        self._leases.mkdir(parents=True, exist_ok=True)
        while True:
            with ExitStack() as attempt:
                if self._try(attempt):
                    self._held.enter_context(attempt.pop_all())
                    return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL)

    @property
    def is_lost(self) -> bool:
        """Whether another process has taken over, or this one is a fork of the holder."""
        return os.getpid() != self._pid or (self.can_expire and _latest(self._leases) != self._number)

    @property
    def draft(self) -> Path:
        """A name for a temporary file. The next holder removes it, so that it can no longer be renamed."""
        return self._leases / f"{self._number}.draft"

    def _try(self, held: ExitStack) -> bool:
        is_locked = _lock_natively(self._folder / "lock", held)
        self.can_expire = not is_locked or _is_shared(self._folder)
        last = Observer(self._folder)
        last.look()
        if is_locked is False:
            # If the holder is dead, what keeps its lock is a process that it forked.
            is_free = last.holder is not None and last.is_held is False
        elif last.holder is not None and not last.holder.renews and not self.can_expire:
            is_free = True
        else:
            is_free = _outwait(last)
        if not is_free:
            return False
        self._number = last.number + 1
        lease = self._leases / str(self._number)
        holder = json.dumps(Holder.this_process(self.can_expire)._asdict())
        try:
            with lease.open("xb") as stream:
                held.callback(_mark_released, lease)
                stream.write(b"%010d\n%s\n" % (0, holder.encode()))
        except FileExistsError:
            return False
        if _latest(self._leases) != self._number:  # That name was free because a later holder removed it.
            return False
        for file in self._leases.iterdir():
            if file.stem.isdecimal() and int(file.stem) < self._number:
                with suppress(OSError):  # Windows keeps a file that somebody is reading.
                    file.unlink()
        if self.can_expire:
            _keep_renewing(lease, held)
        return True


def _release(held: ExitStack, pid: int) -> None:
    if os.getpid() == pid:
        held.close()


def _mark_released(lease: Path) -> None:
    with suppress(OSError), lease.open("r+b") as stream:  # Failing that, it expires.
        stream.write(_RELEASED)
        stream.truncate()


def _latest(leases: Path) -> int:
    try:
        return max((int(file.name) for file in leases.iterdir() if file.name.isdecimal()), default=0)
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _outwait(last: Observer) -> bool:
    """Wait until the last holder proves alive or gone. True if it is gone."""

    def stays_silent(seconds: float) -> bool:
        while last.is_held is None and not last.was_renewed:
            silence = last.silence  # before the look, since this process may be suspended after that
            last.look()
            if min(silence, last.silence) >= seconds:
                return last.is_held is None
            time.sleep(_POLL)
        return False

    def outlook() -> tuple[float, float]:
        return last.silence / EXPIRY, max(0, EXPIRY - last.silence)

    if stays_silent(EXPIRY / 10):
        with progress_bar(None, unit=None, outlook=outlook) as advance:
            host = last.holder.host if last.holder else "another machine"
            advance(0, f"Waiting to be sure that the study no longer runs on {host}.")
            if stays_silent(EXPIRY):
                return True
    return last.is_held is False


def _lock_natively(file: Path, held: ExitStack) -> bool | None:
    """Whether the operating system has granted its lock. None if the file system has no such locks."""
    import filelock

    lock = filelock.FileLock(file, timeout=0, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        return False
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            return None
        raise
    held.callback(lock.release)
    return True


def _keep_renewing(lease: Path, held: ExitStack) -> None:
    script = Path(__file__).with_name("heartbeat.py")
    heartbeat = subprocess.Popen(
        [sys.executable, "-I", "-S", script, lease, str(EXPIRY / _BEATS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that it goes on after Ctrl-Z
    )
    held.enter_context(heartbeat)
    held.callback(heartbeat.kill)


def _is_shared(folder: Path) -> bool:
    """Whether locks there may fail to reach other machines. Those of Windows always do reach them."""
    import psutil

    if sys.platform == "win32":
        return False
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    real = folder.resolve()
    return bool(_SHARED.match(next((types[one] for one in (real, *real.parents) if one in types), "")))


def _scope() -> str:
    parts: list[object] = [socket.gethostname()]
    if sys.platform == "linux":  # Containers may share a host's name, and other users' processes be hidden.
        parts.append(os.getuid())
        with suppress(OSError):
            parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
            parts.append(Path("/proc/self/ns/pid").readlink())
    return " ".join(map(str, parts))
