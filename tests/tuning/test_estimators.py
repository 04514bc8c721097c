from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tests.tuning.common import PLANE, bowl
from tuning import CMAES, Progress, Race, Racing, RandomSearch, Repeat, Sharpening, TuningError, tune
from tuning.core.scores import Table
from tuning.estimators.racing import surely_apart
from tuning.models.warp import warp


def table(losses):
    losses = np.array(losses, dtype=float)
    return Table(losses, np.zeros(losses.shape, bool), np.zeros(losses.shape[1], int))


def race(losses, keep, entrants=None):
    counts = [len(row) for row in losses[:entrants]]
    return Racing(Repeat(5)).allot(Race(counts, 5, keep, lambda: table(losses)))


def test_only_the_undecided_race_on():
    losses = [[1.0, 1.01], [5.0, 5.2], [5.2, 5.0], [30.0, 30.1]]
    assert race(losses, keep=2) == [2, 3, 3, 2]
    assert race(losses, keep=1) == [2, 2, 2, 2]
    assert race(losses[::-1], keep=2, entrants=2) == [2, 3]


def test_ties_eliminate_nobody():
    assert race([[1, 1], [1, 1], [1, 1]], keep=1) == [3, 3, 3]


@pytest.mark.parametrize("seed", range(20))
def test_a_race_of_two_is_a_paired_t_test_on_warped_values(seed):
    losses = np.random.default_rng(seed).normal([[0], [1]], 1, (2, 5))
    p = stats.ttest_rel(*warp(losses), alternative="less").pvalue
    for confidence, sure in ((1 - p * 1.01, True), (1 - p * 0.99, False)):
        better, worse = surely_apart(table(losses), 2, max(confidence, 1e-9))
        assert better[0, 1] == worse[1, 0] == sure


def test_racing_reaches_more_vectors_than_repeating():
    def vectors(estimator):
        result = tune(bowl, PLANE, budget=300, tuner=RandomSearch(), estimator=estimator, seed=1)
        return len({test.candidate for test in result.tests})

    assert vectors(Racing(Repeat(5))) > 1.5 * vectors(Repeat(5))


def test_sharpening_counts_vectors_without_a_new_best():
    stalled, every = Sharpening(Repeat(2), ceiling=10), Sharpening(Racing(Repeat(2)), count="all")
    assert [stalled.tests(Progress(n, [9])) for n in (9, 26, 27, 45, 10**6)] == [2, 2, 3, 4.5, 10]
    assert stalled.tests(Progress(60, [9, 30, 45])) == 3
    assert every.tests(Progress(60, [9, 30, 45])) == 2 * 1.5**3


def test_the_incumbent_is_topped_up_as_the_count_rises():
    result = tune(lambda p, s: 1, PLANE, budget=600, tuner=CMAES(), estimator=Sharpening(Repeat(1)), seed=1)
    for step in result.history.contests:
        counts = Counter(test.candidate for test in result.tests[: step.end])
        assert {counts[number] for number in [*step.entrants, step.incumbent]} == {step.most}
    assert step.most > 5


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Repeat(0), "at least 1"),
        (lambda: Racing(Sharpening(Repeat(5))), "Racing cannot go around Sharpening"),
        (lambda: Racing(Repeat(2), minimum=3), "minimum of 3"),
        (lambda: Racing(5), "must be an estimator"),
        (lambda: Sharpening(Repeat(5), factor=1), "above 1"),
        (lambda: Sharpening(Repeat(5), treshold=3), "Did you mean 'threshold'"),
    ],
)
def test_bad_settings_are_refused(build, cause):
    with pytest.raises(TuningError, match=cause):
        build()
