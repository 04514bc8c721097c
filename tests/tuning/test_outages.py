"""When what used to work stops working, a study halts, and later goes on as if nothing had happened."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.tuning.common import PLANE, bowl, finish, noise
from tuning import CMAES, REVAC, SPO, NoisyKriging, RandomSearch, Study, TuningError, compare, load, tune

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
    assert down.calls <= min(160, calls + 65)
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
