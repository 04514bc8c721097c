import json
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.execution.support import eventually
from tuning import RandomSearch, Real, Repeat, Space, Study, load

SCENARIO = """
{keys}
tuner = "RandomSearch"
estimator = {{ name = "Repeat", times = 1 }}
[target]
{target}
[parameters]
x = {{ type = "real", low = 1, high = 100, default = 50 }}
"""


def write(keys, target='command = ["echo", "{x}"]', file="scenario.toml"):
    Path(file).write_text(SCENARIO.format(keys=keys, target=target))


def started(path, **keywords):
    """The scenario's study, after 30 tests."""
    methods = {"tuner": RandomSearch(), "estimator": Repeat(1)}
    study = Study(Space(x=Real(1, 100)), budget=9000, defaults={"x": 50}, path=path, **methods, **keywords)
    for _ in range(30):
        study.tell(test := study.next(), test.params["x"])
    return study


def test_speed_is_checked_uncapped_and_tuned_under_the_budgets_that_are_left(evotune):
    Path("steps.py").write_text(
        "def target(params, seed, *, limit):\n    return {'time': min(params['x'], limit)}"
    )
    write('budget = 5\nwall_time = 01:00:00\nobjective = "time"\ntimeout = 200', 'function = "steps:target"')
    assert "budget of 5 is too small" in evotune("check", status=1).err
    notes = evotune("run", "--compute-time", 2000, "--budget", "none").err
    assert "wall_time = 01:00:00 holds too" in notes and "--budget none" not in notes
    assert "Value: 50.0 (its time)" in evotune("check").out

    shown = json.loads(evotune("show", "--json").out)
    assert [shown[key] for key in ("budget", "wall_time", "compute_time")] == [None, 3600, 2000]
    times = [test["metrics"]["time"] for test in shown["tests"]]
    assert shown["spent"]["tests"] == len(times)
    assert shown["spent"]["compute_time"] == pytest.approx(sum(times)) and sum(times) <= 2000
    assert shown["speedup"]["ratio"] == pytest.approx(50 / shown["best"]["x"])
    assert shown["solved"]["low"] < shown["solved"]["share"] == 1
    assert datetime.fromisoformat(shown["tests"][0]["started"]).tzinfo == UTC


def test_finish_finds_a_stopped_studys_scenario_and_needs_none_of_its_options(evotune):
    started("elsewhere/one", seed=7, timeout=30).close()
    assert "evotune finish SCENARIO.toml --path" in evotune("finish", "elsewhere/one", status=1).err
    write("seed = 1", file="mine.toml")
    Path("pyproject.toml").write_text("not TOML")
    assert "The search was ended early" in evotune("finish", "elsewhere/one").out
    result = load("elsewhere/one")
    assert result.finished and result.estimate.mean == pytest.approx(result.best["x"])
    assert len(result.tests) < 100
    assert "ended already" in evotune("finish", "mine.toml", "--path", "elsewhere/one").err


def test_finish_asks_a_running_study_and_waits_for_its_result(evotune):
    study = started("running")

    def go_on():
        with study:
            eventually(study.is_asked_to_finish)
            while test := study.next():
                study.tell(test, test.params["x"])

    (thread := threading.Thread(target=go_on)).start()
    printed = evotune("finish", "running")
    thread.join()
    assert "Asked the running study" in printed.err and str(study.result()) in printed.out
    assert study.result().estimate and len(study.result().tests) < 100

    with started("other") as other:
        assert not evotune("finish", "other", "--no-wait").out and other.is_asked_to_finish()
