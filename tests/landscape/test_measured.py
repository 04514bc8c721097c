from collections import Counter

import numpy as np
import pytest

from tests.landscape.support import CUBE, seed_noise
from tuning import Choice, Integer, Real, Space, TuningError, ablation, scan, survey

MIDDLE = dict.fromkeys(CUBE, 0.5)


def slope(params, seed):
    return params["x"] + 10 * params["y"] + 100 * params["z"]


def test_a_survey_spends_its_budget_evenly_and_can_be_extended(tmp_path):
    first = survey(slope, CUBE, budget=200, seed=1, path=tmp_path)
    assert len(first.tests) == 200 and len({test.seed for test in first.tests}) >= 12
    points = np.array([candidate.point for candidate in first.history.candidates])
    assert np.ptp(np.histogramdd(points, 2, [(0, 1)] * 3)[0]) <= 2
    second = survey(slope, CUBE, budget=260, path=tmp_path)
    assert len(second.tests) == 260 and second.tests[:200] == first.tests


@pytest.mark.parametrize("budget", [4, 5, 13, 41])
def test_a_small_survey_keeps_to_its_budget(budget):
    assert len(survey(slope, CUBE, budget=budget, seed=1).tests) == budget


def test_a_scan_tests_its_grid_on_shared_seeds_and_resumes(tmp_path):
    calls = []

    def target(params, seed):
        calls.append(seed)
        return slope(params, seed)

    for _ in range(2):
        found = scan(target, CUBE, "y", "x", through=MIDDLE, points=3, tests=2, seed=1, path=tmp_path)
        assert found.values == ([0, 0.5, 1], [0, 0.5, 1])
        assert found.utility == pytest.approx(np.add.outer([50, 55, 60], [0, 0.5, 1]))
    assert list(Counter(calls[:-3]).values()) == [9, 9]  # The last three checked the target.
    assert "55.5" in str(found) and found.plot().axes[0].get_xlabel() == "y"
    assert found.result.landscape().importance()["z"].total == 0  # it was never varied
    assert not found.result.landscape().predict(MIDDLE | {"z": 0.9}).known


def test_a_scan_leaves_gaps_where_vectors_are_forbidden_or_fail():
    space = Space(n=Integer(1, 40)).forbid({"n": 39})

    def target(params, seed, instance):
        return None if params["n"] < 12 else params["n"] + instance

    found = scan(target, space, "n", through={"n": 1}, points={"n": range(1, 41)}, instances=range(7), seed=1)
    assert found.utility == pytest.approx([np.nan] * 11 + [*range(15, 42), np.nan, 43], nan_ok=True)
    assert len(found.result.tests) == 39 * 7 and found.plot().axes[0].get_xlabel() == "n"


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["w"], {}, "'w'.*x, y, z"),
        ([], {}, "one or two"),
        (["x", "x"], {}, "different"),
        (["x"], {"points": 1}, "at least 2"),
        (["x"], {"points": {"x": [2]}}, "bounds"),
        (["x"], {"points": {"y": [0]}}, "each of"),
        (["x"], {"worker": 2}, "Did you mean 'workers'"),
    ],
)
def test_a_bad_scan_is_refused_before_any_test(names, options, message):
    with pytest.raises(TuningError, match=message):
        scan(lambda params, seed: pytest.fail("ran"), CUBE, *names, through=MIDDLE, **options)


@pytest.mark.parametrize("sign", [1, -1])
def test_ablation_takes_the_largest_gain_first_and_measures_it_afresh(sign):
    def target(params, seed):
        return sign * (slope(params, seed) + seed_noise(params, seed))

    found = ablation(target, CUBE, dict.fromkeys(CUBE, 1), dict.fromkeys(CUBE, 0), seed=1, maximize=sign < 0)
    assert [stop.changed for stop in found.path] == [{}, {"z": 0}, {"y": 0}, {"x": 0}]
    assert [stop.gain for stop in found.path[1:]] == pytest.approx([100, 10, 1])
    assert {stop.estimate.n for stop in found.path} == {10}
    assert len({test.seed for test in found.result.tests}) == 20
    assert [label.get_text() for label in found.plot().axes[0].get_yticklabels()][:2] == ["Start", "z = 0"]


def test_ablation_respects_conditions_and_forbidden_vectors():
    space = Space(kind=Choice(["a", "b"]), pull=Real(0, 1, when={"kind": "b"}), n=Integer(1, 9))
    start, end = {"kind": "a", "n": 1}, {"kind": "b", "pull": 0.25, "n": 9}

    def changes(space):
        found = ablation(
            lambda p, seed: -p["n"] - 100 * p.get("pull", 0), space, start, end, deterministic=True
        )
        return [stop.changed for stop in found.path[1:]]

    assert changes(space) == [{"kind": "b", "pull": 0.25}, {"n": 9}]
    space = space.forbid({"kind": "b", "n": 1})
    assert changes(space) == [{"n": 9}, {"kind": "b", "pull": 0.25}]
    assert changes(space.forbid({"kind": "a", "n": 9})) == [end]
    with pytest.raises(TuningError, match="same vector"):
        ablation(slope, CUBE, MIDDLE, MIDDLE)
