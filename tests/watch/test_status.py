import itertools
import math
import time

import pytest

from tests.tuning.common import PLANE, bowl
from tuning import RandomSearch, Real, Space, Study, TuningError, tune
from tuning._base.records import Outcome
from tuning.core.budget import Budget
from tuning.storage import lock
from tuning.storage.following import Follower
from tuning.watch import page
from tuning.watch.status import Status

QUICK = {"space": PLANE, "budget": 100, "tuner": RandomSearch(batch=8), "seed": 1}
START = Budget(0, 0.0, 0.0)


def tiles(status):
    status.update()
    return {tile.title: tile.figure for tile in status.content()["tiles"]}


@pytest.mark.parametrize(
    ("budget", "resumed_at", "left"),
    [
        (Budget(100), START, 150),
        (Budget(100), Budget(10, 45.0, 0.0), 25),  # 15 tests in the last 5 seconds
        (Budget(100, wall_time=80), START, 30),
        (Budget(100, compute_time=400), START, 50),
        (Budget(wall_time=40), START, 0),
        (Budget(100), Budget(25, 50.0, 200.0), math.inf),
    ],
)
def test_the_time_left_follows_the_part_of_the_budget_that_ends_first(budget, resumed_at, left):
    assert budget.time_left(Budget(25, 50.0, 200.0), resumed_at) == left


def test_the_tiles_follow_a_study_on_a_simulated_clock(tmp_path):
    class Simulated(Study):
        clock = staticmethod(lambda: now)

    now, status = 0, Status(Follower(tmp_path))
    assert tiles(status) == {"Status": "Waiting"}
    with Simulated(path=tmp_path, **QUICK) as study:
        tests = study.ask()
        assert list(tiles(status).values()) == ["Running", "0%", "Unknown", "Unknown"]
        for test in tests[:5]:
            now += 60
            study.settle(test, Outcome(1.0, seconds=200), workers=4, elapsed=60)
        assert list(tiles(status).values()) == ["Running", "5%", "About 1 h 35 min", "3 of 4"]
    assert list(tiles(status).values()) == ["Not running", "5%", "5 min", "None"]


def test_a_study_on_another_node_runs_while_its_lease_is_renewed(tmp_path, monkeypatch):
    status = Status(Follower(tmp_path))
    with monkeypatch.context() as there:
        there.setattr("socket.gethostname", lambda: "node1")
        there.setattr("psutil.Process.create_time", lambda process: 0.0)
        study = Study(path=tmp_path, **QUICK)
    with study:
        assert tiles(status)["Status"] == "Checking"
        (lease,) = (tmp_path / "leases").iterdir()
        lease.write_bytes(b"1" + lease.read_bytes()[1:])
        assert tiles(status)["Status"] == "Running"
        monkeypatch.setattr(lock, "EXPIRY", 0)
        assert tiles(status)["Status"] == "No sign of life"


def test_a_study_is_still_seen_to_run_when_its_laptop_gets_another_name(tmp_path, monkeypatch):
    with Study(path=tmp_path, **QUICK):
        monkeypatch.setattr("socket.gethostname", lambda: "dhcp-17.campus.example")
        assert "Running" in page.routes(tmp_path)["status"]()


def test_the_latest_causes_come_first(tmp_path):
    with Study(path=tmp_path, **QUICK) as study:
        for test, cause in zip(reversed(study.ask()[:8]), "abcdefgf", strict=True):
            study.tell(test, OSError(cause))
    (status := Status(Follower(tmp_path))).update()
    assert [summary for summary, _ in status.content()["failures"]] == [
        "Test 0: OSError: f (2 tests in all)",
        *(f"Test {n}: OSError: {cause}" for n, cause in [(1, "g"), (3, "e"), (4, "d"), (5, "c")]),
    ]


def test_a_halted_study_shows_why(tmp_path):
    with pytest.raises(TuningError):
        tune(lambda params, seed: 1 / 0, path=tmp_path, **QUICK)
    (status := Status(Follower(tmp_path))).update()
    ((summary, details),) = status.content()["failures"]
    assert status.state == "halted" and "ZeroDivisionError" in summary and "Traceback" in details


def test_a_costly_part_is_rendered_seldom_while_the_study_runs_and_at_once_when_it_stops(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(time, "thread_time", itertools.count(step=100).__next__)
    html = page.routes(tmp_path)["status"]
    with Study(path=tmp_path, **QUICK) as study:
        assert "0 of 100 tests" in html()
        study.tell(test := study.next(), bowl(test.params, test.seed))
        assert "0 of 100 tests" in html()
    assert "1 of 100 tests" in html()


def test_each_of_two_objectives_gets_its_figures(tmp_path):
    space, options = Space(x=Real(0, 1)), {"budget": 100, "objective": ["cost", "error"], "seed": 1}
    with Study(space, path=tmp_path, tuner=RandomSearch(), **options) as study:
        for test in study.ask()[:3]:
            study.tell(test, {"cost": test.params["x"], "error": 1 - test.params["x"]})
    html = page.routes(tmp_path)["figures"]()
    assert "error against its cost" in html and "Landscape of cost" in html and "Landscape of error" in html
