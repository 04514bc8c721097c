"""One step of the search: the next vectors by a confidence bound, their instances, and the favourites."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tuning.models.kriging import features, one_thread
from tuning.models.surrogate import Predicted, Surrogate
from tuning.planning.protocols import Contest, Search
from tuning.tuners.noisy_kriging import design, fitting, sampling
from tuning.tuners.noisy_kriging.costs import Costs

_KAPPA = 3.2  # standard deviations in the lower confidence bound
_SAMPLE = 120  # points scored in each generation, for a batch of up to 40
_MOST_OUT = 128  # the latest tests out that are allowed for, since the cost is cubic in them
_FAVOURITES = 4
_COST_WEIGHT = 1.5  # noise deviations by which a test e times as long must be more promising, at first
_CAUTION = 0.5  # standard deviations added to the mean, when a vector is to be named the best
_CAUTION_BESIDE_DEFAULTS = 1.0  # They have been tried on many more instances than a study has.
_NEAR = 0.5  # on the log scale: a vector that takes two thirds more time than the best is still near it


class Acquisition(NamedTuple):
    """The surrogate's utility at points of the unit cube, with charges for risky or costly tests."""

    search: Search
    model: Surrogate
    costs: Costs | None = None
    cost_weight: float = 0.0  # what is added to the latent value for each unit of log(time)

    def predict(self, points: np.ndarray) -> Predicted:
        inputs = features(self.search.space, points)
        return self._charged(self.model.with_deviations(inputs), inputs)

    def ranked(self) -> np.ndarray:
        """The places of the model's rows, the best predicted first."""
        return np.argsort(
            self._charged(self.model.predict_rows(), self.model.rows.features).losses(), kind="stable"
        )

    def bounds(self, points: np.ndarray) -> np.ndarray:
        """Three rows: the lower confidence bound, the mean, and the cautious estimate."""
        predicted = self.predict(points)
        return predicted.losses(predicted.deviations[:, None] * [[-_KAPPA], [0], [_CAUTION]])

    def _charged(self, predicted: Predicted, inputs: np.ndarray) -> Predicted:
        charges = self.cost_weight * self.costs.logarithms(inputs) if self.costs else 0.0
        # The lower bound lets a failure's price count only once the risk is proven. Until then it counts as a
        # poor value.
        charges += predicted.scores.clip(0, 1) * (self.model.transform.values.max() + 1 - predicted.latent)
        return dataclasses.replace(predicted, latent=predicted.latent + charges)


@one_thread
def next_contest(search: Search, batch: int | None) -> Contest | None:
    room, rng = search.room, search.rng
    spent, size = design.spent(search), design.batch_size(search, batch)
    rows, processes = fitting.seen(search, search.settings.objective), fitting.next_state(search)
    model, state = fitting.for_one_objective(search, rows, processes), {"processes": processes}
    is_misled = processes[search.settings.objective].get("agreement") == 0
    if is_misled and (lacking := design.full_size(search, spent + room, batch) - spent) > 0:
        return dataclasses.replace(design.contest(search, min(lacking, max(1, room))), state=state)
    # The tail correction is sampled, to test suspicions. The last tests use the one that picks the winner,
    # and so does every other batch once capped tests have been run again.
    is_sampled = room > 0.1 * spent and not (model.utility.overrun and rng.random() < 0.5)
    acquisition = Acquisition(search, model.with_tails_drawn(rng) if is_sampled else model)
    if costs := Costs.of(search, rows):  # Cheap tests come first, and cost counts less as the time runs out.
        share_left = max(0.0, 1 - search.share_spent / design.RANDOM_UNTIL)
        cost_weight = _COST_WEIGHT * np.sqrt(model.posterior.noise) * share_left
        acquisition = acquisition._replace(costs=costs, cost_weight=cost_weight)
    if not len(points := _batch(acquisition, size, rows.points[rows.failed])):
        return None
    return Contest(
        points,
        again=_capped_to_rerun(search, model),
        fresh=True,
        instances=design.instances(search, len(points), model.rows, model.influences),
        favourites=_favourites(Acquisition(search, model)),
        best_time=model.best_time if search.settings.caps and search.settings.quantile is None else None,
        state=state,
    )


def _batch(acquisition: Acquisition, size: int, failed: np.ndarray) -> np.ndarray:
    """Up to `size` points: the best predicted, some that ignore the model, and those of lowest bound."""
    search, rng = acquisition.search, acquisition.search.rng
    known = acquisition.model.rows.points[acquisition.ranked()]
    pool = _evolve(acquisition, known, _SAMPLE * (1 + size // 40))
    explorers = sampling.redrawn(search, known, design.explorers(search, size))
    reserved = np.vstack([pool.best(1, _CAUTIOUS), explorers])
    # Neighbours in the order of their bounds are often near copies, so every second one is enough.
    hopeful = np.vstack([pool.best(160 + 2 * size, _LOWER)[::2], pool.best(20, _MEAN)])
    if not search.observations.pairs.is_random:  # The best points may all have been tested.
        anywhere = Pool.of(acquisition, rng.random((_SAMPLE, len(search.space))))
        hopeful = np.vstack([hopeful, anywhere.best(size + 20, _LOWER)])
    first = len(sampling.worth_testing(search, reserved))
    points = sampling.worth_testing(search, np.vstack([reserved, hopeful]))
    return (
        points if len(points) <= size else points[_fill(acquisition, points, min(first, size), size, failed)]
    )


def _fill(
    acquisition: Acquisition, points: np.ndarray, first: int, size: int, failed: np.ndarray
) -> list[int]:
    """The places of the `first` points, then of those with the lowest confidence bound in turn."""
    search, model, count = acquisition.search, acquisition.model, len(points)
    posterior, tests = model.posterior, search.observations.tests
    noise = (posterior.noise + posterior.own_variance) / search.tests_per_vector
    out = dict.fromkeys(tests[number].candidate for number in list(tests.unseen)[-_MOST_OUT:])
    # Whatever a test will give, it shrinks the variance around it by a known amount. So the tests that are
    # out, and then each pick, keep the next picks away. So do failed tests, which would teach nothing again.
    tried = np.vstack([points, *(search.candidates[n].point for n in out), failed[-_MOST_OUT:]])
    joint, predicted = model.covariances(features(search.space, tried)), acquisition.predict(points)
    across, among = joint[count:, :count], joint[count:, count:] + noise * np.eye(len(tried) - count)
    covariance = joint[:count, :count] - across.T @ np.linalg.solve(among, across)
    picks: list[int] = []
    for turn in range(size):
        # Use the variance of f(x) - f(x*), x* being the first point. It is small near x*, which spreads
        # the batch.
        variances = np.diag(covariance) + (covariance[0, 0] - 2 * covariance[0]) * bool(first)
        bounds = predicted.losses(
            (-_KAPPA * np.sqrt(np.maximum(variances, 0)), -_KAPPA * predicted.deviations[1])
        )
        bounds[picks] = np.inf
        picks.append(pick := turn if turn < first else int(np.argmin(bounds)))
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + noise))
    return picks


_LOWER, _MEAN, _CAUTIOUS = range(3)  # the rows of `Acquisition.bounds`


class Pool(NamedTuple):
    """Distinct, allowed points with their bounds."""

    points: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, acquisition: Acquisition, points: np.ndarray) -> "Pool":
        points = sampling.distinct(acquisition.search, points)
        return cls(points, acquisition.bounds(points))

    def best(self, count: int, by: int) -> np.ndarray:
        return self.points[np.argsort(self.bounds[by], kind="stable")[:count]]


def _evolve(acquisition: Acquisition, known: np.ndarray, count: int) -> Pool:
    """Three generations of an evolution on the model, from the ten best known points and from anywhere."""
    search, rng = acquisition.search, acquisition.search.rng
    mutants = sampling.mutants(search, known[:10], count)
    pool = Pool.of(acquisition, np.vstack([known[:10], mutants, rng.random((count // 5, len(search.space)))]))
    for _ in range(2):
        parents = np.vstack([pool.best(3, _MEAN), pool.best(6, _LOWER)])
        crossed = sampling.crossed(search, parents, count // 5)
        children = Pool.of(
            acquisition, np.vstack([crossed, sampling.mutants(search, parents, 3 * count // 5)])
        )
        pool = Pool(np.vstack([pool.points, children.points]), np.hstack([pool.bounds, children.bounds]))
    return pool


def _favourites(acquisition: Acquisition) -> list[int]:
    """The tested vectors that are predicted best, with caution. They go into the final race."""
    search, rows = acquisition.search, acquisition.model.rows
    if search.observations.pairs.is_exact(search.tests_per_vector):
        return []  # the tests themselves say which is best
    order = acquisition.ranked()
    best = rows.candidates[order[~(rows.censored | rows.is_earlier)[order]]].tolist()
    best = [number for number in list(dict.fromkeys(best))[:40] if search.candidates[number].works]
    return (
        [best[n] for n in np.argsort(_upper_bounds(acquisition, best), kind="stable")[:_FAVOURITES]]
        if best
        else []
    )


@one_thread
def rank(search: Search, candidates: Sequence[int]) -> list[int]:
    rows = fitting.seen(search, search.settings.objective)
    model = fitting.for_one_objective(search, rows, fitting.next_state(search))
    bounds = _upper_bounds(Acquisition(search, model), candidates, [model.misfit(n) for n in candidates])
    return [candidates[place] for place in np.argsort(bounds, kind="stable")]


def _upper_bounds(acquisition: Acquisition, candidates: Sequence[int], added: ArrayLike = 0.0) -> np.ndarray:
    """With defaults, the margin is for the difference from them. So they give way only to evidence."""
    search, model, count = acquisition.search, acquisition.model, len(candidates)
    points = np.array([search.candidates[n].point for n in (*candidates, *search.settings.default_numbers)])
    predicted = acquisition.predict(points[:count])
    of_values, of_failures = predicted.deviations
    margins = _CAUTION * of_values
    if search.settings.defaults is not None:
        joint = model.covariances(features(search.space, points))
        variances = (np.diag(joint) + joint[-1, -1] - 2 * joint[-1])[:count]
        margins = _CAUTION_BESIDE_DEFAULTS * np.sqrt(variances.clip(0))
    return predicted.losses((margins + added, _CAUTION * of_failures))


def _capped_to_rerun(search: Search, model: Surrogate) -> list[int]:
    """Capped vectors to run again. A leading one shows whether the leaders time out now and then."""
    rows = model.rows
    if not (capped := rows.capped & ~rows.is_earlier).any():
        return []
    is_near = model.left_out <= model.latent.min() + _NEAR
    surprising = np.flatnonzero(capped & is_near & model.surprising(deviations=0))
    ranked = rows.candidates[surprising[np.argsort(model.latent[surprising], kind="stable")]].tolist()
    # One that was capped a second time goes on first.
    begun = [n for n, pair in search.observations.capping.reruns if pair in search.candidates[n].capped]
    # Once an incumbent has timed out, a vector that was capped for being slow may be the better one.
    return search.to_rerun([*begun, *ranked], rows.candidates[capped & ~is_near].tolist())
