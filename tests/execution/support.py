"""Helpers for the tests that start processes."""

import time
from contextlib import suppress

import psutil

from tuning import Test
from tuning.execution import open_executor

# Starts three sleepers that are hard to find, writes their ids and its own to argv[1], and ignores SIGTERM.
FAMILY = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def sleeper(setsid, environment):
    read, write = os.pipe()
    if not (middle := os.fork()):
        if setsid:
            os.setsid()
        if not (pid := os.fork()):
            os.execve("/bin/sleep", ["sleep", "120"], environment)
        os.write(write, b"%d" % pid)
        os._exit(0)
    os.waitpid(middle, 0)
    return int(os.read(read, 20))
pids = [os.getpid(), sleeper(False, os.environ), sleeper(False, {}), sleeper(True, os.environ)]
with open(sys.argv[1] + ".part", "w") as file:
    print(*pids, file=file)
os.rename(file.name, sys.argv[1])
print(1, flush=True)
time.sleep(float(sys.argv[2]))
"""


def batch(*params, instance=None):
    index = None if instance is None else 0
    return [Test(n, n, vector, n + 1, instance, index) for n, vector in enumerate(params)]


def outcomes(target, tests, **settings):
    with open_executor(target, **settings) as executor:
        return [outcome for _, outcome in sorted(executor.run(tests), key=lambda pair: pair[0].number)]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def pids_in(file):
    eventually(file.exists)
    return [int(word) for word in file.read_text().split()]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(pids):
    assert pids
    eventually(lambda: not any(map(is_alive, pids)), 15)
