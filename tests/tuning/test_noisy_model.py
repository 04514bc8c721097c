"""NoisyKriging's model, against a covariance matrix that is written out in full."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import eval_legendre
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from tuning.models.warp import floors_and_scales
from tuning.tuners.noisy_kriging.model import Inputs, Model, likelihood
from tuning.tuners.noisy_kriging.rows import Rows
from tuning.tuners.noisy_kriging.tails import Tails

RNG = np.random.default_rng(0)
COMMON, LENGTHS, NOISE, OWN, LEVEL, SHIFT, MAIN = 1.3, np.array([0.3, 1, 2, 4]), 0.1, 0.4, 0.15, 0.2, 0.5
THETA = np.log([COMMON, *LENGTHS, NOISE, OWN, LEVEL, SHIFT, MAIN])
ANCHOR = np.full(4, 0.5)


def observations(points, excess, instances=None, shares=(1.0,)):
    numbers = np.arange(len(points))
    instances = 0 * numbers if instances is None else instances
    rows = numbers, numbers, points, points, instances, numbers // 6, excess, numbers < 0, numbers < 0, excess
    return Rows(*rows, indices=np.arange(len(shares)), shares=np.array(shares))


# Too few rows to tell the leaders, so that the warp is the plain log(1 + excess).
X, INSTANCES = RNG.random((18, 4)), np.arange(18) % 3
VALUES = np.append(0, RNG.uniform(0, 2, 17))
SEEN = observations(X, np.expm1(VALUES), INSTANCES, (0.1, 0.2, 0.7))
MEMBERS, SAME_SEED = np.eye(3)[INSTANCES], np.equal.outer(SEEN.seeds, SEEN.seeds)


def trend(points):
    return 1.5 * (((points - ANCHOR) ** 2).sum(1) - ((X - ANCHOR) ** 2).sum(1).mean())


def covariance(left, left_weights, right, right_weights):
    """Of the noiseless values, each averaged over the instances with the given weights."""
    overlap = left_weights @ right_weights.T
    total = Matern(LENGTHS, nu=1.5)(left, right) * (COMMON + OWN * overlap) + LEVEL * overlap
    for degree, size in [(1, 0.5), (2, 0.5), (3, 0.3)]:
        one, other = (size * eval_legendre(degree, 2 * x - 1) for x in (left, right))
        total += MAIN * (one / (LENGTHS**2 + 0.25)) @ other.T
    return total + np.outer(trend(left), trend(right))


WHOLE = covariance(X, MEMBERS, X, MEMBERS) + SHIFT * SAME_SEED + NOISE * np.eye(18)


@pytest.mark.parametrize("earlier", [0, 6])
def test_the_likelihood_is_the_normal_density_and_the_gradient_its_slope(earlier):
    is_earlier = np.arange(18) >= 18 - earlier
    same_task = np.equal.outer(is_earlier, is_earlier)
    same_instance = (MEMBERS @ MEMBERS.T > 0) & same_task
    shared = covariance(X, 0 * MEMBERS, X, 0 * MEMBERS)
    whole = WHOLE - ~same_task * (covariance(X, MEMBERS, X, MEMBERS) - 0.4 * shared)
    whole += np.outer(is_earlier, is_earlier)
    inputs = Inputs(X, trend(X), same_instance, SAME_SEED, is_earlier, agreement=0.4)
    value, gradient = likelihood(THETA, inputs, VALUES)
    assert value + 9 * np.log(2 * np.pi) == pytest.approx(-multivariate_normal(cov=whole).logpdf(VALUES))
    numeric = approx_fprime(THETA, lambda theta: likelihood(theta, inputs, VALUES)[0], 1e-6)
    assert gradient == pytest.approx(numeric, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("quantile", [0.5, None])
def test_predictions_are_the_conditional_normals(quantile):
    model, points = Model(SEEN, quantile, ANCHOR, THETA.tolist(), fit_with=None), X[:7] ** 2
    centre = np.median(VALUES)

    def on_instances(points):
        across = (covariance(points, np.tile(one, (len(points), 1)), X, MEMBERS) for one in np.eye(3))
        return np.column_stack([centre + k @ np.linalg.solve(WHOLE, VALUES - centre) for k in across])

    if quantile is None:  # the instances are averaged on the user's scale, and count as at the leader
        expected = np.log(np.exp(on_instances(points)) @ SEEN.shares)
        parts = np.exp(on_instances(X)) * SEEN.shares
        weights = parts[parts.sum(1).argmin()] / parts.sum(1).min()
    else:
        expected, weights = on_instances(points) @ SEEN.shares, SEEN.shares
    means, joint = model.predict_jointly(points)
    assert means == pytest.approx(expected, abs=1e-6)

    weights = np.tile(weights, (7, 1))
    across = covariance(points, weights, X, MEMBERS)
    expected = covariance(points, weights, points, weights) - across @ np.linalg.solve(WHOLE, across.T)
    assert joint == pytest.approx(VALUES.var() * expected, abs=1e-6)
    assert model.predict(points)[1] ** 2 == pytest.approx(np.diag(joint), abs=1e-6)


def fitted(seen):
    return Model(seen, None, ANCHOR, None, np.random.default_rng(0))


def test_the_fit_tells_the_seeds_shifts_and_idle_features_from_the_surface():
    rng = np.random.default_rng(1)
    points, shifts = rng.random((120, 4)), rng.normal(0, 0.6, 20).repeat(6)
    logs = np.sin(6 * points[:, 0]) + shifts + rng.normal(0, 0.05, 120)
    model = fitted(observations(points, np.expm1(logs - logs.min())))
    assert np.corrcoef(model.utilities, np.sin(6 * points[:, 0]))[0, 1] > 0.97
    assert 2 * np.exp(model.theta[1]) < np.exp(model.theta[2:5]).min()


def test_the_warps_unit_is_the_leaders_mean_excess_and_a_stray_value_cannot_blow_it_up():
    def unit(excess):
        logs, _ = observations(X[:7], np.array(excess)).for_mean(leading=np.arange(7) < 6)
        return excess[1] / np.expm1(logs[1])

    assert unit([0, 1, 2, 4, 8, 15, 30]) == pytest.approx(5)
    assert unit([0, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3]) == pytest.approx(1)
    assert unit([0, 1, 2, 4, 8, 1e300, 1e300]) < 7


@pytest.mark.parametrize("power", [0, 1])
def test_four_tests_an_instance_give_scales_that_follow_the_true_ones(power):
    rng, instances = np.random.default_rng(2), np.arange(400) // 4
    sizes = np.exp(rng.uniform(4, 9, 100))
    truth = 0.05 * sizes**power * np.where(np.arange(100) == 7, 1_000, 1)  # one is far off the power law
    losses = sizes[instances] + truth[instances] * rng.exponential(size=400)
    _, scales = floors_and_scales(losses, losses < 0, instances)
    errors = np.log(scales / truth)
    assert np.delete(errors, 7).std() < 0.4  # each one's own estimate has 0.8
    assert errors[7] > np.log(1 / 30)


def test_the_tail_correction_restores_the_mean_where_tails_depend_on_the_vector_and_only_there():
    rng = np.random.default_rng(3)
    points = np.column_stack([np.arange(300) % 2, rng.random((300, 3))])
    risky = points[:, 0] == 1

    def gap(terrible):
        """The ratio of the two sides' means of 1 + excess, as predicted and as tested."""
        excess = np.where(terrible, 100, np.where(risky, 0.2, 1) * rng.lognormal(0, 0.3, 300))
        model = fitted(seen := observations(points, excess))
        means = np.exp(Tails(seen, model, None, None).corrected(points, model.utilities))
        return means[risky].mean() / means[~risky].mean(), (1 + excess[risky].mean()) / 2

    predicted, tested = gap(risky & (rng.random(300) < 0.1))
    assert tested > 4 and predicted == pytest.approx(tested, rel=0.4)
    assert gap(rng.random(300) < 0.1)[0] < 1
