import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from tuning.models.kriging import Kriging, matern_likelihood

RNG = np.random.default_rng(0)
X, COUNTS = RNG.random((120, 3)), RNG.integers(1, 9, 120)
VALUES = 50 + 10 * np.sin(6 * X[:, 0]) * X[:, 1] + RNG.normal(size=120) / np.sqrt(COUNTS)


def test_the_likelihood_and_its_gradient_are_scikit_learns():
    kernel = ConstantKernel(2) * Matern([0.3, 1, 4], nu=2.5) + WhiteKernel(0.1)
    process = GaussianProcessRegressor(kernel, alpha=1e-8, optimizer=None).fit(X, VALUES - 50)
    value, gradient = process.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    ours = matern_likelihood(kernel.theta, X, VALUES - 50, np.ones(120))
    assert ours[0] + 60 * np.log(2 * np.pi) == pytest.approx(-value)
    assert ours[1] == pytest.approx(-gradient)


def test_it_finds_the_function_the_noise_and_the_idle_feature():
    model, points = Kriging(X, VALUES, COUNTS), np.random.default_rng(1).random((500, 3))
    means, deviations = model.predict(points)
    errors = means - 50 - 10 * np.sin(6 * points[:, 0]) * points[:, 1]
    assert errors.std() < 0.5 and np.mean(np.abs(errors) < 2 * deviations) > 0.85
    assert model.noise == pytest.approx(1, rel=0.4)
    assert np.argmax(model.log_hyperparameters[1:-1]) == 2


def test_the_posterior_is_scikit_learns():
    model, points = Kriging(X, VALUES, COUNTS), np.random.default_rng(1).random((2_500, 3))
    signal, *lengths, noise = np.exp(model.log_hyperparameters)
    kernel = ConstantKernel(signal) * Matern(lengths, nu=2.5)
    process = GaussianProcessRegressor(kernel, alpha=noise / COUNTS + 1e-8, optimizer=None, normalize_y=True)
    means, deviations = process.fit(X, VALUES).predict(points, return_std=True)
    assert np.array(model.predict(points)) == pytest.approx(np.array([means, deviations]))
