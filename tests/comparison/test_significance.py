import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.comparison.support import Within, bowl, small
from tuning import RandomSearch, Repeat, TuningError
from tuning.comparison import rank_tasks
from tuning.comparison.significance import critical_difference, friedman, holm, mann_whitney, pairwise


def wins(one, other):
    return sum((a < b) + (a == b) / 2 for a in one for b in other) / (len(one) * len(other))


@given(st.lists(st.integers(0, 99), min_size=4, max_size=9, unique=True), st.integers(2, 7))
def test_the_p_value_counts_the_orderings_that_are_as_extreme(values, size):
    size = min(size, len(values) - 2)
    effect, p = mann_whitney(values[:size], values[size:])
    splits = [wins(one, set(values) - set(one)) for one in itertools.combinations(values, size)]
    assert effect == pytest.approx(wins(values[:size], values[size:]))
    assert p == pytest.approx(np.mean([abs(split - 0.5) > abs(effect - 0.5) - 1e-9 for split in splits]))


def test_ties():
    one, other = np.random.default_rng(1).integers(0, 4, (2, 30)).tolist()
    assert mann_whitney(one, other) == pytest.approx(
        (wins(one, other), stats.mannwhitneyu(one, other).pvalue)
    )
    assert mann_whitney([1, 1, 1], [1, 1]) == (0.5, 1)
    assert mann_whitney([0, 0, 0], [1, 1, 1]) == (1, 0.1)  # two of the twenty orderings


def test_holm_on_a_worked_example():
    # Sorted, they are multiplied by 5, 4, 3, 2 and 1; none may fall below the one before, or exceed 1.
    assert holm([0.04, 0.005, 0.6, 0.011, 0.01]) == pytest.approx([0.08, 0.025, 0.6, 0.04, 0.04])
    assert holm([0.7, 0.6]) == [1, 1]
    assert holm([]) == []


def test_copies_of_one_tuner_are_seldom_called_different():
    """Repeats are independent given the scoring tests, so any split of them is copies on different seeds."""
    variants = {"copy": (RandomSearch(), Repeat(1))}
    pool = small(bowl, variants, budget=8, repeats=200, scoring=3, checkpoints=0).utilities["copy"]
    rng = np.random.default_rng(1)
    for copies, draws in ((2, 400), (4, 100)):
        samples = (rng.choice(pool, (copies, 10), replace=False).tolist() for _ in range(draws))
        alarms = sum(any(pair.differs for pair in pairwise(dict(enumerate(sample)))) for sample in samples)
        assert alarms > 0
        assert stats.binomtest(alarms, draws, 0.05, alternative="greater").pvalue > 0.05


def test_friedman_agrees_with_scipy():
    values = np.random.default_rng(1).integers(0, 5, (9, 4)) + np.arange(4)
    assert friedman(stats.rankdata(values, axis=1)) == pytest.approx(
        stats.friedmanchisquare(*values.T).pvalue
    )
    assert friedman(np.full((5, 3), 2.0)) == 1


@pytest.mark.parametrize(("variants", "q"), [(2, 1.960), (4, 2.569), (10, 3.164)])
def test_the_critical_difference_agrees_with_the_tabled_values(variants, q):
    expected = q * (variants * (variants + 1) / (6 * 14)) ** 0.5
    assert critical_difference(variants, 14) == pytest.approx(expected, rel=1e-3)


def test_tasks_are_joined_by_rank_whatever_their_scale_and_direction(tmp_path):
    variants = {"c": Within(0.8, 0.9), "a": Within(0.1, 0.2), "b": Within(0.4, 0.5)}
    options = {"variants": variants, "repeats": 2, "scoring": 1}
    low = small(lambda p, seed: p["x"], **options)
    high = small(lambda p, seed: -1e6 * p["x"], maximize=True, **options)
    ranks = rank_tasks({"1": low, "2": high, "3": low, "4": high})
    assert list(ranks.mean_ranks.items()) == [("a", 1), ("b", 2), ("c", 3)]
    assert ranks.groups == [["a", "b"], ["b", "c"]]
    assert "a and b cannot be told apart" in str(ranks)
    assert rank_tasks({"1": low, "2": high}).groups == [["a", "b", "c"]]
    ranks.save(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".csv", ".md", ".tex", ".png", ".pdf"}
    with pytest.raises(TuningError, match="at least two tasks"):
        rank_tasks({"1": low})
    with pytest.raises(TuningError, match="'2' lacks c, a and b"):
        rank_tasks({"2": small(repeats=2), "1": low})
