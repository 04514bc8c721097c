"""NoisyKriging's model, against a covariance matrix that is written out in full."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from tuning.tuners.noisy_kriging.model import Data, Model, Ties, surprise
from tuning.tuners.noisy_kriging.observations import stretch

RNG = np.random.default_rng(0)
X, BATCHES = RNG.random((120, 4)), np.arange(120) // 6
MIXES = np.vstack([np.eye(3)[BATCHES[:96] % 3], np.tile([0.5, 0.3, 0.2], (24, 1))])
VALUES = np.sin(6 * X[:, 0]) + MIXES[:, 0] * X[:, 1] + RNG.normal(0, 0.1, 120)
DATA = Data(X, VALUES / VALUES.std(), RNG.uniform(0.2, 5, 120), BATCHES, MIXES)
SIGNAL, LENGTHS, NOISE, SHIFT, OWN = 1.3, [0.3, 1, 2, 4], 0.1, 0.2, 0.4
THETA = np.log([SIGNAL, *LENGTHS, NOISE, SHIFT, OWN])


def smooth(left, left_mixes, right, right_mixes):
    own = Matern(0.66, nu=1.5)(left, right) * (left_mixes @ right_mixes.T)
    return SIGNAL * Matern(LENGTHS, nu=1.5)(left, right) + OWN * own


def levels(left_mixes, right_mixes):
    return 0.05 * left_mixes @ (np.eye(3) - 1 / 3) @ right_mixes.T


WHOLE = smooth(X, MIXES, X, MIXES) + levels(MIXES, MIXES)
WHOLE += SHIFT * np.equal.outer(BATCHES, BATCHES) + np.diag(NOISE / DATA.weights)


def test_the_likelihood_is_the_normal_density_and_the_gradient_its_slope():
    ties = Ties.of(DATA)
    value, gradient = surprise(THETA, DATA, ties)
    assert value + 60 * np.log(2 * np.pi) == pytest.approx(
        -multivariate_normal(cov=WHOLE).logpdf(DATA.values)
    )
    numeric = approx_fprime(THETA, lambda theta: surprise(theta, DATA, ties)[0], 1e-6)
    assert gradient == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_predictions_are_the_conditional_normals():
    model, points, mix = Model(DATA, 0.5, THETA.tolist(), refit=False), X[:7] ** 2, np.array([0.1, 0.2, 0.7])
    mixes = np.tile(mix, (7, 1))
    across = smooth(points, mixes, X, MIXES)
    means, covariance = model.jointly(points, mix)
    expected = 0.5 + (across + levels(mixes, MIXES)) @ np.linalg.solve(WHOLE, DATA.values - 0.5)
    assert means @ mix == pytest.approx(expected, abs=1e-5)
    expected = smooth(points, mixes, points, mixes) - across @ np.linalg.solve(WHOLE, across.T)
    assert covariance == pytest.approx(expected, abs=1e-5)
    assert model.predict(points, mix)[1] ** 2 == pytest.approx(np.diag(expected), abs=1e-5)

    weights = np.linalg.solve(WHOLE[1:, 1:], WHOLE[0, 1:])
    first = 0.5 + weights @ (DATA.values[1:] - 0.5), WHOLE[0, 0] - weights @ WHOLE[0, 1:]
    assert np.array(model.left_out())[:, 0] == pytest.approx(first, abs=1e-5)


def test_the_fit_tells_an_instances_own_effect_and_the_batches_shifts_from_the_rest():
    shifts = np.random.default_rng(2).normal(0, 1, 20)[BATCHES]
    model = Model(DATA._replace(values=VALUES + shifts, weights=np.ones(120)), 0, None, refit=True)
    assert np.corrcoef(model.shifts, shifts)[0, 1] > 0.9
    assert np.corrcoef(model.fitted[:, 0] - model.fitted[:, 1], X[:, 1])[0, 1] > 0.7
    assert 3 * model.lengths[0] < model.lengths[2:].min()


def test_the_stretch_is_the_leaders_mean_excess_and_a_stray_value_cannot_blow_it_up():
    excess, leading = np.array([0, 1, 2, 4, 8, 15, 30.0]), np.arange(7) < 6
    assert stretch(np.log1p(excess), leading) == pytest.approx(5)
    assert stretch(np.log1p(excess / 100), leading) == 1
    assert stretch(np.log1p([*excess[:5], 1e300, 1e300]), leading) < 7
