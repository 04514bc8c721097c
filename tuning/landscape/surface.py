"""The response surface: a Gaussian process of a study's tests, on the scale that predicts them best.

The process gives *latent* values, on its own scale. `Surface.to_loss` turns them into losses on the user's.

The scale is the one with the best leave-one-out likelihood. An effect counts as found if leave-one-out
predictions follow the means among vectors that shared a seed. With capped tests, that is judged on times
filled in as if no parameter mattered, so that the model cannot confirm its own guesses.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import fdtrc, stdtr

from tuning.core.settings import Settings
from tuning.landscape.fits import MOST_FEATURES, CappedFit, Fit
from tuning.landscape.omitted import Omitted
from tuning.landscape.training_data import TrainingData
from tuning.models import kriging
from tuning.models.scales import VALUES, scales
from tuning.models.smearing import LossTable, Smearing
from tuning.space import cube

Z = 1.96  # standard deviations in each half of a 95% interval

_SAMPLES = 64  # from the posterior, for intervals
_FEWEST = 6  # vectors that can be cross-validated
_MOST_VECTORS = 1_000  # in a model, which bounds the time that a large study takes
_SIGNIFICANCE = 1e-4  # strict, since leave-one-out errors are not independent, which makes p-values too low
_LEAST_EXPLAINED = 0.02
_FAIR_FIT, _GOOD_FIT = 0.5, 0.8  # cross-validated R^2
_ENOUGH_COVERAGE = 0.8


@dataclass(frozen=True)
class Quality:
    """Whether a model knows anything, judged on vectors that it was not fitted to."""

    found: bool  # whether the tests show any effect of the parameters
    explained: float  # cross-validated R^2 of the tested vectors' means on `scale`; noise keeps it below 1
    coverage: float  # the share of the space in which the model is nearly as sure as at tested vectors
    scale: str  # on which the model was fitted
    vectors: int
    tests: int
    capped: int = 0  # of those tests

    def __str__(self) -> str:
        evidence = f"{self.tests} tests of {self.vectors} vectors"
        if not self.found:
            return (
                f"Nothing was found: the results of {evidence} differ no more than noise would make them. "
                "Either the parameters make no difference, or these tests are too few to show it."
            )
        sentences = [f"The model is fitted to {evidence}.", self.fit]
        if _LEAST_EXPLAINED <= self.explained < _GOOD_FIT:
            sentences.append("Noise in the results lowers that figure too, since no model can predict it.")
        if self.coverage < _ENOUGH_COVERAGE:
            sentences.append(
                f"The model is unsure in {1 - self.coverage:.0%} of the space, where too few vectors were "
                "tested; survey() would test evenly everywhere."
            )
        if self.capped:
            sentences.append(
                f"{self.capped} of the tests were capped (stopped early), so only a lower bound on their "
                "time is known. Where all tests were capped, the true times may be far above the predicted "
                "ones."
            )
        return " ".join(sentences)

    @property
    def fit(self) -> str:
        """How well the model predicts, in a sentence."""
        if self.explained < _LEAST_EXPLAINED:
            return "The tested vectors differ by more than noise, but the model cannot predict untested ones."
        grade = "good" if self.explained >= _GOOD_FIT else "fair" if self.explained >= _FAIR_FIT else "poor"
        figure = "over 0.99" if self.explained > 0.99 else f"{self.explained:.2f}"
        caveat = " It may be far worse elsewhere." if self.coverage < _ENOUGH_COVERAGE else ""
        return f"Model fit among the tested vectors: cross-validated R² of {figure} ({grade}).{caveat}"


class Surface:
    def __init__(self, settings: Settings, data: TrainingData) -> None:
        self.settings, self.data = settings, data
        self.space = settings.space.prepared(map(settings.space.decode, data.points))
        features = kriging.features(self.space, data.points)
        self.varied, self.held = np.ptp(features, axis=0) > 0, features[0]
        even = cube.sobol(256, len(self.space))
        self.sample = cube.made_allowed(self.space, even, np.random.default_rng(0))

        self.members = members = representatives(data)
        inputs = features[:, self.varied]
        fit: Fit | CappedFit
        if data.capped.any():
            fit = CappedFit(data, settings.timeout, inputs, members)
            validated, explained, found = self._select([fit.null], members)
        else:
            fits = [Fit(data, scale, inputs, members) for scale in scales(data.losses, data.instances)]
            validated, explained, found = self._select(fits, members)
            fit = validated
        self.model = fit.final() if found else None
        self.fixed = ~self.varied  # a prediction that departs from `held` in one of these is a guess
        self.names = list(self.space)  # the parameters that can move a prediction
        self.omitted: Omitted | None = None
        if found and len(columns := np.flatnonzero(self.varied)) > MOST_FEATURES:
            self.omitted = Omitted.of(features[members], np.delete(columns, fit.columns), validated.excess)
            self._keep(columns[fit.columns])
        self.mean, self.spread = float(fit.means.mean()), float(fit.means.std())
        with_seeds = fit.values + fit.effects.seeds
        # The variance of the error that all predictions share, since the study drew only so many seeds.
        self.seed_variance = fit.effects.variance if found else float(with_seeds.var() / len(with_seeds))

        # A prediction is *known* if its standard deviation is little more than at the measured vectors.
        measured = np.flatnonzero(data.means(data.capped) < 1)
        measured = members[np.isin(members, measured)] if np.isin(members, measured).any() else measured
        at_tests = np.quantile(self.predict(data.points[measured[:200]])[1], 0.9)
        self.known_below = np.clip(1.5 * at_tests, 0.15 * self.spread, 0.7 * self.spread) if found else 0.0

        latent = self.samples(data.points)[data.vectors, 0]
        residuals = with_seeds - latent
        self._smearing = Smearing(settings.loss_quantile, fit.scale, latent, residuals, fit.effects.instances)
        self.to_loss = self._smearing.table()
        margin = np.inf if fit.scale.name.startswith(VALUES) else 0.0
        self._range = fit.means.min() - margin, fit.means.max() + margin
        self.tested = self.to_loss(data.means(fit.values))  # each vector's loss, by its own tests
        self.at_least = self.tested  # the same, with each capped test at its limit
        if isinstance(fit, CappedFit):
            self.at_least = self.to_loss(data.means(fit.lower_bounds))
        coverage = float(self.known(self.predict(self.sample)[1]).mean())
        counts = len(data.points), len(data.losses), int(data.capped.sum())
        self.quality = Quality(found, explained, coverage, fit.scale.name, *counts)

    def _keep(self, columns: np.ndarray) -> None:
        """Take only these features. A parent stays among the `names`, since it switches its children."""
        owners = np.repeat(list(self.space), [kriging.width(one) for one in self.space.values()])
        self.varied = np.isin(np.arange(len(owners)), columns)
        self.fixed &= np.isin(owners, owners[columns])
        self.names = self.space.with_ancestors(owners[columns].tolist())

    def _select(self, fits: list[Fit], members: np.ndarray) -> tuple[Fit, float, bool]:
        """The scale that predicts best, its cross-validated R^2, and whether that is more than chance."""
        data, fit, explained = self.data, fits[0], 0.0
        if data.all_tied or not self.varied.any():
            return fit, explained, False
        if len(members) >= _FEWEST:
            fit = max(fits, key=Fit.score)
            means, predicted = fit.means, fit.cross_validate()
            explained = float(1 - ((means - predicted) ** 2).mean() / means.var()) if means.var() > 0 else 0.0
            if explained >= _LEAST_EXPLAINED and _correlated(means, predicted, data.first_pairs[members]):
                return fit, explained, True
        # In a small space most vectors have been tested, and nothing needs predicting.
        tested = {point.round(9).tobytes() for point in data.points}
        if np.mean([point.round(9).tobytes() in tested for point in self.space.snap(self.sample)]) >= 0.5:
            for one in (fits[0], fit):
                if self.settings.deterministic or _means_differ(data, one.values):
                    return one, explained, True
        return fits[0], explained, False

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The latent means and standard deviations at points of the unit cube."""
        if self.model is None:
            return np.full(len(points), self.mean), np.full(len(points), self.spread)
        features = self._features(points)
        means, deviations = self.model.predict(features[:, self.varied])
        untested = (np.abs(features - self.held)[:, self.fixed] > 1e-9).any(1)
        omitted = self.omitted.variances(features) if self.omitted else 0.0
        return means, np.sqrt(deviations**2 + self.model.nugget + untested * self.spread**2 + omitted)

    def samples(self, points: np.ndarray) -> np.ndarray:
        """A row for each point: its latent mean, then its value in each sample from the posterior."""
        return self._paths(self._features(points)[:, self.varied])

    def interval(self, latent: np.ndarray, deviations: np.ndarray, instance: int | None = None) -> np.ndarray:
        """Three rows of losses: the predictions, and the ends of their 95% intervals."""
        to_loss, shared_variance = self.on_instance(instance)
        margins = Z * np.sqrt(deviations**2 + shared_variance)
        return to_loss(np.array([latent, latent - margins, latent + margins]))

    def on_instance(self, instance: int | None) -> tuple[LossTable, float]:
        """`to_loss` and `seed_variance` for one instance, or for all together.

        An instance's level is known only from its own tests, on its own seeds, so its intervals are wider.
        """
        data = self.data
        if instance is None or not data.instances.any():
            return self.to_loss, self.seed_variance
        pairs = data.pairs[data.instances == instance]
        by_seeds = self.seed_variance * (data.pairs.max() + 1) / len(np.unique(pairs))
        by_noise = self._smearing.residual_variance / len(pairs)
        return self._smearing.table(instance), float(by_seeds + by_noise)

    def to_clipped_loss(self, latent: np.ndarray) -> np.ndarray:
        """As `to_loss`, for averaging. On a log scale, values are first clipped to the tested vectors' range:
        one extrapolation could otherwise dominate the average once the logarithm is inverted.
        """
        return self.to_loss(latent.clip(*self._range))

    def known(self, deviations: np.ndarray) -> np.ndarray:
        """Whether predictions with these standard deviations are nearly as sure as at tested vectors."""
        return deviations < self.known_below

    def certainty(self, deviations: np.ndarray) -> np.ndarray:
        """1 where a prediction is `known`. It falls to 0 at 2.5 times the largest such standard deviation."""
        if self.model is None:
            return np.zeros(deviations.shape)
        return np.interp(deviations / self.known_below, [1, 2.5], [1, 0])

    @cached_property
    def _paths(self) -> Callable[[np.ndarray], np.ndarray]:
        rng = np.random.default_rng(0)
        if self.model is None:
            latent = self.mean + self.spread * np.append(0, rng.standard_normal(_SAMPLES))
            return lambda features: np.tile(latent, (len(features), 1))
        return self.model.sample_paths(self._features(self.sample[:128])[:, self.varied], _SAMPLES, rng)

    def _features(self, points: np.ndarray) -> np.ndarray:
        return kriging.features(self.space, self.space.snap(points))


def sampled_interval(samples: np.ndarray) -> np.ndarray:
    """From rows as `Surface.samples` gives them, three rows: the means, and their 95% intervals' ends."""
    low, high = np.quantile(samples[:, 1:], [0.025, 0.975], axis=1, method="weibull")
    means = samples[:, 0]
    return np.array([means, np.minimum(low, means), np.maximum(high, means)])


def representatives(data: TrainingData) -> np.ndarray:
    """The vectors to model, ordered so that the first n are a fair sample for any n.

    It alternates between the vector furthest from those taken, which covers the space, and one drawn in
    proportion to its tests, which follows the search. Values play no part, so they are not biased.
    """
    keys = np.random.default_rng(0).exponential(size=len(data.points)) / data.counts  # lowest is drawn first
    distances, order = np.full(len(keys), np.inf), []
    for turn in range(min(len(keys), _MOST_VECTORS)):
        order.append(vector := distances.argmax() if turn % 2 else keys.argmin())
        distances = np.minimum(distances, cdist(data.points[[vector]], data.points, "sqeuclidean")[0])
        keys[vector], distances[vector] = np.inf, -1
    return np.array(order)


def _correlated(means: np.ndarray, predicted: np.ndarray, pairs: np.ndarray) -> bool:
    """A t test of whether predictions follow the means among vectors that began on one instance-seed pair.

    What a pair adds to all of its vectors thus counts for nothing. Both are winsorised, so that two outliers
    side by side make no pattern.
    """
    groups = np.unique(np.where(np.bincount(pairs)[pairs] > 1, pairs, -1), return_inverse=True)[1]

    def centred(values: np.ndarray) -> np.ndarray:
        values = values.clip(*np.quantile(values, [0.03, 0.97]))
        return values - (np.bincount(groups, values) / np.bincount(groups))[groups]

    left, right, freedom = centred(means), centred(predicted), len(means) - groups.max() - 2
    if freedom < 1 or left @ right <= 0:
        return False
    squared = min((left @ right) ** 2 / (left @ left) / (right @ right), 1 - 1e-12)
    return bool(stdtr(freedom, -np.sqrt(freedom * squared / (1 - squared))) < _SIGNIFICANCE)


def _means_differ(data: TrainingData, values: np.ndarray) -> bool:
    """An F test of whether the vectors' means lie further apart than their repeats explain."""
    fitted = data.means(values)[data.vectors]
    between, within = len(data.points) - 1, len(values) - len(data.points)
    if not between or not within:
        return False
    noise = max(((values - fitted) ** 2).sum() / within, 1e-300)
    ratio = ((fitted - values.mean()) ** 2).sum() / between / noise
    return bool(fdtrc(between, within, ratio) < 10 * _SIGNIFICANCE)
