import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuning import Real, Space, TuningError, area, load, tune

CURVES = st.lists(st.tuples(st.integers(1, 60), st.floats(-1, 1e3)), max_size=12)


@settings(derandomize=True, max_examples=60)
@given(CURVES)
def test_the_area_is_the_mean_score_of_the_evaluations(curve):
    def score(spent):
        best = min((value for at, value in curve if at <= spent), default=math.inf)
        return (2 - math.log10(min(max(best, 1e-3), 100))) / 5

    assert area(curve, 50, 1e-3, 100) == pytest.approx(np.mean([score(spent) for spent in range(1, 51)]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([3, 2, 1], 3, 1, 9), "pairs"),
        (([(1, 1)], 3, 0, 9), "0 < low < high"),
        (([(1, 1)], 0, 1, 9), "budget"),
    ],
)
def test_the_area_refuses_what_it_cannot_score(arguments, words):
    with pytest.raises(TuningError, match=words):
        area(*arguments)


def test_pairs_are_kept_densely_at_the_start(tmp_path):
    pairs = np.column_stack([np.arange(1, 10_001), 1 / np.arange(1, 10_001)])
    result = tune(
        lambda p, seed: pairs * [1, 1 + p["x"]], Space(x=Real(0, 1)), budget=15, seed=1, path=tmp_path
    )
    test = load(tmp_path).tests[0]
    curve = test.metrics["curve"]
    assert curve == result.tests[0].metrics["curve"] and test.value == curve[-1][1]
    assert curve.steps[:10] == list(range(1, 11)) and curve.steps[-1] == 10_000 and len(curve) <= 100
    assert max(np.diff(np.log(curve.steps[10:]))) < 0.2
    assert result.plot.convergence().axes[0].get_xscale() == "log"
