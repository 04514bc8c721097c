import itertools
import math
import random

import pytest

from tests.comparison.support import PAIR, SPACE, bowl, figures, small
from tuning import Interrupted, RandomSearch, Study, TuningError, load, tune


def costly(params, seed):
    return {"value": bowl(params, seed), "time": 1 + 9 * params["x"]}


def test_under_compute_time_a_repeat_is_tunes_study_and_its_curve_runs_over_time():
    comparison = small(costly, budget=None, compute_time=300, repeats=2)
    for trial in comparison.finished("five"):
        alone = tune(costly, SPACE, compute_time=300, seed=trial.seed, tuner=RandomSearch(), validation=0)
        assert (trial.best, trial.searched) == (alone.best, len(alone.tests))
        sums = list(itertools.accumulate(test.time for test in alone.tests))
        assert trial.times == {"compute_time": pytest.approx(sums[-1])}
        seeds = [test.seed for test in trial.scored if test.params == trial.best][:10]
        for spent, utility in trial.curve.items():
            params = [one.params for one in alone.incumbents if min(sums[one.tests - 1], 300) <= spent][-1]
            assert utility == pytest.approx(sum(bowl(params, seed) for seed in seeds) / 10)
        assert max(trial.curve) == 300 and len(trial.curve) > 3
    assert "search of 300 units of compute time" in str(comparison)
    assert comparison.tables["anytime"].header[1] == "Compute time (reported)"


def test_wall_time_holds_for_each_search_and_adds_up_over_a_resume(monkeypatch, tmp_path):
    class Slow:
        """Each test takes a minute of a simulated clock."""

        now, stop = 0, math.inf

        def __call__(self, params, seed):
            if Slow.now == Slow.stop:
                raise KeyboardInterrupt
            Slow.now += 60
            return bowl(params, seed)

    def run(**options):
        return small(Slow(), {"one": PAIR["one"]}, budget=None, wall_time="1h", repeats=2, **options)

    monkeypatch.setattr(Study, "clock", staticmethod(lambda: Slow.now))
    whole = run()
    Slow.stop = Slow.now + 30 * 60
    with pytest.raises(Interrupted):
        run(path=tmp_path)
    Slow.stop = math.inf
    resumed = run(path=tmp_path, accept_changed_target=True)
    assert figures(resumed) == figures(whole)
    for trial in resumed.repeats:
        assert 51 <= trial.searched <= 60 and trial.times == {"wall_time": 60 * trial.searched}
        seeds = [test.seed for test in trial.scored if test.params == trial.best][:10]
        for spent, utility in trial.curve.items():
            params = [one.params for one in load(trial.path).incumbents if 60 * one.tests <= spent][-1]
            assert utility == pytest.approx(sum(bowl(params, seed) for seed in seeds) / 10)
    assert resumed.plot_anytime().axes[0].get_xlabel() == "Wall time (s)"


def steps(params, seed):
    return (1 + 500 * params["x"] ** 2) * random.Random(seed).lognormvariate(0, 1)


def solver(params, seed, *, limit):
    return {"time": min(steps(params, seed), limit)}


def test_searches_are_capped_and_scoring_tests_are_not(tmp_path):
    options = {"objective": "time", "timeout": 400, "repeats": 2, "path": tmp_path, "checkpoints": 0}
    comparison = small(solver, {"one": PAIR["one"]}, defaults={"x": 0.9}, **options)
    for trial in comparison.repeats:
        assert trial.capped == sum(test.status == "capped" for test in load(trial.path).tests) > 0
    for trial in (*comparison.repeats, comparison.baseline):
        times = [steps(trial.best, test.seed) for test in trial.scored[:12]]
        assert trial.utility == pytest.approx(sum(time if time < 400 else 4000 for time in times) / 12)
        assert trial.failures == sum(time >= 400 for time in times)
    assert 0 < comparison.baseline.failures < 12
    with pytest.raises(TuningError, match="capping was True and is now False"):
        small(solver, capping=False, **options)
