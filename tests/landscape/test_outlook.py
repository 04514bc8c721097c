"""Whether more tests are worth it, and the basins that rival the winner's."""

import math
import statistics

import pytest

from tests.landscape.support import CUBE, own_noise
from tuning import Choice, RandomSearch, Real, Repeat, Space, load, tune

DEFAULTS = dict.fromkeys(CUBE, 0.9)
WIDE = Space({f"x{number}": Real(0, 1) for number in range(8)})
SLOW = {"tuner": RandomSearch(), "estimator": Repeat(1), "defaults": dict.fromkeys(WIDE, 0.6), "seed": 1}


def truth(params):
    return sum((value - 0.3) ** 2 for value in params.values())


def bowl(params, seed, instance=0):
    return truth(params) + instance + 0.01 * own_noise(params, seed)


def halfway(result):
    middle = sum(test.phase == "search" for test in result.tests) // 2
    return [params for tests, params in result.incumbents if tests <= middle][-1]


def test_a_search_that_has_converged_says_so():
    result = tune(bowl, CUBE, budget=200, defaults=DEFAULTS, seed=1)
    gain = result.recent_gain
    assert gain.scope == "the model" and gain.n == 0 and "predicted" in str(gain)
    assert gain.low - 0.005 < truth(halfway(result)) - truth(result.best) < gain.high + 0.005
    assert "More tests are unlikely to help" in str(result) and "basin" not in str(result)
    assert [basin.params for basin in result.landscape().basins()] == [result.best]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_search_that_still_gains_asks_for_more(sign):
    def target(params, seed):
        return sign * bowl(params, seed)

    result = tune(target, WIDE, budget=60, defaults=SLOW["defaults"], seed=1, maximize=sign < 0)
    bought = truth(halfway(result)) - truth(result.best)
    assert bought > 0.1 and result.recent_gain.mean == pytest.approx(bought, rel=0.5)
    assert "More tests may help" in str(result)


@pytest.mark.parametrize("options", [{}, {"validation": 8, "instances": [0, 1]}])
def test_after_an_extension_both_winners_meet_the_same_fresh_seeds(tmp_path, options):
    old = tune(bowl, WIDE, budget=40, path=tmp_path, **SLOW, **options)
    new = tune(bowl, WIDE, budget=300, path=tmp_path, **SLOW, **options)
    checks = [test for test in new.tests[len(old.tests) :] if test.phase == "validation"]
    before, after = ({t.seed: t.value for t in checks if t.params == one.best} for one in (old, new))
    assert old.best != new.best and before.keys() == after.keys() and len(new.tests) == 300
    assert not before.keys() & {test.seed for test in new.tests if test not in checks}
    assert new.recent_gain.mean == pytest.approx(
        statistics.fmean(before[seed] - after[seed] for seed in after)
    )
    assert new.recent_gain.n == new.estimate.n and new.recent_gain == load(tmp_path).recent_gain
    assert "over the one before the extension" in str(new) and "on shared fresh seeds" in str(new)


def test_an_extension_that_keeps_the_winner_has_gained_nothing(tmp_path):
    def target(params, seed):
        return params["kind"] + 0.01 * own_noise(params, seed)

    for budget in (40, 120):
        result = tune(target, Space(kind=Choice(range(3))), budget=budget, path=tmp_path, seed=1)
    assert (result.recent_gain.low, result.recent_gain.high) == (0, 0)
    assert "The extension kept the winner. More tests are unlikely to help." in " ".join(str(result).split())


def test_a_small_extension_keeps_its_tests_for_the_search(tmp_path):
    for budget in (60, 100):
        result = tune(bowl, WIDE, budget=budget, validation=10, path=tmp_path, **SLOW)
    assert sum(test.phase == "validation" for test in result.tests) == 40
    assert result.recent_gain.scope == "the model"


def test_the_gain_is_in_the_utility_that_was_tuned():
    gain = tune(bowl, CUBE, budget=60, utility="median", seed=1).recent_gain
    assert gain.median == gain.utility and math.isnan(gain.mean)


def test_there_is_no_figure_without_a_pattern_or_with_several_objectives():
    assert tune(own_noise, CUBE, budget=60, seed=1).recent_gain is None
    assert (
        tune(lambda params, seed: params, CUBE, budget=40, objective=["x", "y"], seed=1).recent_gain is None
    )


@pytest.mark.parametrize(("handicap", "is_rival"), [(0.01, True), (0.15, False)])
def test_a_basin_that_is_about_as_good_is_named(handicap, is_rival, tmp_path):
    def target(params, seed):
        centre, floor = {"a": (0.15, 0), "b": (0.85, handicap)}[params["kind"]]
        return floor + (params["x"] - centre) ** 2 + 0.01 * own_noise(params, seed)

    space = Space(kind=Choice(["a", "b"]), x=Real(0, 1), idle=Real(0, 1))
    result = tune(target, space, budget=150, defaults={"kind": "a", "x": 0.8, "idle": 0.5}, seed=1)
    own, other = result.landscape().basins()
    assert (own.params, other.params["kind"], sorted(other.differs)) == (result.best, "b", ["kind", "x"])
    assert (other.params["x"], other.utility) == pytest.approx((0.85, handicap), abs=0.1)
    assert other.utility == pytest.approx(result.landscape().predict(other.params).mean)
    assert ("is about as good" in " ".join(str(result).split())) == is_rival
    if is_rival:
        page = result.report(tmp_path / "report.html").read_text(encoding="utf-8")
        assert "is about as good" in page and "Basin around" in page
