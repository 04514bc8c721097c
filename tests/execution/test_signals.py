"""Nothing outlives the study's process, however it ends. The scripts have no `__main__` guard."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.execution.support import FAMILY, assert_all_end, pids_in

SCRIPT = """
import signal, subprocess, sys
from tuning.execution import open_executor
from tuning.programs import Command
from tuning import Test

signal.signal(signal.SIGINT, signal.default_int_handler)
line = [sys.executable, "-S", "family.py", "pids", "120"]

def function(params, seed):
    subprocess.Popen(line, stdout=subprocess.DEVNULL)
    sum(range(10**15))  # holds the GIL

def wrapper(params, seed):
    return program(params, seed)

program = Command(line)
try:
    with open_executor(globals()[sys.argv[1]], apart=sys.argv[1] == "function") as executor:
        print(list(executor.run([Test(0, 0, {}, 1)])))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    ("target", "number"),
    [
        ("program", signal.SIGINT),
        ("program", signal.SIGTERM),
        ("program", signal.SIGKILL),
        ("function", signal.SIGINT),
        ("function", signal.SIGKILL),
        ("wrapper", signal.SIGKILL),
    ],
)
def test_no_descendant_outlives_the_study(tmp_path, target, number):
    (tmp_path / "family.py").write_text(FAMILY)
    (tmp_path / "study.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, "study.py", target],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        text=True,
    ) as study:
        try:
            pids = pids_in(tmp_path / "pids")
            pids += [child.pid for child in psutil.Process(study.pid).children(recursive=True)]
        finally:
            os.killpg(study.pid, number)  # A terminal, too, signals the whole group.
        assert_all_end(pids)
        assert study.stdout.read() == ("interrupted\n" if number == signal.SIGINT else "")
