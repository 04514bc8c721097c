"""Nothing outlives the study's process, however it ends. The scripts have no `__main__` guard."""

import subprocess
import sys

import psutil
import pytest

from tests.execution.support import FAMILY, assert_all_end, end, in_terminal, pids_in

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
    ("target", "how"),
    [
        ("program", "ctrl-c"),
        ("program", "terminate"),
        ("program", "kill"),
        ("function", "ctrl-c"),
        ("function", "kill"),
        ("wrapper", "kill"),
    ],
)
def test_no_descendant_outlives_the_study(tmp_path, target, how):
    (tmp_path / "family.py").write_text(FAMILY)
    (tmp_path / "study.py").write_text(SCRIPT)
    with in_terminal(
        [sys.executable, "study.py", target],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as study:
        try:
            pids = pids_in(tmp_path / "pids")
            pids += [child.pid for child in psutil.Process(study.pid).children(recursive=True)]
        finally:
            end(study, how)
        assert_all_end(pids)
        assert study.stdout.read() == ("interrupted\n" if how == "ctrl-c" else "")
