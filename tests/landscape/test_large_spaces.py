"""Spaces with many parameters, of which few matter."""

import tracemalloc

import numpy as np
import pytest

from experiments.sensitivity import FUNCTIONS
from tests.landscape.support import own_noise
from tuning import Choice, Real, Space, survey, tune


@pytest.mark.parametrize(
    ("function", "acting"),
    [
        (lambda x: np.cos(4 * np.pi * x[7]), {7}),
        (lambda x: 8 * (x[3] - 0.5) * (x[90] - 0.5), {3, 90}),
        (lambda x: 2 * x[5] + 30 * (x[5] - 0.5) * ((x[60] - 0.5) ** 2 - 1 / 12), {5, 60}),
    ],
    ids=["waves", "only together", "only beside another"],
)
def test_among_a_hundred_parameters_effects_are_found_that_are_no_slope(function, acting):
    def target(params, seed):
        return function(list(params.values())) + 0.2 * own_noise(params, seed)

    shares = (
        survey(target, Space({f"{n}": Real(0, 1) for n in range(100)}), budget=400, seed=1)
        .landscape()
        .importance()
    )
    assert {int(name) for name, share in shares.items() if share.is_clear} == acting


def crowded(weights, noise):
    """A tuned bowl in 60 parameters, and the truth and the predictions at random vectors."""
    space = Space({f"x{number}": Real(0, 1) for number in range(60)})

    def mean(params):
        return (np.array(list(params.values())) - np.linspace(0.2, 0.8, 60)) ** 2 @ weights

    result = tune(lambda params, seed: mean(params) + noise(params, seed), space, budget=400, seed=1)
    vectors = [space.decode(point) for point in np.random.default_rng(0).random((100, 60))]
    return result, mean, np.array([*map(mean, vectors)]), [*map(result.landscape().predict, vectors)]


def test_lucky_seeds_mislead_neither_the_landscape_nor_the_top_vectors():
    weights = 1.0 * (np.arange(60) % 15 == 0)
    result, mean, truth, found = crowded(weights, lambda _, seed: np.random.default_rng(seed).normal(0, 0.05))
    assert np.mean((truth - [one.mean for one in found]) ** 2) < 0.1 * truth.var()
    assert all(one.utility > mean(one.params) - 0.03 for one in result.top(5))


def test_intervals_allow_for_many_small_effects():
    _, _, truth, found = crowded(np.ones(60), lambda params, seed: 0.05 * own_noise(params, seed))
    assert np.mean([one.low <= value <= one.high for one, value in zip(found, truth, strict=True)]) > 0.85


def test_two_hundred_parameters_give_the_true_shares_in_little_memory():
    known = FUNCTIONS["bowl"]().widened(196)
    landscape = survey(known.target, known.space, budget=200, seed=1).landscape()
    tracemalloc.start()
    shares = landscape.importance()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [shares[name].total for name in known.space] == pytest.approx(known.total, abs=0.06) and peak < 1e8
    assert len(shares.left_out) > 190 and all(shares[name].total_high > 0 for name in shares.left_out)
    assert f"The other {len(shares.left_out)} parameters" in str(shares) and "dummy50" not in str(shares)


def test_a_parent_keeps_its_share_though_it_acts_only_through_its_child():
    def target(params, seed):
        return params.get("child", 0.5) + 0.01 * own_noise(params, seed)

    idle = {f"x{number}": Real(0, 1) for number in range(60)}
    space = Space(idle, on=Choice([True, False]), child=Real(0, 1, when={"on": True}))
    shares = survey(target, space, budget=100, seed=1).landscape().importance()
    assert [shares["child"].total, shares["on"].total] == pytest.approx([1, 0.5], abs=0.1)


def test_the_features_that_fit_noise_best_make_no_pattern():
    space = Space({f"x{number}": Real(0, 1) for number in range(200)})
    assert not any(survey(own_noise, space, budget=60, seed=seed).landscape().found for seed in range(3))
