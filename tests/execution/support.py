"""Helpers for the tests that start processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tuning import Test
from tuning.execution import open_executor

WINDOWS = sys.platform == "win32"
posix = pytest.mark.skipif(WINDOWS, reason="needs sh, fork, signals or resource limits")
windows = pytest.mark.skipif(not WINDOWS, reason="needs Windows")

PYTHON = [sys.executable, "-S", "-c"]
SLOW = 4 if WINDOWS else 1  # a factor on timeouts within which processes must start

# Starts three sleepers that are hard to find, writes their ids and its own to argv[1], and ignores SIGTERM.
FAMILY = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def sleeper(detached, environment):
    if os.name == "nt":  # Its parent ends at once, as below.
        import subprocess as s
        start = "import subprocess as s, sys; print(s.Popen(sys.argv[2:], creationflags=int(sys.argv[1]), "
        start += "stdout=s.DEVNULL).pid)"
        python, flags = [sys.executable, "-S", "-c"], s.DETACHED_PROCESS * detached
        line = [*python, start, str(flags), *python, "import time; time.sleep(120)"]
        return int(s.check_output(line, env={"SYSTEMROOT": os.environ["SYSTEMROOT"], **environment}))
    read, write = os.pipe()
    if not (middle := os.fork()):
        if detached:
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
os.replace(file.name, sys.argv[1])
print(1, flush=True)
time.sleep(float(sys.argv[2]))
"""

_CTRL_C = """
import ctypes, sys, time
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def in_terminal(line, **keywords):
    """Start a process as a terminal does: with a group or console of its own, and with Ctrl-C enabled."""
    if WINDOWS:
        return subprocess.Popen(line, creationflags=subprocess.CREATE_NO_WINDOW, **keywords)
    return subprocess.Popen(line, start_new_session=True, **keywords)


def end(process, how, alone=False):
    """End a process from `in_terminal` by "ctrl-c", "terminate" or "kill", with its group or `alone`."""
    if not WINDOWS:
        number = {"ctrl-c": signal.SIGINT, "terminate": signal.SIGTERM, "kill": signal.SIGKILL}[how]
        (os.kill if alone else os.killpg)(process.pid, number)
    elif how == "ctrl-c":
        subprocess.run([*PYTHON, _CTRL_C, str(process.pid)], check=True)
    else:
        process.kill()


def printing(data):
    """The arguments of a program that prints these bytes."""
    if WINDOWS:
        return [*PYTHON, f"import os; os.write(1, bytes.fromhex({data.hex()!r}))"]
    return ["printf", "".join(f"\\{byte:03o}" for byte in data)]


def paste(line, **keywords):
    """What a line prints when it is pasted into the shell."""
    return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True, **keywords).stdout


def batch(*params, instance=None):
    index = None if instance is None else 0
    return [Test(n, n, vector, n + 1, instance, index) for n, vector in enumerate(params)]


def outcomes(target, tests, **settings):
    with open_executor(target, **settings) as executor:
        return [outcome for _, outcome in sorted(executor.run(tests), key=lambda pair: pair[0].number)]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds * SLOW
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
