"""The parts of the surrogate, each against a version that is written out in full, or a known truth."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import eval_legendre
from sklearn.gaussian_process.kernels import Matern

from tuning import Real, Space
from tuning.landscape.fitting import representatives
from tuning.models import censoring, transforms
from tuning.models.failure_rates import FailureRates
from tuning.models.kernel import Kernel
from tuning.models.posterior import Posterior
from tuning.models.process import Process, standardised
from tuning.models.rows import EARLIER, Rows
from tuning.models.surrogate import Surrogate, Utility, fit
from tuning.models.warp import floors_and_scales

RNG = np.random.default_rng(0)
NOISE, OWN, LEVEL, SHIFT, INTERACTIONS, MAIN, PAIRS, TREND, DECAY = (
    0.1,
    0.4,
    0.15,
    0.2,
    1.3,
    0.5,
    0.8,
    0.7,
    0.6,
)
LENGTHS, SIZES = np.array([0.3, 1, 2]), np.array([2, 1, 0.5])
THETA = np.log(
    [NOISE, OWN, LEVEL, SHIFT, INTERACTIONS, MAIN, PAIRS, TREND, DECAY, 2, *(LENGTHS - 0.1) / 2, *SIZES]
)
KERNEL = Kernel(np.full(3, 0.5), np.array([8, 8, 2]), THETA, mean_distance=0.2)


def rows_of(points, losses, instances=0, seeds=None, candidates=None, timed_out=False, hardness=np.nan):
    numbers = np.arange(len(points))
    seeds, candidates = (
        numbers // 6 if seeds is None else seeds,
        numbers if candidates is None else candidates,
    )
    flags = numbers < 0, (numbers < 0) | timed_out
    return Rows(
        numbers,
        candidates,
        points,
        points,
        instances + 0 * numbers,
        seeds,
        losses,
        *flags,
        hardness + 0 * numbers,
    )


X, INSTANCES, VALUES = RNG.random((18, 3)), np.arange(18) % 3, RNG.normal(size=18)
ROWS, MEMBERS = rows_of(X, VALUES, INSTANCES), np.eye(3)[INSTANCES]


def signal(left, right):
    main = 0
    for degree in range(1, 9):
        sizes = SIZES * (degree <= KERNEL.degrees) * DECAY ** max(0, degree - 2) / np.sqrt(4 * LENGTHS**2 + 1)
        one, other = (sizes * eval_legendre(degree, 2 * x - 1) for x in (left, right))
        main += MAIN * one @ other.T
    total = INTERACTIONS * Matern(LENGTHS, nu=1.5)(left, right) + main + PAIRS * main**2
    return total + 3 * TREND * np.outer(*(((x - 0.5) ** 2).sum(1) - 0.2 for x in (left, right)))


def covariance(left, left_weights, right, right_weights):
    """Of the noiseless values, each averaged over the instances with the given weights."""
    overlap = left_weights @ right_weights.T
    return signal(left, right) * (1 + OWN * overlap) + 1 + LEVEL * overlap


WHOLE = (
    covariance(X, MEMBERS, X, MEMBERS) + SHIFT * np.equal.outer(ROWS.seeds, ROWS.seeds) + NOISE * np.eye(18)
)


@pytest.mark.parametrize("earlier", [0, 6])
def test_the_likelihood_is_the_normal_density_and_the_gradient_its_slope(earlier):
    is_earlier = np.arange(18) >= 18 - earlier
    across = np.not_equal.outer(is_earlier, is_earlier)
    whole = WHOLE - across * (covariance(X, MEMBERS, X, MEMBERS) - 1 - 0.4 * signal(X, X))
    whole += np.outer(is_earlier, is_earlier)
    process = Process(rows_of(X, VALUES, INSTANCES + EARLIER * is_earlier), KERNEL, agreement=0.4)
    value, gradient = process.likelihood(THETA, VALUES, 0)
    assert value + 9 * np.log(2 * np.pi) == pytest.approx(
        -stats.multivariate_normal(cov=whole).logpdf(VALUES)
    )
    numeric = approx_fprime(THETA, lambda theta: process.likelihood(theta, VALUES, 0)[0], 1e-6)
    assert gradient == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_merged_rows_have_the_likelihood_of_single_ones():
    """It is exact if no two tests share a seed, up to a constant."""
    vectors = np.arange(18) // 3
    rows = rows_of(X[vectors], VALUES, vectors % 2, seeds=np.arange(18), candidates=vectors)
    means = VALUES.reshape(6, 3).mean(1)
    value, gradient = Process(rows, KERNEL).likelihood(
        THETA, means, 0, np.sum((VALUES - means[vectors]) ** 2)
    )
    single, slopes = Process(rows, KERNEL, merges=False).likelihood(THETA, VALUES, 0)
    assert value + 3 * np.log(3) == pytest.approx(single) and gradient == pytest.approx(slopes)


def test_predictions_are_the_conditional_normals():
    posterior, points, mixture = (
        Posterior(Process(ROWS, KERNEL), VALUES),
        X[:7] ** 2,
        np.array([0.1, 0.2, 0.7]),
    )
    centre, weights = np.median(VALUES), np.tile(mixture, (7, 1))
    across = covariance(points, weights, X, MEMBERS)
    means = centre + across @ np.linalg.solve(WHOLE, VALUES - centre)
    assert posterior.means(points) @ mixture == pytest.approx(means, abs=1e-6)
    joint = covariance(points, weights, points, weights) - across @ np.linalg.solve(WHOLE, across.T)
    joint *= standardised(ROWS, VALUES)[2] ** 2
    assert posterior.covariances(points, mixture) == pytest.approx(joint, abs=1e-6)
    assert posterior.predict(points, mixture)[1] == pytest.approx(np.diag(joint), abs=1e-6)
    without = centre + WHOLE[0, 1:] @ np.linalg.solve(WHOLE[1:, 1:], VALUES[1:] - centre)
    assert posterior.left_out[0] == pytest.approx(without, abs=1e-6)
    sampled, errors = posterior.sampler(points, mixture, 4_000, RNG)(points)
    assert sampled == pytest.approx(posterior.means(points))
    assert np.cov(errors) == pytest.approx(joint, abs=0.08 * joint.max())


def test_instances_of_similar_hardness_have_correlated_surfaces():
    hardness = np.array([-1.4, 0.6, 0.8])
    process = Process(rows_of(X, VALUES, INSTANCES, hardness=hardness[INSTANCES]), KERNEL)
    gaussian = 0.7 * np.exp(-(np.subtract.outer(hardness, hardness) ** 2) / 2) + 0.3 * np.eye(3)
    assert process.correlations == pytest.approx(gaussian, abs=0.02)

    def pooled(left, left_weights, right, right_weights):
        extra = left_weights @ (process.correlations - np.eye(3)) @ right_weights.T
        return covariance(left, left_weights, right, right_weights) + OWN * extra * signal(left, right)

    whole = WHOLE - covariance(X, MEMBERS, X, MEMBERS) + pooled(X, MEMBERS, X, MEMBERS)
    value, gradient = process.likelihood(THETA, VALUES, 0)
    assert value + 9 * np.log(2 * np.pi) == pytest.approx(
        -stats.multivariate_normal(cov=whole).logpdf(VALUES)
    )
    numeric = approx_fprime(THETA, lambda theta: process.likelihood(theta, VALUES, 0)[0], 1e-6)
    assert gradient == pytest.approx(numeric, rel=1e-3, abs=1e-3)
    posterior, points, weights = Posterior(process, VALUES), X[:7] ** 2, np.tile([0.1, 0.2, 0.7], (7, 1))
    across, centre = pooled(points, weights, X, MEMBERS), np.median(VALUES)
    means, variances = posterior.predict(points, weights[0])
    assert means @ weights[0] == pytest.approx(
        centre + across @ np.linalg.solve(whole, VALUES - centre), abs=1e-6
    )
    joint = pooled(points, weights, points, weights) - across @ np.linalg.solve(whole, across.T)
    assert variances == pytest.approx(np.diag(joint) * posterior.scale**2, abs=1e-6)


def test_repeats_in_one_cell_give_what_they_would_alone():
    vectors = np.arange(18) // 3
    rows = rows_of(X[vectors], VALUES, vectors % 2, seeds=np.arange(18) % 3, candidates=vectors)
    merged, alone = (Posterior(Process(rows, KERNEL, merges=merges), VALUES) for merges in (True, False))
    assert len(merged.alpha) == 6 and merged.means(X) == pytest.approx(alone.means(X), abs=1e-6)


def test_tests_that_tie_on_one_seed_alone_are_one_run():
    rows = rows_of(X[:8], np.array([5.0, 5, 1, 0, 0, 0, 2, 3]), seeds=np.arange(8) // 4)
    assert rows.runs.tolist() == [0, 0, 2, 3, 4, 5, 6, 7]


def test_sites_give_the_moments_of_the_truncated_normal():
    among, censored = 0.6 + 0.4 * np.eye(4), np.array([True, True, True, False])
    values = np.array([0.8, 0.2, -9, 0.3])
    known, extra = censoring.sites(among, values, censored)
    gain = among @ np.linalg.inv(among + np.diag(extra))
    draws = stats.multivariate_normal(np.full(3, 0.6 * 0.3), among[:3, :3] - 0.36).rvs(
        100_000, random_state=1
    )
    draws = draws[(draws > values[:3]).all(1)]
    assert (gain @ known)[:3] == pytest.approx(draws.mean(0), abs=0.02)
    assert np.diag(among - gain @ among)[:3] == pytest.approx(draws.var(0), abs=0.02)


def fitted(rows, suitable=transforms.general, price=1e3):
    space = Space({f"x{at}": Real(0, 1) for at in range(rows.points.shape[1])})
    process = fit(Process(rows, Kernel.of(space, rows.features, None)), suitable, rows.numbers, 40)
    return Surrogate(process, None, Utility(suitable, None, price))


def test_the_fit_tells_the_seeds_shifts_and_idle_features_from_the_surface():
    rng = np.random.default_rng(1)
    points, shifts = rng.random((120, 4)), rng.normal(0, 0.6, 20).repeat(6)
    model = fitted(rows_of(points, np.exp(np.sin(6 * points[:, 0]) + shifts + rng.normal(0, 0.05, 120))))
    assert model.transform.name == transforms.LOG
    assert np.corrcoef(model.latent, np.sin(6 * points[:, 0]))[0, 1] > 0.99
    assert np.corrcoef(model.posterior.shifts, shifts)[0, 1] > 0.99


def test_an_instance_near_the_timeout_has_the_influence_and_its_timeouts_their_price():
    rng, sizes = np.random.default_rng(1), np.array([1, 2, 3, 40])
    points, instances = rng.random((280, 1)), np.arange(280) % 4
    times = sizes[instances] * np.exp(2 * points[:, 0] + rng.normal(0, 0.4, 280))
    rows = rows_of(points, np.minimum(times, 100), instances, timed_out=times > 100)
    model = fitted(rows, lambda process: [transforms.log_time(process.rows.losses, 100, 1e3)])
    at = np.array([[0.2], [0.45], [0.8]])
    draws = sizes[:, None, None] * np.exp(2 * at + rng.normal(0, 0.4, 20_000))
    assert model.predict(at).losses() == pytest.approx(
        np.where(draws > 100, 1e3, draws).mean((0, 2)), rel=0.2
    )
    assert model.influences[3] > 0.9


@pytest.mark.parametrize("factor", [1, -1, 1e-13, 1e140])
def test_every_transform_rises_and_can_be_undone(factor):
    rows = rows_of(
        np.zeros((60, 1)), factor * np.random.default_rng(4).lognormal(0, 2, 60), np.arange(60) % 2
    )
    arguments = rows.losses, rows.places, *transforms.by_instance(rows)
    for one in (
        transforms.linear(*arguments),
        transforms.log_gap(*arguments),
        transforms.logarithm(rows.losses),
    ):
        assert (np.argsort(rows.losses[::2]) == np.argsort(one.values[::2])).all()
        assert one.inverse(one.values, rows.places) == pytest.approx(rows.losses, rel=1e-6, abs=0)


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

    def model_of(terrible):
        losses = np.where(terrible, 100, rng.lognormal(0, 0.3, 300) * np.where(risky, 1, 1.5))
        return fitted(rows_of(points, losses), lambda process: [transforms.logarithm(losses)])

    model = model_of(risky & (rng.random(300) < 0.1))
    predicted = model.predict(points).losses()
    for side in (risky, ~risky):
        assert predicted[side].mean() == pytest.approx(model.rows.losses[side].mean(), rel=0.25)
    assert model.tails is not None and model_of(rng.random(300) < 0.1).tails is None


def test_failure_rates_are_0_away_from_the_failures_and_their_share_among_them():
    rng = np.random.default_rng(1)
    (points, others), luck = rng.random((2, 300, 3)), rng.random(300)

    def rates(failed):
        model = FailureRates(fitted(rows_of(points, 1.0 * failed)).posterior.process).calibrated()
        return np.interp(model.scores(others), model.nodes, model.rates), model.has_pattern

    border, has_pattern = rates(points[:, :2].sum(1) > 1.2)
    clear = np.abs(others[:, :2].sum(1) - 1.2) > 0.15
    assert has_pattern and (border == (others[:, :2].sum(1) > 1.2))[clear].all()
    chance = rates(luck < 0.4 * (points[:, 0] > 0.5))[0]
    assert (
        chance[others[:, 0] > 0.7].mean() == pytest.approx(0.4, abs=0.15)
        and not chance[others[:, 0] < 0.3].any()
    )
    assert not rates(luck < 0.1)[1]


def test_a_large_study_is_modelled_by_vectors_that_include_the_winner_the_lonely_and_the_well_tested():
    vectors, points = np.append(np.arange(3_000), [7] * 500), np.random.default_rng(0).random((3_000, 2))
    points[:2_990] /= 100
    chosen = representatives(rows_of(points[vectors], np.zeros(3_500), candidates=vectors), [11]).candidates
    chosen = list(dict.fromkeys(chosen.tolist()))
    assert len(chosen) == 1_000 and {7, 11, *range(2_990, 3_000)} <= set(chosen[:100])
