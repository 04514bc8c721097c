"""Processes that a target starts from the study's own process."""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest

from tests.execution.support import PYTHON, assert_all_end, end, in_terminal, is_alive, pids_in, posix
from tuning import Command, Real, Space, Test, estimate, tune

SCRIPT = """
import multiprocessing, os, signal, subprocess, sys, time
from tuning import estimate

sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(90)"]

apart = {"creationflags": subprocess.DETACHED_PROCESS} if os.name == "nt" else {"start_new_session": True}

def target(params, seed):
    pids = [subprocess.Popen(sleeper, env={"SYSTEMROOT": os.getenv("SYSTEMROOT", "")}, **apart).pid]
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        (child := multiprocessing.get_context(method).Process(target=time.sleep, args=[90])).start()
        pids.append(child.pid)
    if os.name == "nt":  # not through subprocess
        import _winapi
        line = subprocess.list2cmdline(sleeper)
        started = _winapi.CreateProcess(None, line, None, None, 0, 8, None, None, subprocess.STARTUPINFO())
        pids.append(started[2])
    else:
        os.system("sleep 90 & echo $! > shell")
        pids.append(open("shell").read())
    with open("pids.part", "w") as file:
        print(earlier.pid, *pids, file=file)
    os.rename("pids.part", "pids")
    time.sleep(90)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    earlier = subprocess.Popen(sleeper, **apart)
    try:
        estimate(target, {})
    except KeyboardInterrupt:
        time.sleep(90)  # as in a notebook, which lives on
"""


@pytest.mark.parametrize("how", ["ctrl-c", "terminate", "kill"])
def test_they_die_with_the_study_however_they_were_started(tmp_path, how):
    (tmp_path / "study.py").write_text(SCRIPT)
    with in_terminal([sys.executable, "study.py"], cwd=tmp_path) as study:
        try:
            earlier, *started = pids_in(tmp_path / "pids")
            end(study, how, alone=True)
            assert_all_end(started)
            assert is_alive(earlier)
            psutil.Process(earlier).kill()
        finally:
            study.kill()


def test_a_pool_that_starts_during_a_study_outlives_it_and_the_next_one_s_interruption():
    def interrupted(params, seed):
        started.append(subprocess.Popen([*PYTHON, "import time; time.sleep(90)"]))
        raise KeyboardInterrupt

    started = []
    with ProcessPoolExecutor(1) as pool:
        assert estimate(lambda params, seed: pool.submit(abs, -3).result(), {}, tests=2).mean == 3
        with pytest.raises(KeyboardInterrupt):
            tune(interrupted, Space(x=Real(0, 1)), budget=30)
        assert started[0].wait(15) != 0
        assert pool.submit(abs, -4).result() == 4


def test_further_studies_start_no_process(monkeypatch):
    estimate(lambda params, seed: 1, {}, tests=2)
    monkeypatch.setattr(subprocess, "call", lambda *given, **named: pytest.fail("A process was started."))
    assert estimate(lambda params, seed: 6, {}, tests=2).mean == 6


@posix
@pytest.mark.parametrize("error", [SystemError("an exception is set"), OSError(0, "Undefined error")])
def test_processes_that_psutil_cannot_read_neither_stop_a_run_nor_outlive_it(error, monkeypatch):
    def unreadable(process):
        raise error

    monkeypatch.setattr(psutil.Process, "environ", unreadable)
    monkeypatch.setattr(psutil.Process, "cmdline", unreadable)
    # One child leaves the process group and its parent, and the other the group alone.
    code = """
import os, time
for is_orphan in (True, False):
    if not (pid := os.fork()):
        os.setsid()
        if is_orphan and os.fork():
            os._exit(0)
        time.sleep(0.3 if is_orphan else 60)
        os._exit(0)
print(pid, flush=True), time.sleep(60)"""
    run = Command([*PYTHON, code], measure="time").run(Test(0, 0, {}, 1), timeout=0.5)
    assert run.outcome.status == "timeout"
    assert_all_end([int(run.transcript.partition("ends with:")[2].split()[0])])
