"""How the landscape's Gaussian process is fitted to a study's tests, on one scale."""

import dataclasses

import numpy as np
from scipy import sparse

from tuning.landscape.anova import AnovaKriging, Data
from tuning.landscape.censored import CensoredTimes
from tuning.landscape.screening import stepwise_selection
from tuning.landscape.training_data import BlockEffects, TrainingData, block_effects
from tuning.models.scales import LOG, Scale

MOST_FEATURES = 48  # with more, a model takes only those that screening selects
_MOST_SELECTED = 32
_FOLDS = 3
_MOST_CORRECTED = 500  # pairs
_WORK = 250_000  # vectors^2 * features in a trial fit of theta; the final fit gets four times as much
# A failure's price is no measurement. Without this noise, the model would oscillate around the step to it.
_FAILURE_NOISE = 0.25


class Fit:
    """The vectors' means on one scale, free of block effects, and the models that are fitted to them."""

    def __init__(self, data: TrainingData, scale: Scale, features: np.ndarray, members: np.ndarray) -> None:
        self.scale, self._log_jacobian = scale, data.means(scale.log_jacobian)[members]
        self._observations, self._features, self._members = data, features, members
        self._rows = np.arange(len(members))
        self.columns = np.arange(features.shape[1])  # the features that the final model takes
        self._theta: np.ndarray | None = None
        self.excess = np.zeros(len(members))  # of each cross-validated squared error over its variance
        if not data.instances.any() or np.median(data.counts) > 1 or not features.size:
            self._remove(block_effects(data, scale.scaled))
            return
        # Vectors with one test cannot be compared across instances, but their neighbours can. So start from
        # the instances' plain means, and correct those by generalised least squares under the model.
        levels = np.bincount(data.instances, scale.scaled) / np.bincount(data.instances)
        self._remove(BlockEffects.of_instances(data, levels))
        model = self._trial(self.columns, self._rows, steps=15)
        shares = np.column_stack([data.means(data.instances == number) for number in range(len(levels))])
        levels += model.coefficients(shares[members])
        self._remove(BlockEffects.of_instances(data, levels))

    def _remove(self, effects: BlockEffects) -> None:
        self.effects, data, members = effects, self._observations, self._members
        self.values = self.scale.scaled - effects.instances[data.instances] - effects.seeds
        means = data.means(self.values)
        squares = np.bincount(data.vectors, (self.values - means[data.vectors]) ** 2)
        extra_noise = _FAILURE_NOISE * data.means(data.failed)
        self._data = Data(self._features, means, data.counts, squares, extra_noise).take(members)
        self.means, self.columns = means[members], self._screened(self._rows)

    def _screened(self, rows: np.ndarray) -> np.ndarray:
        """The features that a model of the vectors in `rows` should take."""
        features, values = self._data.features[rows], self._data.values[rows]
        if features.shape[1] <= MOST_FEATURES:
            return np.arange(features.shape[1])
        return np.sort(stepwise_selection(features, values, _MOST_SELECTED) or [0])

    def _taking(self, columns: np.ndarray) -> Data:
        return self._data._replace(features=self._data.features[:, columns])

    def _trial(self, columns: np.ndarray, rows: np.ndarray, steps: int) -> AnovaKriging:
        """A model of all vectors, whose theta is fitted to the first of `rows`."""
        return AnovaKriging(self._taking(columns), None, rows[: _trial_size(columns)], steps)

    def score(self) -> float:
        """The mean leave-one-out log density. It is taken on the user's scale, so that all scales compare."""
        size = _trial_size(self.columns)
        first = self._taking(self.columns).take(slice(2 * size))
        model = AnovaKriging(first, None, self._rows[:size], steps=30)
        self._theta = model.theta
        predicted, deviations = model.leave_one_out()
        errors = (self.means[: len(predicted)] - predicted) / deviations
        return float((self._log_jacobian[: len(predicted)] - np.log(deviations) - errors**2 / 2).mean())

    def cross_validate(self) -> np.ndarray:
        """Each mean as predicted from the others, with features and theta that were chosen without it."""
        folds, predictions = self._rows % _FOLDS, np.empty((2, len(self.means)))
        for fold in range(_FOLDS):
            others = self._rows[folds != fold]
            model = self._trial(self._screened(others), others, steps=25)
            predictions[:, folds == fold] = np.array(model.leave_one_out())[:, folds == fold]
        predicted, deviations = predictions
        self.excess = (self.means - predicted) ** 2 - deviations**2
        return predicted

    def final(self) -> AnovaKriging:
        if self.effects.errors is not None:
            self._correct_seeds(self.effects.errors)
        rows = self._rows[: 2 * _trial_size(self.columns)]
        return AnovaKriging(self._taking(self.columns), self._theta, rows, steps=40)

    def _correct_seeds(self, errors: np.ndarray) -> None:
        """Estimate the pairs' effects again, by generalised least squares under the model.

        A tuner tests many similar vectors once, on one pair. Only their neighbours on other pairs can show
        whether that pair was lucky.
        """
        data, columns = self._observations, self.columns
        model = AnovaKriging(self._taking(columns), self._theta, self._rows[: _trial_size(columns)], steps=5)
        shares = sparse.csr_array((1 / data.counts[data.vectors], (data.vectors, data.pairs)))[self._members]
        pairs = np.argsort(-shares.sum(0) * errors)[:_MOST_CORRECTED]
        deviations = errors[pairs] / (self.means.std() or 1.0)  # in the unit of `coefficients`' prior
        shifts = np.zeros(len(errors))
        shifts[pairs] = deviations * model.coefficients(shares[:, pairs].toarray() * deviations)
        seeds = self.effects.seeds + (shifts - shifts.mean())[data.pairs]
        self._remove(dataclasses.replace(self.effects, seeds=seeds))
        if not np.array_equal(columns, self.columns):
            self._theta = None


class CappedFit:
    """As a `Fit`, on the logarithm of times of which some were capped.

    Times that a model has filled in would confirm that model. So whether anything is found is decided on
    `null`, a fit to times that were filled in as if no parameter mattered.
    """

    def __init__(
        self, data: TrainingData, timeout: float | None, features: np.ndarray, members: np.ndarray
    ) -> None:
        self._data, self._members = data, members
        cutoff = timeout if timeout and timeout < np.inf else max(data.price, data.losses.max())
        self._times, self._log_cutoff = CensoredTimes(data, cutoff), np.log(cutoff)
        logs = self._times.expected()
        self.null = Fit(data, Scale(LOG, logs, -logs, self._inverse), features, members)
        self.columns, self._features = self.null.columns, features[:, self.null.columns]
        self._complete()

    def final(self) -> AnovaKriging:
        model = self._times.fit(self._features, self._members, _trial_size(self.columns))
        self._complete()
        return model

    def _complete(self) -> None:
        data, logs = self._data, self._times.completed()
        self.scale, self.effects = Scale(LOG, logs, -logs, self._inverse), self._times.effects()
        blocks = self.effects.instances[data.instances] + self.effects.seeds
        self.values = logs - blocks
        self.lower_bounds = np.where(data.capped, self._times.bounds, logs) - blocks
        self.means = data.means(self.values)[self._members]

    def _inverse(self, logs: np.ndarray, _: int) -> np.ndarray:
        """A time beyond the cutoff is a timeout, and has its price."""
        return np.where(logs < self._log_cutoff, np.exp(logs.clip(max=self._log_cutoff)), self._data.price)


def _trial_size(columns: np.ndarray) -> int:
    """The vectors in a trial fit of theta."""
    return max(100, int((_WORK / max(1, len(columns))) ** 0.5))
