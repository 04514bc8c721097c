import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuning import TuningError, break_even
from tuning.api.break_even import expected_cost


def test_failed_runs_count_in_the_expected_cost():
    assert expected_cost([100, 300, 1000], [True, True, False]) == 700
    assert expected_cost([100, 300]) == 200
    assert expected_cost([1000], [False]) == math.inf


@settings(max_examples=10, deadline=None, derandomize=True)
@given(price=st.integers(1, 10_000), tuned=st.integers(0, 50), saving=st.integers(1, 50))
def test_it_is_the_first_solve_at_which_tuning_is_no_dearer(price, tuned, saving):
    first = next(n for n in range(1, 10_001) if price + n * tuned <= n * (tuned + saving))
    result = break_even(price, tuned=tuned, alternative=tuned + saving)
    assert result.solves == result.low == result.high == first


@pytest.mark.parametrize("alternative", [99, 100])
def test_tuning_that_saves_nothing_never_pays(alternative):
    result = break_even(10, tuned=100, alternative=alternative)
    assert result.solves == math.inf
    assert str(result) == "never"


def test_a_quick_but_unreliable_algorithm_does_not_pay():
    result = break_even(10, tuned=[10, 500], tuned_solved=[True, False], alternative=[400, 400])
    assert (result.tuned, result.solves) == (510, math.inf)


def test_an_alternative_that_never_solves_gives_an_upper_estimate():
    result = break_even(9000, tuned=100, alternative=[500, 500], alternative_solved=[False, False])
    assert result.alternative == math.inf
    assert str(result) == "at most 10"


def test_the_interval_matches_normal_theory():
    rng = np.random.default_rng(1)
    tuned, alternative = rng.normal(100, 10, 200), rng.normal(120, 10, 200)
    saving = alternative.mean() - tuned.mean()
    margin = 1.96 * math.sqrt((tuned.var() + alternative.var()) / 200)
    result = break_even(1e6, tuned=tuned, alternative=alternative)
    assert result.low == pytest.approx(1e6 / (saving + margin), rel=0.02)
    assert result.high == pytest.approx(1e6 / (saving - margin), rel=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tuning_cost": -1}, "tuning_cost"),
        ({"tuning_cost": [1, 2]}, "one number"),
        ({"tuned": []}, "tuned must"),
        ({"tuned": "12"}, "tuned must"),
        ({"alternative": [1, math.nan]}, "alternative must be finite"),
        ({"tuned_solved": [True, False]}, "tuned_solved"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(TuningError, match=cause):
        break_even(**{"tuning_cost": 1, "tuned": 1, "alternative": 2} | change)
