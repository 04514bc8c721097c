"""The model of a study's tests. It speaks of *levels*, on its own scale; `loss` turns them into utilities.

Importing this module loads scikit-learn, so import it where it is used.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tuning.core.setup import Setup
from tuning.landscape import cube, quality
from tuning.landscape.anova import AnovaKriging
from tuning.landscape.fitting import Fit, representatives
from tuning.landscape.link import link
from tuning.landscape.observations import Observations
from tuning.landscape.scales import VALUES, scales
from tuning.models import kriging

_DRAWS = 64  # plausible surfaces, from which intervals come
_FEWEST = 6  # vectors that can be cross-validated
_ROWS = 2_048  # predicted at a time, which bounds memory


class Surface:
    def __init__(self, setup: Setup, seen: Observations) -> None:
        self.setup, self.space, self.seen = setup, setup.space, seen
        features = kriging.features(self.space, seen.points)
        self._varied, self._held = np.ptp(features, axis=0) > 0, features[0]
        rng = np.random.default_rng(0)
        self.sample = cube.made_allowed(self.space, cube.sobol(256, len(self.space)), rng)

        members = representatives(seen)
        fits = [Fit(seen, scale, features[:, self._varied], members) for scale in scales(seen)]
        fit, explained, found = self._judge(fits, members)
        self._model: AnovaKriging | None = fit.final() if found else None
        self._level, self._spread = float(fit.means.mean()), float(fit.means.std())
        self.doubt = (
            fit.shifts.doubt if found else float((fit.values + fit.shifts.seeds).var() / len(fit.values))
        )

        # The model has data where it is about as sure as at tested vectors, or errs little beside them.
        at_tests = np.quantile(self.levels(seen.points[members[:200]])[1], 0.9)
        self._sure = np.clip(1.5 * at_tests, 0.15 * self._spread, 0.7 * self._spread) if found else 0.0

        levels = self.draws(seen.points)[seen.vectors, 0]
        residuals = fit.values + fit.shifts.seeds - levels
        self.loss = link(setup, fit.scale, levels, residuals, fit.shifts.instances)
        reach = np.inf if fit.scale.name.startswith(VALUES) else 0.0
        self._reach = fit.means.min() - reach, fit.means.max() + reach
        self.tested = self.loss(seen.means(fit.values))  # each vector's utility, by its own tests
        coverage = float(self.known(self.levels(self.sample)[1]).mean())
        self.quality = quality.Quality(
            found, explained, coverage, fit.scale.name, len(seen.points), len(seen.losses)
        )

    def _judge(self, fits: list[Fit], members: np.ndarray) -> tuple[Fit, float, bool]:
        """The scale that predicts best, the share that it explains, and whether that is more than chance."""
        seen = self.seen
        if seen.all_tied or not self._varied.any():
            return fits[0], 0.0, False
        fit, explained = fits[0], 0.0
        if len(members) >= _FEWEST:
            fit = max(fits, key=Fit.score)
            predicted = fit.cross_validate()
            explained = quality.explained(fit.means, predicted)
            if quality.predicts(fit.means, predicted, seen.first_slots[members]):
                return fit, explained, True
        # In a small space most vectors have been tested, and nothing needs predicting.
        tested = {point.round(9).tobytes() for point in seen.points}
        if np.mean([point.round(9).tobytes() in tested for point in self.space.snap(self.sample)]) >= 0.5:
            for one in (fits[0], fit):
                if self.setup.deterministic or quality.differ(seen, one.values):
                    return one, explained, True
        return fits[0], explained, False

    def levels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations at points of the unit cube."""
        if self._model is None:
            return np.full(len(points), self._level), np.full(len(points), self._spread)
        features, unseen = self._features(points)
        blocks = [self._model.predict(features[at : at + _ROWS]) for at in range(0, len(points), _ROWS)]
        means, deviations = np.hstack(blocks)
        return means, np.sqrt(deviations**2 + self._model.roughness + unseen * self._spread**2)

    def draws(self, points: np.ndarray) -> np.ndarray:
        """A row for each point: its mean level, then its level on each plausible surface."""
        return self._surfaces(self._features(points)[0])

    def bounded(self, levels: np.ndarray) -> np.ndarray:
        """As `loss`, for averaging. A guess beyond all tested vectors would swamp the rest once a logarithm
        is undone, so it counts as the nearest of them.
        """
        return self.loss(levels.clip(*self._reach))

    def known(self, deviations: np.ndarray) -> np.ndarray:
        return deviations < self._sure

    @cached_property
    def _surfaces(self) -> Callable[[np.ndarray], np.ndarray]:
        rng = np.random.default_rng(0)
        if self._model is None:
            levels = self._level + self._spread * np.append(0, rng.standard_normal(_DRAWS))
            return lambda features: np.tile(levels, (len(features), 1))
        return self._model.draws(self._features(self.sample[:128])[0], _DRAWS, rng)

    def _features(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features that the tests varied, and whether each point departs in one that they did not."""
        features = kriging.features(self.space, self.space.snap(points))
        return features[:, self._varied], (np.abs(features - self._held)[:, ~self._varied] > 1e-9).any(1)
