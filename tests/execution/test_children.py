"""Processes that a target starts from the study's own process."""

import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import psutil
import pytest

from tests.execution.support import assert_all_end, is_alive, pids_in
from tuning import Real, Space, estimate, tune

SCRIPT = """
import multiprocessing, os, signal, subprocess, time
from tuning import estimate

def target(params, seed):
    pids = [subprocess.Popen(["/bin/sleep", "90"], env={}, start_new_session=True).pid]
    for method in ("fork", "spawn"):
        (child := multiprocessing.get_context(method).Process(target=time.sleep, args=[90])).start()
        pids.append(child.pid)
    os.system("sleep 90 & echo $! > shell")
    with open("pids.part", "w") as file:
        print(earlier.pid, *pids, open("shell").read(), file=file)
    os.rename("pids.part", "pids")
    time.sleep(90)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    earlier = subprocess.Popen(["sleep", "90"])
    try:
        estimate(target, {})
    except KeyboardInterrupt:
        time.sleep(90)  # as in a notebook, which lives on
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_they_die_with_the_study_however_they_were_started(tmp_path, number):
    (tmp_path / "study.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "study.py"], cwd=tmp_path) as study:
        try:
            earlier, *started = pids_in(tmp_path / "pids")
            study.send_signal(number)
            assert_all_end(started)
            assert is_alive(earlier)
            psutil.Process(earlier).kill()
        finally:
            study.kill()


def test_a_pool_that_starts_during_a_study_outlives_it_and_the_next_one_s_interruption():
    def interrupted(params, seed):
        started.append(subprocess.Popen(["sleep", "90"]))
        raise KeyboardInterrupt

    started = []
    with ProcessPoolExecutor(1) as pool:
        assert estimate(lambda params, seed: pool.submit(abs, -3).result(), {}, tests=2).mean == 3
        with pytest.raises(KeyboardInterrupt):
            tune(interrupted, Space(x=Real(0, 1)), budget=30)
        assert started[0].wait(15) == -signal.SIGKILL
        assert pool.submit(abs, -4).result() == 4


def test_further_studies_start_no_process(monkeypatch):
    estimate(lambda params, seed: 1, {}, tests=2)
    monkeypatch.setattr(subprocess, "call", lambda *given, **named: pytest.fail("A process was started."))
    assert estimate(lambda params, seed: 6, {}, tests=2).mean == 6
