"""The parts of the model, each against a plain version or a known truth."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from tuning.landscape.anova import AnovaKriging, surprise
from tuning.landscape.fitting import representatives
from tuning.landscape.observations import Observations
from tuning.landscape.scales import scales
from tuning.landscape.shifts import shifts

RNG = np.random.default_rng(1)
POINTS, COUNTS, THETA = RNG.random((25, 2)), RNG.integers(1, 5, 25), RNG.normal(-1, 1, 9)
SLACK = np.arange(25) % 2 / 4
VALUES = np.sin(5 * POINTS[:, 0]) + RNG.normal(0, 0.1, 25)


def observations(losses, vectors, slots, instances=None):
    points = np.random.default_rng(0).random((max(vectors) + 1, 2))
    instances = np.zeros(len(losses), int) if instances is None else instances
    return Observations(losses, np.zeros(len(losses), bool), vectors, slots, instances, points, [])


def test_the_likelihood_is_that_of_the_kernel_as_written():
    lengths, weights, bends = np.exp(THETA[:2]), 1 / (1 + np.exp(-THETA[2:4])), THETA[4:6]
    signal, noise, roughness = np.exp(THETA[6:])
    bent = np.log(1 + (np.exp(bends) - 1) * POINTS) / bends
    factors = 1 - weights + weights * np.exp(-(((bent[:, None] - bent) / lengths) ** 2) / 2)
    covariance = signal * factors.prod(2) + np.diag(noise / COUNTS + roughness + SLACK)
    expected = -multivariate_normal(cov=covariance).logpdf(VALUES) - 25 / 2 * np.log(2 * np.pi)
    value, gradient = surprise(THETA, POINTS, VALUES, COUNTS, SLACK)
    assert value == pytest.approx(expected)
    numeric = approx_fprime(THETA, lambda theta: surprise(theta, POINTS, VALUES, COUNTS, SLACK)[0])
    assert gradient == pytest.approx(numeric, abs=1e-3)


def test_drawn_surfaces_have_the_mean_and_spread_that_scikit_learn_gives():
    model = AnovaKriging(POINTS, VALUES, COUNTS, np.zeros(25), SLACK, THETA.tolist(), np.arange(25), steps=0)
    places = np.random.default_rng(2).random((300, 2))
    means, deviations = model.predict(places)
    draws = model.draws(places[:50], 2_000, np.random.default_rng(3))(places)
    assert draws[:, 0] == pytest.approx(means, abs=1e-6)
    assert draws[:, 1:].std(1) == pytest.approx(deviations, rel=0.08)


@pytest.mark.parametrize("factor", [1, -1, 1e-13, 1e140])
def test_every_scale_rises_and_can_be_undone(factor):
    losses, instances = factor * np.random.default_rng(4).lognormal(0, 2, 60), np.arange(60) % 2
    found = scales(observations(losses, np.arange(60), instances, instances))
    assert len(found) == 5
    for scale in found:
        for instance in (0, 1):
            own, scaled = losses[instances == instance], scale.scaled[instances == instance]
            assert (np.argsort(own) == np.argsort(scaled)).all()
            assert scale.undo(scaled, instance) == pytest.approx(own, rel=1e-6, abs=0)


def test_shifts_of_seeds_and_instances_are_told_from_the_searchs_progress():
    # Each slot has four new vectors, each better than the last, and two that meet every slot.
    slots = np.repeat(np.arange(12), 6)
    vectors = np.concatenate([[0, 1, *range(2 + 4 * slot, 6 + 4 * slot)] for slot in range(12)])
    losses = -vectors + np.random.default_rng(5).normal(0, 3, 12)[slots] + 100 * (slots % 3)
    found = shifts(observations(losses, vectors, slots, slots % 3), losses)
    assert np.ptp(losses - found.seeds - found.instances[slots % 3] + vectors) < 1e-4


def test_a_large_study_is_modelled_by_vectors_that_include_the_lonely_and_the_well_tested():
    vectors = np.append(np.arange(3_000), [7] * 500)
    seen = observations(np.zeros(3_500), vectors, vectors)
    seen.points[:2_990] /= 100
    chosen = representatives(seen)
    assert len(set(chosen)) == len(chosen) == 1_000
    assert {7, *range(2_990, 3_000)} <= set(chosen[:100])
