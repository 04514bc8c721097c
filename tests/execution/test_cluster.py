import os
import signal
import subprocess
import sys

import pytest

from tests.execution.support import FAMILY, assert_all_end, batch, outcomes, pids_in
from tuning.errors import TuningError
from tuning.programs import Command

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
            os.kill(os.getpid(), signal.SIGKILL)
        return sum(range(10**15)) if params["mood"] == "loops" else 1 / params["mood"]

    before = client.run(os.getpid)
    tests = batch(*({"mood": mood} for mood in ["crashes", "loops", 0, 2, 4]))
    results = outcomes(target, tests, workers=client, timeout=1.5)
    assert [result.status for result in results] == ["failed", "timeout", "failed", "ok", "ok"]
    assert "SIGKILL" in results[0].error and results[4].value == 0.25
    assert client.run(os.getpid) == before


def test_a_program_on_the_cluster_ends_when_the_study_is_killed(client, tmp_path):
    (tmp_path / "family.py").write_text(FAMILY)
    script = f"""
import sys, distributed
from tuning.execution import open_executor
from tuning.programs import Command
from tuning.records import Test
command = Command([sys.executable, "-S", "family.py", "pids", 120])
with open_executor(command, workers=distributed.Client({client.scheduler.address!r})) as run:
    list(run([Test(0, 0, {{}}, 1)]))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as study:
        try:
            pids = pids_in(tmp_path / "pids")
        finally:
            study.kill()
    assert_all_end(pids)


def test_a_closed_client_is_refused(client):
    closed = distributed.Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(TuningError, match="Dask cluster cannot run tests"):
        outcomes(Command(["echo", "1"]), batch({}), workers=closed)
