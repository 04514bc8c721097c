"""The parts of the model, each against a plain version or a known truth."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from tuning.landscape.anova import AnovaKriging, Data, likelihood, marginal_likelihood
from tuning.landscape.surface import representatives
from tuning.landscape.training_data import TrainingData, block_effects
from tuning.models.scales import scales

RNG = np.random.default_rng(1)
POINTS, COUNTS, THETA = RNG.random((25, 2)), RNG.integers(1, 5, 25), RNG.normal(-1, 1, 9)
EXTRA_NOISE = np.arange(25) % 2 / 4
VALUES = np.sin(5 * POINTS[:, 0]) + RNG.normal(0, 0.1, 25)
DATA = Data(POINTS, VALUES, COUNTS, (COUNTS - 1) * RNG.random(25), EXTRA_NOISE)


def observations(losses, vectors, pairs, instances=None):
    points = np.random.default_rng(0).random((max(vectors) + 1, 2))
    instances = np.zeros(len(losses), int) if instances is None else instances
    none = np.zeros(len(losses), bool)
    return TrainingData(losses, none, none, vectors, pairs, instances, points, [], price=0.0)


def test_the_likelihood_is_that_of_the_kernel_as_written():
    lengths, weights, warps = np.exp(THETA[:2]), 1 / (1 + np.exp(-THETA[2:4])), THETA[4:6]
    signal, noise, nugget = np.exp(THETA[6:])
    warped = np.log(1 + (np.exp(warps) - 1) * POINTS) / warps
    factors = 1 - weights + weights * np.exp(-(((warped[:, None] - warped) / lengths) ** 2) / 2)
    covariance = signal * factors.prod(2) + np.diag(noise / COUNTS + nugget + EXTRA_NOISE)
    expected = -multivariate_normal(cov=covariance).logpdf(VALUES) - 25 / 2 * np.log(2 * np.pi)
    value, gradient = marginal_likelihood(THETA, DATA)
    assert value == pytest.approx(expected)
    numeric = approx_fprime(THETA, lambda theta: marginal_likelihood(theta, DATA)[0])
    assert gradient == pytest.approx(numeric, abs=1e-3)
    numeric = approx_fprime(THETA, lambda theta: likelihood(theta, DATA)[0])
    assert likelihood(THETA, DATA)[1] == pytest.approx(numeric, abs=1e-3)


def test_sample_paths_have_the_posteriors_mean_and_spread():
    model = AnovaKriging(DATA, THETA, np.arange(25), steps=0)
    places = np.random.default_rng(2).random((300, 2))
    means, deviations = model.predict(places)
    draws = model.sample_paths(places[:50], 2_000, np.random.default_rng(3))(places)
    assert draws[:, 0] == pytest.approx(means, abs=1e-6)
    assert draws[:, 1:].std(1) == pytest.approx(deviations, rel=0.08)


@pytest.mark.parametrize("factor", [1, -1, 1e-13, 1e140])
def test_every_scale_rises_and_can_be_undone(factor):
    losses, instances = factor * np.random.default_rng(4).lognormal(0, 2, 60), np.arange(60) % 2
    found = scales(losses, instances)
    assert len(found) == 5
    for scale in found:
        for instance in (0, 1):
            own, scaled = losses[instances == instance], scale.scaled[instances == instance]
            assert (np.argsort(own) == np.argsort(scaled)).all()
            assert scale.inverse(scaled, instance) == pytest.approx(own, rel=1e-6, abs=0)


def test_shifts_of_seeds_and_instances_are_told_from_the_searchs_progress():
    # Each pair has four new vectors, each better than the last, and two that meet every pair.
    pairs = np.repeat(np.arange(12), 6)
    vectors = np.concatenate([[0, 1, *range(2 + 4 * pair, 6 + 4 * pair)] for pair in range(12)])
    losses = -vectors + np.random.default_rng(5).normal(0, 3, 12)[pairs] + 100 * (pairs % 3)
    found = block_effects(observations(losses, vectors, pairs, pairs % 3), losses)
    assert np.ptp(losses - found.seeds - found.instances[pairs % 3] + vectors) < 1e-3


def test_a_pair_that_shares_no_vector_with_others_keeps_its_vectors_level():
    pairs = np.append(np.repeat(np.arange(12), 2), [12] * 20)
    vectors = np.append(np.tile([0, 1], 12), np.arange(2, 22))
    losses = 10.0 * (vectors > 1) + np.random.default_rng(5).normal(0, 0.1, 13)[pairs]
    assert np.abs(block_effects(observations(losses, vectors, pairs), losses).seeds).max() < 0.5


def test_pairs_with_a_single_test_do_not_hide_the_seeds_variance():
    pairs = np.append(np.repeat(np.arange(12), 2), np.arange(12, 52))
    vectors = np.append(np.tile([0, 1], 12), np.arange(2, 42))
    shifts = np.random.default_rng(5).normal(0, 1, 52)
    found = block_effects(observations(shifts[pairs], vectors, pairs), shifts[pairs])
    assert found.errors[12:] == pytest.approx(shifts[:12].std(ddof=1), rel=0.01)


def test_a_large_study_is_modelled_by_vectors_that_include_the_lonely_and_the_well_tested():
    vectors = np.append(np.arange(3_000), [7] * 500)
    data = observations(np.zeros(3_500), vectors, vectors)
    data.points[:2_990] /= 100
    chosen = representatives(data)
    assert len(set(chosen)) == len(chosen) == 1_000
    assert {7, *range(2_990, 3_000)} <= set(chosen[:100])
