"""Evotune's own lack of files or disk space stops the study, and is no failed test."""

import pytest
from distributed import Client, LocalCluster

from tuning import Command, RandomSearch, Real, Space, TuningError, estimate, tune

resource = pytest.importorskip("resource")


def starved_command():
    class Starved(Command):
        def line(self, test):
            if test.number == 3:
                resource.setrlimit(resource.RLIMIT_NOFILE, (4, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            return super().line(test)

    return Starved(["echo", "{x}"], retries=2)


def assert_stops(target, **settings):
    with pytest.raises(TuningError, match=r"Evotune cannot .*Too many open files") as stop:
        tune(target, Space(x=Real(0, 1)), budget=30, seed=8, tuner=RandomSearch(), **settings)
    assert {test.status for test in stop.value.result.tests} == {"ok"}
    assert 3 not in [test.number for test in stop.value.result.tests]


def test_in_a_worker():
    assert_stops(starved_command())


def test_on_dask():
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        assert_stops(starved_command(), workers=client)


def test_in_a_command_that_a_python_target_calls():
    calls = []

    def target(params, seed):
        calls.append(seed)
        if len(calls) == 4:
            resource.setrlimit(resource.RLIMIT_NOFILE, (4, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        return Command(["/bin/echo", "{x}"])(params, seed)

    assert_stops(target, timeout=60)


def test_a_missing_temporary_folder_matters_only_where_a_timed_run_s_match_is_far_back(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    flood = "yes 'still going' | head -c 10000000"
    assert Command(["sh", "-c", f"echo got 6; {flood}"], r"got (\d+)")({}, 1) == 6
    assert Command(["sh", "-c", f"{flood}; echo SOLVED"], "SOLVED", measure="time")({}, 1) > 0
    early = Command(["sh", "-c", f"echo SOLVED; {flood}"], "SOLVED", measure="time")
    with pytest.raises(TuningError, match=r"^Evotune cannot keep the program's output"):
        estimate(lambda params, seed: early(params, seed), {}, tests=2)
