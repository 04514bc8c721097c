import os
import subprocess
import sys
import threading
import time

import pytest

from tests.execution.support import FAMILY, WINDOWS, assert_all_end, batch, outcomes, pids_in
from tuning import Command, Racing, RandomSearch, Real, Repeat, Space, TuningError, estimate, tune

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_crashes_and_hangs_get_the_status_that_they_get_locally(client):
    def target(params, seed):
        if params["mood"] == "crashes":
            os.kill(os.getpid(), 9)
        return sum(range(10**15)) if params["mood"] == "loops" else 1 / params["mood"]

    before = client.run(os.getpid)
    tests = batch(*({"mood": mood} for mood in ["crashes", "loops", 0, 2, 4]))
    results = outcomes(target, tests, workers=client, timeout=1.5)
    assert [result.status for result in results] == ["failed", "timeout", "failed", "ok", "ok"]
    assert ("status 9" if WINDOWS else "SIGKILL") in results[0].error and results[4].value == 0.25
    assert client.run(os.getpid) == before


def test_a_program_on_the_cluster_ends_when_the_study_is_killed(client, tmp_path):
    (tmp_path / "family.py").write_text(FAMILY)
    script = f"""
import sys, distributed
from tuning.execution import open_executor
from tuning.programs import Command
from tuning import Test
command = Command([sys.executable, "-S", "family.py", "pids", 120])
with open_executor(command, workers=distributed.Client({client.scheduler.address!r})) as executor:
    list(executor.run([Test(0, 0, {{}}, 1)]))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as study:
        try:
            pids = pids_in(tmp_path / "pids")
        finally:
            study.kill()
    assert_all_end(pids)


def test_dask_s_allocator_setting_reaches_no_test_but_the_user_s_does(client, monkeypatch):
    def threshold(workers):
        def target(params, seed):
            return int(os.environ.get("MALLOC_TRIM_THRESHOLD_", -1))

        return estimate(target, {"x": 1}, tests=2, workers=workers, timeout=60).mean

    assert threshold(client) == -1
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")  # as a LocalCluster leaves it in this process
    assert threshold(1) == -1
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "4000000")
    assert threshold(1) == 4e6


def test_a_closed_client_is_refused(client):
    closed = distributed.Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(TuningError, match="Dask cluster cannot run tests"):
        outcomes(Command(["echo", "1"]), batch({}), workers=closed)


def test_one_history_on_one_worker_two_workers_and_dask_that_loses_a_worker(client, tmp_path):
    def target(params, seed, instance):
        if params["x"] > 0.8:
            raise ValueError("too large")
        if (tmp_path / "armed").exists() and (params, seed, instance) == victim:
            (tmp_path / "armed").unlink()
            (tmp_path / "part").write_text(f"{os.getppid()} {os.getpid()}")
            (tmp_path / "part").rename(tmp_path / "pids")
            time.sleep(60)
        return instance + (params["x"] - 0.3) ** 2 + seed / 2**35

    def history(workers):
        settings = {"tuner": RandomSearch(batch=5), "estimator": Racing(Repeat(4)), "instances": [0, 100]}
        return tune(target, Space(x=Real(0, 1)), budget=60, seed=3, workers=workers, **settings).tests

    victim = None
    alone = history(1)
    assert {test.status for test in alone} == {"ok", "failed"}
    assert history(2) == alone

    victim = next((test.params, test.seed, test.instance) for test in alone[25:] if test.status == "ok")
    (tmp_path / "armed").touch()
    dask_workers = client.run(os.getpid).values()
    threading.Thread(target=lambda: os.kill(pids_in(tmp_path / "pids")[0], 9)).start()
    assert history(client) == alone
    killed, its_child = pids_in(tmp_path / "pids")
    assert killed in dask_workers
    assert_all_end([killed, its_child])


def test_recorded_tests_do_not_run_again_when_their_worker_is_lost(client, tmp_path):
    def target(params, seed):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(f"{seed}\n")
        if len((tmp_path / "calls").read_text().split()) > 24 and not (tmp_path / "lost").exists():
            (tmp_path / "lost").touch()
            os.kill(os.getppid(), 9)
        time.sleep(0.03)
        return 1.0

    client.wait_for_workers(2)
    assert estimate(target, {}, tests=30, seed=1, workers=client).n == 30
    assert len((tmp_path / "calls").read_text().split()) <= 33  # only those in flight


def test_the_default_tuner_gives_one_history_on_dask(client):
    def target(params, seed):
        time.sleep(seed % 5 / 200)
        return params["x"] ** 2 + seed / 2**35

    options = {"space": Space(x=Real(0, 1)), "budget": 60, "seed": 2, "lookahead": 12}
    assert tune(target, workers=client, **options).tests == tune(target, **options).tests


def test_the_lookahead_allows_for_workers_that_are_on_their_way(client):
    client.set_metadata("evotune-full-size", 12)
    try:
        result = tune(
            lambda params, seed: params["x"], Space(x=Real(0, 1)), budget=20, seed=1, workers=client
        )
    finally:
        client.set_metadata("evotune-full-size", 0)
    assert result.lookahead == 12
