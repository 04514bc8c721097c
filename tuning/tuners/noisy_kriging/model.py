"""Kriging for several instances at once. A value on instance i is

    common(x) + own_i(x) + level_i + the batch's shift + noise,

where `common` and each `own` are Matern 3/2 processes. The fit finds out how far instances agree, and so how
much a test on one says of the others. A row that mixes instances is modelled as that mix of their values.

    kernel  (k+4,)  the logarithms of the variance of `common`, of its k length scales, and of the variances
                    of a test's noise, a batch's shift and `own`
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from tuning.models.kriging import JITTER, length_scale_gradient, matern_map_fit, negative_log_likelihood

# Times the root of the number of features: the prior length scale of `common`, and the fixed one of `own`.
# An instance can differ in a parameter that the others ignore, so the two do not share theirs.
_LENGTH = 0.33
_LEVELS = 0.05  # the variance of the instances' levels, which the warp has nearly removed


class Data(NamedTuple):
    features: np.ndarray
    values: np.ndarray
    weights: np.ndarray  # a value's noise is a test's divided by this
    batches: np.ndarray
    mixes: np.ndarray  # a column for each instance; every row sums to 1


class Ties(NamedTuple):
    """For every two rows, how far they share each effect that has no length scale to fit."""

    batches: np.ndarray
    own: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, data: Data) -> "Ties":
        shared = data.mixes @ data.mixes.T
        batches = (data.batches[:, None] == data.batches) * 1.0
        return cls(batches, shared * _own(data, data.features), _LEVELS * (shared - 1 / data.mixes.shape[1]))

    def added(self, noises: np.ndarray, shift: float, own: float) -> np.ndarray:
        """The rows' covariance apart from `common`."""
        return shift * self.batches + own * self.own + self.levels + np.diag(noises + JITTER)


class Model:
    """Far from the data it returns to `level`. The kernel starts from `kernel`, an earlier model's."""

    def __init__(self, data: Data, level: float, kernel: list[float] | None, refit: bool) -> None:
        self._level, self._scale = level, data.values.std() or 1.0
        self._data = data = data._replace(values=(data.values - level) / self._scale)
        size, ties = data.features.shape[1], Ties.of(data)
        centres = np.log([1.0, *[_LENGTH * np.sqrt(size)] * size, 0.05, 0.01, 0.05])
        theta = centres if kernel is None else np.array(kernel)
        if refit:
            # Shifts need strong evidence, or a batch that is all on bad ground would pass for bad luck.
            spreads = np.array([1.5, *[0.9] * size, 3.0, 0.5, 2.0])
            theta = matern_map_fit(lambda t: surprise(t, data, ties), theta, centres, spreads, size)
        self.kernel: list[float] = theta.tolist()
        self._signal, *lengths, noise, shift, self._own = np.exp(theta)
        self.lengths, self.noise = np.array(lengths), float(noise * self._scale**2)

        common = self._signal * _matern(data.features, data.features, self.lengths)
        factor = cholesky(common + ties.added(noise / data.weights, shift, self._own), lower=True)
        self._whitening = lapack.dtrtri(factor, lower=True)[0]
        self._solved = self._whitening.T @ (self._whitening @ data.values)
        self.shifts = self._scale * shift * (ties.batches @ self._solved)  # predictions leave them out
        self.fitted = self._means(common, self._own * _own(data, data.features))  # at the rows

    def predict(self, features: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, a column for each instance, and the standard deviations of that `mix` of them."""
        means, explained = self._explain(features, mix)
        prior = self._prior(self._data.features[:1], mix)[0]  # the same everywhere
        return means, self._scale * np.sqrt(np.maximum(prior - (explained**2).sum(0), 0))

    def jointly(self, features: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `predict`, with a covariance matrix."""
        means, explained = self._explain(features, mix)
        return means, self._scale**2 * (self._prior(features, mix) - explained.T @ explained)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's value as predicted from all the others: means, and variances that include its noise."""
        variances = 1 / (self._whitening**2).sum(0)
        means = self._data.values - self._solved * variances
        return self._level + self._scale * means, self._scale**2 * variances

    def _prior(self, features: np.ndarray, mix: np.ndarray) -> np.ndarray:
        own = self._own * _own(self._data._replace(features=features), features)
        return self._signal * _matern(features, features, self.lengths) + mix @ mix * own

    def _explain(self, features: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        common = self._signal * _matern(features, self._data.features, self.lengths)
        own = self._own * _own(self._data, features)
        across = common + own * (self._data.mixes @ mix)
        return self._means(common, own), blas.dtrmm(1.0, self._whitening, across.T, lower=True)

    def _means(self, common: np.ndarray, own: np.ndarray) -> np.ndarray:
        loads = self._solved[:, None] * self._data.mixes
        levels = _LEVELS * (loads.sum(0) - loads.sum(0).mean())
        return self._level + self._scale * ((common @ self._solved)[:, None] + own @ loads + levels)


def surprise(theta: np.ndarray, data: Data, ties: Ties) -> tuple[float, np.ndarray]:
    """The negative log likelihood of a kernel, less its constant, and its gradient."""
    signal, *lengths, noise, shift, own = np.exp(theta)
    scaled, noises = data.features / lengths, noise / data.weights
    reach = _reach(scaled, scaled)
    decay = signal * np.exp(-reach)
    common = (1 + reach) * decay
    value, pull = negative_log_likelihood(common + ties.added(noises, shift, own), data.values)
    variances = np.diag(pull) @ noises, shift * np.vdot(pull, ties.batches), own * np.vdot(pull, ties.own)
    # By a log length scale, the kernel changes by 3 * decay * the squared distance, over all pairs.
    return value, np.array(
        [np.vdot(pull, common), *6 * length_scale_gradient(pull * decay, scaled), *variances]
    ) / 2


def _own(data: Data, features: np.ndarray) -> np.ndarray:
    """The correlations of `own` between `features` and the rows. A lone instance has none."""
    if data.mixes.shape[1] == 1:
        return np.zeros((1, len(data.features)))
    return _matern(features, data.features, _LENGTH * np.sqrt(features.shape[1]))


def _matern(left: np.ndarray, right: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    reach = _reach(left / lengths, right / lengths)
    return (1 + reach) * np.exp(-reach)


def _reach(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Distances times the root of 3, by a matrix product, which is far quicker than `cdist`."""
    squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
    return np.sqrt(3 * np.maximum(squares, 0))
