import math
import random

import numpy as np
import pytest
from scipy import stats

from tuning import Interrupted, Real, Space, TuningError, estimate, evaluate, load, tune

VECTORS = {"old": {"x": 2.0}, "new": {"x": 1.0}}


def target(params, seed, instance=1):
    """Most of the noise comes from the seed, so that pairing matters."""
    return (
        instance * params["x"] * random.Random(seed).uniform(1, 3) + random.Random(f"{params}{seed}").random()
    )


class Counted:
    def __init__(self, stop_at=None):
        self.calls, self.stop_at = 0, stop_at

    def __call__(self, params, seed):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        return target(params, seed)


def test_vectors_share_their_tests_and_the_gain_is_paired():
    paired = evaluate(target, VECTORS, tests=40, seed=1)
    old, new = ([test.value for test in paired.tests_of[name]] for name in VECTORS)
    assert [test.seed for test in paired.tests[::2]] == [test.seed for test in paired.tests[1::2]]
    gain, student = paired.gain("new", "old"), stats.ttest_rel(old, new).confidence_interval()
    assert gain.mean == pytest.approx(np.mean(old) - np.mean(new)) == -paired.gain("old", "new").mean
    assert (gain.low, gain.high) == pytest.approx(student, rel=0.02)
    assert gain.relative.value == pytest.approx(1 - np.mean(new) / np.mean(old))
    assert paired.estimates["new"] == estimate(target, VECTORS["new"], tests=40, seed=1)
    assert "The best is new, which beats old." in str(paired)
    frame = paired.to_frame()
    assert frame[frame.vector == "old"].value.tolist() == old and set(frame.x) == {1, 2}


def test_every_instance_is_visited_and_can_be_grouped():
    paired = evaluate(target, VECTORS, instances=range(1, 81), seed=1, maximize=True)
    assert [row.group for row in paired.by_group("old", "new")] == list(range(1, 81))
    small, large = paired.by_group("old", "new", lambda instance: instance > 40)
    assert (small.group, small.estimate.n) == (False, 40) and 0 < small.gain.mean < large.gain.mean


def test_a_later_call_runs_only_what_is_missing(tmp_path):
    with pytest.raises(Interrupted, match="Stopped after 14 of 20"):
        evaluate(Counted(stop_at=15), VECTORS, tests=10, path=tmp_path)
    more = VECTORS | {"third": {"x": 3.0}}
    paired = evaluate(counted := Counted(), more, tests=12, path=tmp_path)
    assert counted.calls == 36 - 14 + 2  # One stored test of each vector shows that the target is the same.
    assert paired.tests == evaluate(target, more, tests=12, seed=paired.seed).tests
    changed = evaluate(Counted(), {"old": {"x": 5.0}}, tests=3, path=tmp_path)
    assert all(test.value > 5 for test in changed.tests)


def test_stored_tests_are_not_mixed_with_others(tmp_path):
    offset = [0]

    def shifted(params, seed, instance):
        return target(params, seed) + offset[0]

    options = {"tests": 4, "seed": 1, "instances": [1, 2], "path": tmp_path / "runs"}
    evaluate(shifted, VECTORS, **options)
    with pytest.raises(TuningError, match="cannot be resumed, because instances"):
        evaluate(shifted, VECTORS, **options | {"instances": [2, 1]})
    offset[0] = 1
    with pytest.raises(TuningError, match="the target has changed"):
        evaluate(shifted, VECTORS, **options)
    assert evaluate(shifted, VECTORS, **options, accept_changed_target=True).tests
    with pytest.raises(TuningError, match="holds no study"):
        load(tmp_path / "runs")
    tune(target, Space(x=Real(0, 1)), budget=20, path=tmp_path / "study")
    with pytest.raises(TuningError, match="holds a study"):
        evaluate(target, VECTORS, path=tmp_path / "study")


def test_failures_of_an_outage_do_not_count(tmp_path):
    state = {"left": 12}

    def flaky(params, seed):
        state["left"] -= 1
        if state["left"] < 0:
            raise OSError("The disk is gone.")
        return target(params, seed)

    with pytest.raises(TuningError, match="these failures will not count"):
        evaluate(flaky, VECTORS, tests=20, seed=1, path=tmp_path)
    state["left"] = 100
    assert not any(test.failed for test in evaluate(flaky, VECTORS, tests=20, seed=1, path=tmp_path).tests)


def test_a_vector_that_fails_is_not_called_better():
    def failing(params, seed):
        return None if params["x"] == 1 and seed % 3 == 0 else target(params, seed)

    paired = evaluate(failing, VECTORS, tests=30, seed=1)
    assert paired.gain("new", "old").low == -math.inf and "best is new" not in str(paired)
    assert evaluate(failing, VECTORS, tests=30, seed=1, penalty=100).gain("old", "new").low > 0


@pytest.mark.parametrize(
    ("vectors", "options", "words"),
    [
        ({"x": 1.0}, {}, "dict from names to vectors"),
        ({}, {}, "dict from names to vectors"),
        (VECTORS, {"tests": 10**7}, "the limit is 10,000,000"),
        (VECTORS, {"test": 5}, "Did you mean 'tests'"),
        (VECTORS, {"utility": "geometric", "penalty": 0}, "the penalty is 0"),
    ],
)
def test_bad_input_is_refused_before_any_test(vectors, options, words):
    with pytest.raises(TuningError, match=words):
        evaluate(counted := Counted(), vectors, **options)
    assert counted.calls == 0


def test_a_result_tests_its_own_vectors_as_its_study_did():
    def hill(params, seed, instance):
        return instance * (2 - (params["x"] - 0.7) ** 2) + random.Random(f"{params}{seed}").gauss(0, 0.01)

    space, defaults = Space(x=Real(0, 1), idle=Real(0, 1)), {"x": 0.1, "idle": 0.5}
    result = tune(hill, space, budget=100, seed=1, maximize=True, instances=[1, 2], defaults=defaults)
    paired = result.evaluate(hill, instances=[10, 20], runners_up=1)
    assert list(paired.vectors) == ["defaults", "winner", "simplified", "runner-up 1"]
    assert paired.vectors["simplified"] == {"x": result.best["x"], "idle": 0.5}
    assert paired.gain("winner", "defaults").mean == pytest.approx(15 * 0.36, rel=0.05)
