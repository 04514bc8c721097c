"""NoisyKriging's model, against a covariance matrix that is written out in full."""

import dataclasses

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import eval_legendre
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from tuning.tuners.noisy_kriging.model import Design, Hyperparameters, Model, likelihood
from tuning.tuners.noisy_kriging.observations import Observations, floors_and_scales
from tuning.tuners.noisy_kriging.tails import Tails

RNG = np.random.default_rng(0)
COMMON, LENGTHS, NOISE, OWN, LEVEL, SHIFT, MAIN = 1.3, np.array([0.3, 1, 2, 4]), 0.1, 0.4, 0.15, 0.2, 0.5
THETA = np.log([COMMON, *LENGTHS, NOISE, OWN, LEVEL, SHIFT, MAIN])
ANCHOR = np.full(4, 0.5)


def observations(points, excess, instances=None, shares=(1.0,)):
    numbers = np.arange(len(points))
    instances = 0 * numbers if instances is None else instances
    rows = numbers, points, points, instances, numbers // 6, excess, numbers < 0, excess
    return Observations(*rows, met=np.arange(len(shares)), shares=np.array(shares))


# Too few rows to tell the leaders, so that the warp is the plain log(1 + excess).
X, INSTANCES = RNG.random((18, 4)), np.arange(18) % 3
VALUES = np.append(0, RNG.uniform(0, 2, 17))
SEEN = observations(X, np.expm1(VALUES), INSTANCES, (0.1, 0.2, 0.7))
MEMBERS, SAME_SEED = np.eye(3)[INSTANCES], np.equal.outer(SEEN.seeds, SEEN.seeds)


def covariance(left, left_weights, right, right_weights):
    """Of the noiseless values, each averaged over the instances with the given weights."""
    overlap = left_weights @ right_weights.T
    total = Matern(LENGTHS, nu=1.5)(left, right) * (COMMON + OWN * overlap) + LEVEL * overlap
    for degree, size in [(1, 0.5), (2, 0.5), (3, 0.3)]:
        one, other = (size * eval_legendre(degree, 2 * x - 1) for x in (left, right))
        total += MAIN * (one / (LENGTHS**2 + 0.25)) @ other.T
    return total


WHOLE = covariance(X, MEMBERS, X, MEMBERS) + SHIFT * SAME_SEED + NOISE * np.eye(18)


def test_the_likelihood_is_the_normal_density_and_the_gradient_its_slope():
    design = Design(X, MEMBERS @ MEMBERS.T > 0, SAME_SEED)
    value, gradient = likelihood(THETA, design, VALUES)
    assert value + 9 * np.log(2 * np.pi) == pytest.approx(-multivariate_normal(cov=WHOLE).logpdf(VALUES))
    numeric = approx_fprime(THETA, lambda theta: likelihood(theta, design, VALUES)[0], 1e-6)
    assert gradient == pytest.approx(numeric, rel=1e-3, abs=1e-3)
