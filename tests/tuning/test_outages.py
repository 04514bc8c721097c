"""When what used to work stops working, a study halts, and later goes on as if nothing had happened."""

import heapq
import itertools
import os
import random
import statistics
import subprocess
import sys

import pytest

from tests.tuning.common import PLANE, bowl, finish, noise
from tuning import (
    CMAES,
    REVAC,
    SPO,
    NoisyKriging,
    RandomSearch,
    Study,
    TuningError,
    compare,
    estimate,
    load,
    tune,
)

TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()]


class Licensed:
    """A target whose licence runs out after so many calls. The environment holds the number."""

    def __init__(self):
        self.calls = 0

    def __call__(self, params, seed):
        self.calls += 1
        if self.calls > int(os.environ["LICENSED_CALLS"]):
            raise OSError("no licence")
        return bowl(params, seed)


@pytest.mark.parametrize(
    ("tuner", "calls"),
    # From 126 calls on, it strikes in screening, the final race and validation, where tuners have no say.
    [*itertools.product(TUNERS, [1, 37, 112]), *itertools.product(TUNERS[::4], [126, 140, 155])],
    ids=repr,
)
def test_an_outage_halts_the_study_and_leaves_no_trace(tuner, calls, tmp_path, monkeypatch):
    options = {"budget": 160, "tuner": tuner, "seed": 2, "defaults": {"x": 0.9, "y": 0.1}}
    monkeypatch.setenv("LICENSED_CALLS", str(calls))
    with pytest.raises(TuningError, match=r"(?s)had worked before.*OSError: no licence") as halt:
        tune(down := Licensed(), PLANE, path=tmp_path, **options)
    assert down.calls <= min(160 + 3, calls + 65)  # Three checks may lie outside the budget.
    for halted in (halt.value.result, load(tmp_path)):
        assert not halted.finished and halted.estimate is None
        assert sum("no licence" in test.error for test in halted.tests if test.failed) == down.calls - calls
    monkeypatch.setenv("LICENSED_CALLS", "0")
    with pytest.raises(TuningError, match="no licence"):
        tune(Licensed(), PLANE, path=tmp_path, **options)
    monkeypatch.setenv("LICENSED_CALLS", "999")
    resumed, whole = tune(back := Licensed(), PLANE, path=tmp_path, **options), tune(bowl, PLANE, **options)
    assert resumed.tests == whole.tests == load(tmp_path).tests
    assert back.calls == len(whole.tests) - calls + min(3, calls)  # with those that check the target


def test_values_that_arrive_after_the_first_failures_are_kept(tmp_path):
    options = {"budget": 200, "tuner": RandomSearch(), "seed": 1}
    study = Study(PLANE, path=tmp_path, **options)
    for test in study.ask():
        study.tell(test, bowl(test.params, test.seed))
    cut_off, *long_runs, last = (tests := study.ask())[:5]
    for test in tests[5:]:
        study.tell(test, None)
    for test in (last, *long_runs):
        study.tell(test, bowl(test.params, test.seed))
    study.tell(cut_off, None)
    with pytest.raises(TuningError, match="had worked before"):
        finish(study, lambda params, seed: None)
    again = Study(PLANE, path=tmp_path, **options)
    assert again.ask() == [cut_off, *tests[5:]]
    assert finish(again, bowl).tests == tune(bowl, PLANE, **options).tests


@pytest.mark.parametrize("tuner", TUNERS, ids=lambda tuner: type(tuner).__name__)
def test_a_space_that_mostly_fails_is_no_outage(tuner):
    def target(params, seed):
        calls.append(seed)
        return None if params["x"] > 0.25 or noise(params, -seed) > 1 else bowl(params, seed)

    calls = []
    result = tune(target, PLANE, budget=250, tuner=tuner, seed=3)
    assert result.best["x"] <= 0.25 and len(calls) == len(result.tests) <= 250


@pytest.mark.parametrize("calls", [25, 45, 130, 215])  # in a search, its scoring, between, the defaults'
def test_an_outage_halts_a_comparison(calls, tmp_path, monkeypatch):
    def run(**options):
        variants, sizes = {"random": RandomSearch()}, {"budget": 40, "repeats": 3, "scoring": 25}
        return compare(Licensed(), PLANE, variants, seed=1, checkpoints=0, defaults=start, **sizes, **options)

    start = {"x": 0.5, "y": 0.5}
    monkeypatch.setenv("LICENSED_CALLS", str(calls))
    with pytest.raises(TuningError, match="no licence"):
        run(path=tmp_path)
    monkeypatch.setenv("LICENSED_CALLS", "9999")
    resumed, whole = run(path=tmp_path), run()
    assert (resumed.repeats, resumed.baseline) == (whole.repeats, whole.baseline)


def simulate(is_down, workers=1, **options):
    """A study on a simulated clock, and its calls. `is_down(call, test)` says whether a test fails."""
    now, calls, out = 0.0, 0, []

    class Simulated(Study):
        clock = staticmethod(lambda: now)

    options = {"seed": 4, "tuner": RandomSearch(), "penalty": 50, "timeout": 6} | options
    with Simulated(PLANE, **options) as study:
        while True:
            while len(out) < workers and (test := study.next()):
                length = random.Random(f"{test.seed} {test.params}").uniform(1, 2)
                heapq.heappush(out, (now + length, test.number, length, test))
            if not out:
                return study.result(), calls
            (now, _, length, test), calls = heapq.heappop(out), calls + 1
            answer = {"value": bowl(test.params, test.seed), "time": length}
            study.tell(test, OSError("no disk") if is_down(calls, test) else answer)


def never(call, test):
    return False


BUDGETS = [{"budget": 90}, {"wall_time": 70}, {"compute_time": 150}]


@pytest.mark.parametrize("budget", BUDGETS, ids=str)
@pytest.mark.parametrize("workers", [1, 12])
@pytest.mark.parametrize("lost", [1, 7, 25])
def test_an_outage_of_the_last_tests_stays_out_of_the_estimate(budget, workers, lost, tmp_path):
    _, calls = simulate(never, workers, **budget)
    with pytest.raises(TuningError, match=r"(?s)had worked before.*no disk"):
        simulate(lambda call, test: call > calls - lost, workers, path=tmp_path, **budget)
    assert load(tmp_path).estimate is None
    result, _ = simulate(never, workers, path=tmp_path, **budget)
    assert result.estimate.mean < 1 and not any(test.failed for test in result.tests)


@pytest.mark.parametrize("workers", [1, 5])
@pytest.mark.parametrize("first", [60, 130, 146])
def test_an_outage_that_spares_some_instances_halts_the_study(workers, first, tmp_path):
    options = {"budget": 150, "instances": ["local", "remote", "far"], "path": tmp_path}
    with pytest.raises(TuningError, match=r"(?s)had worked before.*no disk"):
        simulate(lambda call, test: call >= first and test.instance != "local", workers, **options)
    result, _ = simulate(never, workers, **options)
    assert result.estimate.n == 15 and len(result.tests) <= 150 and load(tmp_path).tests == result.tests
    assert not any(test.failed for test in result.tests)


@pytest.mark.parametrize(
    "options",
    [*BUDGETS, {"budget": 150, "deterministic": True, "instances": [1], "test_instances": range(2, 32)}],
    ids=str,
)
def test_an_outage_that_ends_within_validation_stays_out_of_the_estimate(options):
    def is_down(call, test):
        return test.phase == "validation" and next(validated) in (1, 2)

    validated = itertools.count()
    result, _ = simulate(is_down, **options)
    assert result.estimate.high < 1 and not any(test.failed for test in result.tests)


def test_failures_that_no_seed_repeats_keep_their_share_of_the_estimate():
    luck = random.Random(8)
    runs = [
        simulate(lambda call, test: luck.random() < 0.25, budget=80, validation=30, seed=seed)[0]
        for seed in range(25)
    ]
    assert all(len(result.tests) <= 80 and result.estimate.n == 30 for result in runs)
    assert statistics.fmean(result.estimate.failures / 30 for result in runs) == pytest.approx(0.25, abs=0.05)


class Mounted:
    """Fails in the calls of `down`, on every instance but "local"."""

    def __init__(self, down):
        self.down, self.calls = down, itertools.count()

    def __call__(self, params, seed, instance=None):
        if next(self.calls) in self.down and instance != "local":
            raise OSError("no disk")
        return 2 + bowl(params, seed)


def test_an_outage_stays_out_of_the_estimate_of_one_vector():
    def measure(down, **options):
        return estimate(Mounted(down), {"x": 0.4, "y": 0.4}, tests=30, seed=2, penalty=70, **options)

    assert measure(range(11, 15)) == measure(range(5)) == measure(range(29, 32)) == measure(())
    assert measure([17]).failures == 1  # Nothing tells this from a failure by chance.
    for first, instances in ((12, None), (29, None), (20, ["local", "remote"])):
        with pytest.raises(TuningError, match=r"(?s)had worked before.*no disk"):
            measure(range(first, 999), instances=instances)


def test_an_outage_that_ends_within_the_scoring_stays_out_of_a_comparison():
    def utilities(down):
        sizes = {"budget": 40, "repeats": 2, "scoring": 25, "checkpoints": 0}
        return compare(
            Mounted(down), PLANE, {"random": RandomSearch()}, seed=3, penalty=70, **sizes
        ).utilities

    assert utilities(range(50, 54)) == utilities(())


@pytest.mark.skipif(os.name == "nt", reason="needs a shell")
def test_the_command_line_ends_with_an_error(tmp_path):
    (tmp_path / "scenario.toml").write_text(
        'budget = 120\nseed = 5\ntuner = "RandomSearch"\n[target]\ncommand = ["sh", "run.sh", "{n}"]\n'
        '[parameters]\nn = { type = "integer", low = 1, high = 900 }\n'
    )
    (tmp_path / "run.sh").write_text(
        'echo >> calls\n[ -e mounted -o $(wc -l < calls) -lt 15 ] && echo "$1"\n'
    )

    def run():
        command = [sys.executable, "-m", "tuning.cli", "run"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    halted = run()
    assert halted.returncode == 1 and "exited with status 1" in halted.stderr
    (tmp_path / "mounted").touch()
    assert run().returncode == 0
    assert [test.status for test in load(tmp_path / "scenario.study").tests] == ["ok"] * 120
