"""One writer for a study. Other nodes are processes here, with a mocked host name, start and file system."""

import errno
import gc
import os
import signal
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.tuning.common import PLANE, bowl
from tuning import RandomSearch, Study, TuningError, load, tune
from tuning.storage import lock
from tuning.storage.journal import Journal, Reader, ask_to_finish

posix = pytest.mark.skipif(os.name == "nt", reason="mocks flock, forks or sends POSIX signals")
QUICK = {"space": PLANE, "budget": 30, "tuner": RandomSearch(), "seed": 1}
EXPIRY = 0.3

# It takes the lock, then runs each line of its input and answers with a line.
HOLDER = """
import ctypes, errno, os, socket, sys, time
from pathlib import Path
from tuning.storage import lock

def no_flock(*arguments):
    raise OSError(errno.ENOSYS, "no flock")

folder, host, system = sys.argv[1:]
socket.gethostname = lambda real=socket.gethostname(): host or real
if host:
    import psutil
    psutil.Process.create_time = lambda process: 0.0
if system == "no flock":
    import fcntl
    fcntl.flock = no_flock
lock._is_shared = lambda folder: system == "shared"
lock.EXPIRY = 0.3
held = lock.Lock(Path(folder))
print(held.acquire() and os.getpid(), flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
"""


@pytest.fixture
def holder(tmp_path):
    def start(host="", system="local"):
        command = [sys.executable, "-c", HOLDER, tmp_path, host, system]
        pipes = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        def run(line):
            print(line, file=pipes.stdin, flush=True)
            return pipes.stdout.readline().strip()

        def kill():
            process.kill()
            pipes.wait()

        process = psutil.Process(int(pipes.stdout.readline()))
        started.append(process)
        return SimpleNamespace(process=process, run=run, kill=kill, started=started)

    started = []
    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def no_flock(monkeypatch):
    def mock(number=errno.ENOSYS):
        def flock(*arguments):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr("fcntl.flock", flock)

    return mock


def is_free(folder):
    return lock.Lock(folder).acquire()


def is_free_at_once(folder, monkeypatch):
    monkeypatch.setattr(lock, "progress_bar", lambda *_, **__: pytest.fail("It waits for the lease."))
    return lock.Lock(folder).acquire(patience=1 if os.name == "nt" else 0)


@pytest.mark.parametrize("host", ["", "container"])
def test_on_a_local_disk_a_killed_holder_is_replaced_at_once(tmp_path, holder, host, monkeypatch):
    first = holder(host)
    assert not is_free(tmp_path) and not first.process.children()
    first.kill()
    assert is_free_at_once(tmp_path, monkeypatch)


@posix
def test_without_flock_a_holder_on_this_node_keeps_the_lock_until_it_dies(
    tmp_path, holder, no_flock, monkeypatch
):
    no_flock()
    first = holder(system="no flock")
    (heartbeat,) = first.process.children()
    heartbeat.kill()
    first.process.suspend()
    assert not is_free_at_once(tmp_path, monkeypatch)
    first.kill()
    assert is_free_at_once(tmp_path, monkeypatch)


@posix
@pytest.mark.parametrize("system", ["no flock", "shared"])
def test_a_holder_on_another_node_keeps_the_lock_until_it_dies(
    tmp_path, holder, no_flock, system, monkeypatch
):
    first = holder("node1", system)
    if system == "no flock":
        no_flock()
    else:  # Each node has locks of its own, as on Lustre with localflock.
        monkeypatch.setattr("fcntl.flock", lambda *arguments: None)
    first.process.suspend()  # As when a target holds the GIL, none of its threads runs.
    for file in (tmp_path / "leases").iterdir():
        os.utime(file, (0, 0))  # by that node's clock
    assert ask_to_finish(tmp_path)
    with pytest.raises(TuningError, match="Another study is running"):
        tune(bowl, path=tmp_path, **QUICK)
    first.kill()
    monkeypatch.setattr(lock, "EXPIRY", EXPIRY)
    assert tune(bowl, path=tmp_path, **QUICK).tests == tune(bowl, **QUICK).tests


@posix
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_without_flock_a_study_that_is_closed_or_dropped_frees_its_folder(tmp_path, no_flock, number):
    no_flock(number)
    children = psutil.Process().children()
    with Study(path=tmp_path, **QUICK), pytest.raises(TuningError, match="Another study is running"):
        Study(path=tmp_path, **QUICK)
    assert Journal(tmp_path).writable
    gc.collect()  # An error's traceback may still refer to it.
    assert tune(bowl, path=tmp_path, **QUICK).tests == load(tmp_path).tests
    assert set(psutil.Process().children()) <= set(children)


@posix
def test_a_suspended_job_that_wakes_up_cannot_write_into_the_study(tmp_path, no_flock, monkeypatch):
    no_flock()
    monkeypatch.setattr(lock, "EXPIRY", EXPIRY)
    with monkeypatch.context() as there:
        there.setattr("socket.gethostname", lambda: "node1")
        there.setattr("psutil.Process.create_time", lambda process: 0.0)
        there.setattr(lock, "_keep_renewing", lambda *arguments: None)
        asleep = Journal(tmp_path)
        asleep.append({"by": "asleep"})
    awake = Journal(tmp_path)
    list(awake.reader)
    awake.append({"by": "awake"})
    with monkeypatch.context() as moment:  # It had just checked its lease.
        moment.setattr(lock.Lock, "is_lost", False)
        asleep.append({"by": "asleep"})
    with pytest.raises(TuningError, match="taken the study over"):
        asleep.append({"by": "asleep"})
    asleep.close()
    assert not is_free(tmp_path)
    awake.append({"by": "awake"})
    awake.close()
    assert [event["by"] for event in Reader(tmp_path)] == ["asleep", "awake", "awake"]


@posix
def test_of_many_that_wait_for_a_lease_to_expire_one_gets_it(tmp_path, no_flock, monkeypatch):
    no_flock()
    monkeypatch.setattr(lock, "EXPIRY", EXPIRY)
    (tmp_path / "leases").mkdir()
    (tmp_path / "leases" / "7").touch()  # as a power cut leaves it
    locks, together = [lock.Lock(tmp_path) for _ in range(8)], threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda one: together.wait() >= 0 and one.acquire(), locks)) == 1
    for one in locks:
        one.release()


@posix
@pytest.mark.parametrize(
    ("fork", "host", "system"),
    [("os", "", "local"), ("ctypes.CDLL(None)", "", "local"), ("os", "node1", "no flock")],
)
def test_a_forked_child_neither_keeps_the_lock_nor_frees_it(
    tmp_path, holder, no_flock, monkeypatch, fork, host, system
):
    first = holder(host, system)
    if system == "no flock":
        no_flock()
    first.run("os.waitpid(os.fork() or sys.exit(), 0)")
    assert not is_free(tmp_path)
    first.started.append(child := psutil.Process(int(first.run(f"{fork}.fork() or time.sleep(60)"))))
    first.kill()
    monkeypatch.setattr(lock, "EXPIRY", EXPIRY)
    second = lock.Lock(tmp_path)
    assert second.acquire(patience=5) and child.is_running()
    child.send_signal(signal.SIGKILL)
    time.sleep(0.05)
    assert not is_free(tmp_path)
    second.release()


@posix
def test_a_network_file_system_is_known_by_the_nearest_mount(tmp_path, monkeypatch):
    mounts = {"/": "ext4", str(tmp_path.resolve()): "lustre", str(tmp_path.resolve() / "disk"): "xfs"}
    listed = [SimpleNamespace(mountpoint=point, fstype=kind) for point, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    for name, can_expire in [("disk/study", False), ("disk2/study", True)]:
        assert (held := lock.Lock(tmp_path / name)).acquire() and held.can_expire == can_expire


@posix
def test_the_names_of_a_new_journal_and_its_new_folders_reach_the_disk(tmp_path, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR((status := os.fstat(descriptor)).st_mode) and (folder / "journal.jsonl").exists():
            synced.add(status.st_ino)

    synced, folder = set(), tmp_path / "new" / "study"
    monkeypatch.setattr(os, "fsync", fsync)
    with Study(path=folder, **QUICK):
        assert synced == {one.stat().st_ino for one in (folder, folder.parent, tmp_path)}
