"""One step of the search: fit the model, then choose the next vectors, their instances and the favourites."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from tuning.models.kriging import features, one_thread
from tuning.planning.protocols import Contest, Search
from tuning.tuners.noisy_kriging import aims, design, sampling
from tuning.tuners.noisy_kriging.costs import Costs
from tuning.tuners.noisy_kriging.model import REFIT_GROWTH, Model
from tuning.tuners.noisy_kriging.rows import Rows
from tuning.tuners.noisy_kriging.tails import Tails

_KAPPA = 3.2  # standard deviations in the lower confidence bound
_SAMPLE = 120  # points scored in each generation, for a batch of up to 40
_MOST_OUT = 128  # the latest tests out that are allowed for, since the cost is cubic in them
_FAVOURITES = 4
_COST_WEIGHT = 1.5  # noise deviations by which a test e times as long must be more promising, at first
_CAUTION = 0.5  # standard deviations added to the mean, when a vector is to be named the best


class Posterior(NamedTuple):
    """The utility at points of the unit cube, as the model and its tail correction give it."""

    search: Search
    model: Model
    tails: Tails | None  # a quantile has none
    costs: Costs | None = None
    cost_weight: float = 0.0  # what is added to the utility for each unit of log(time)

    def predict(self, points: np.ndarray, jointly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations or, `jointly`, means and their covariance matrix."""
        inputs = features(self.search.space, points)
        means, spread = (self.model.predict_jointly if jointly else self.model.predict)(inputs)
        return self.corrected(inputs, means), spread

    def corrected(self, inputs: np.ndarray, means: np.ndarray) -> np.ndarray:
        means = self.tails.corrected(inputs, means) if self.tails else means
        return means + self.cost_weight * self.costs.logarithms(inputs) if self.costs else means


@one_thread
def next_contest(search: Search, batch: int | None) -> Contest | None:
    """The state has the model's `theta`, the tests at which it was `fitted`, and any `agreement`."""
    room = search.room
    spent, size = design.spent(search), design.batch_size(search, batch)
    seen, rng = Rows.of(search, search.observations), search.rng
    model, earlier, state = _fit(search, seen)
    if state.get("agreement") == 0 and (lacking := design.full_size(search, spent + room, batch) - spent) > 0:
        return dataclasses.replace(design.contest(search, min(lacking, max(1, room))), state=state)
    is_mean = search.settings.quantile is None
    overrun = aims.of(search).overrun
    deciding = Posterior(search, model, Tails(seen, model, overrun, None) if is_mean else None)
    # The tail correction is sampled, to test suspicions. The last tests use the one that picks the winner,
    # and so does every other batch once capped tests have been run again.
    is_sampled = is_mean and room > 0.1 * spent and not (overrun and rng.random() < 0.5)
    posterior = Posterior(search, model, Tails(seen, model, overrun, rng)) if is_sampled else deciding
    if costs := Costs.of(search, seen):  # Cheap tests come first, and cost counts less as the time runs out.
        cost_weight = _COST_WEIGHT * np.sqrt(model.noise) * _share_left(search)
        posterior = posterior._replace(costs=costs, cost_weight=cost_weight)

    known, utilities = seen.points, posterior.corrected(seen.features, model.utilities)
    if earlier is not None:
        known = np.vstack([known, earlier.points])
        utilities = np.append(utilities, posterior.corrected(earlier.features, model.earlier_utilities))
    known = known[np.argsort(utilities, kind="stable")]
    if not len(points := _batch(posterior, known, size, design.explorers(search, size))):
        return None
    return Contest(
        points,
        again=_capped_to_rerun(search, seen, model),
        fresh=True,
        instances=design.instances(search, len(points), seen),
        favourites=_favourites(deciding, seen),
        best_time=model.shortest_time if search.settings.caps and is_mean else None,
        state=state,
    )


def _fit(search: Search, seen: Rows) -> tuple[Model, Rows | None, dict[str, Any]]:
    """The model, the earlier rows that are in it, and the next state. Rows that disagree are left out."""
    state = search.state if "theta" in (search.state or ()) else {}
    refit = len(search.observations.seen) >= REFIT_GROWTH * state.get("fitted", 0)
    rng = search.rng if refit else None
    arguments = search.settings.loss_quantile, design.anchor(search), state.get("theta"), rng
    state = state | {"fitted": len(search.observations.seen)} if refit else state
    if search.earlier.rows and (refit or state.get("agreement") != 0):
        if (key := f"earlier {len(search.earlier.rows)}") not in search.cache:
            search.cache[key] = Rows.earlier(search)
        model = Model(seen.followed_by(search.cache[key], search), *arguments, state.get("agreement") or 0.9)
        state = state | {"agreement": model.agreement}
        if model.agreement:
            return model, search.cache[key], state | {"theta": model.theta.tolist()}
    model = Model(seen, *arguments)
    return model, None, state | {"theta": model.theta.tolist()}


def _share_left(search: Search) -> float:
    """From 1 at the start to 0 once 70% of the budget is spent."""
    return max(0.0, 1 - search.share_spent / design.RANDOM_UNTIL)


def _capped_to_rerun(search: Search, seen: Rows, model: Model) -> list[int]:
    """Capped vectors to run again. A leading one shows whether the leaders time out now and then."""
    if not seen.capped.any():
        return []
    rows = np.flatnonzero(model.surprising_caps(0) & model.near_best)
    ranked = seen.candidates[rows[np.argsort(model.utilities[rows], kind="stable")]].tolist()
    # One that was capped a second time goes on first.
    begun = [n for n, pair in search.observations.capping.reruns if pair in search.candidates[n].capped]
    # Once an incumbent has timed out, a vector that was capped for being slow may be the better one.
    slow = seen.candidates[seen.capped & ~model.near_best].tolist()
    return search.to_rerun([*begun, *ranked], slow)


def _batch(posterior: Posterior, known: np.ndarray, size: int, explorers: int) -> np.ndarray:
    """Up to `size` distinct points. `known` holds the modelled ones, best predicted first.

    They are the best predicted point, then `explorers` that ignore the model, then those of lowest bound.
    """
    search, rng = posterior.search, posterior.search.rng
    pool = _evolve(posterior, known, _SAMPLE * (1 + size // 40))
    reserved = np.vstack([pool.best(1, _CAUTION), sampling.redrawn(search, known, explorers)])
    # Neighbours in the order of their bounds are often near copies, so every second one is enough.
    hopeful = np.vstack([pool.best(160 + 2 * size, -_KAPPA)[::2], pool.best(20, 0)])
    if not search.observations.pairs.is_random:  # The best points may all have been tested.
        anywhere = Pool.of(posterior, rng.random((_SAMPLE, len(search.space))))
        hopeful = np.vstack([hopeful, anywhere.best(size + 20, -_KAPPA)])
    first = len(sampling.worth_testing(search, reserved))
    points = sampling.worth_testing(search, np.vstack([reserved, hopeful]))
    return points if len(points) <= size else points[_fill(posterior, points, min(first, size), size)]


def _fill(posterior: Posterior, points: np.ndarray, first: int, size: int) -> list[int]:
    """The places of the `first` points, then of those with the lowest confidence bound in turn."""
    search, count = posterior.search, len(points)
    noise = posterior.model.noise / search.tests_per_vector
    tests = search.observations.tests
    out = dict.fromkeys(tests[number].candidate for number in list(tests.unseen)[-_MOST_OUT:])
    means, joint = posterior.predict(np.vstack([points, *(search.candidates[n].point for n in out)]), True)
    # Whatever a test will give, it shrinks the variance around it by a known amount. So the tests that are
    # out, and then each pick, keep the next picks away.
    across, among = joint[count:, :count], joint[count:, count:] + noise * np.eye(len(out))
    covariance = joint[:count, :count] - across.T @ np.linalg.solve(among, across)
    picks: list[int] = []
    for turn in range(size):
        # Use the variance of f(x) - f(x*), x* being the first point. It is small near x*, which spreads
        # the batch.
        variances = np.diag(covariance) + (covariance[0, 0] - 2 * covariance[0]) * bool(first)
        bounds = means[:count] - _KAPPA * np.sqrt(np.maximum(variances, 0))
        bounds[picks] = np.inf
        picks.append(pick := turn if turn < first else int(np.argmin(bounds)))
        covariance -= np.outer(covariance[pick], covariance[pick] / (covariance[pick, pick] + noise))
    return picks


class Pool(NamedTuple):
    """Distinct, allowed points with their posterior means and standard deviations."""

    points: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior, points: np.ndarray) -> "Pool":
        points = sampling.distinct(posterior.search, points)
        return cls(points, *posterior.predict(points))

    def best(self, count: int, z: float) -> np.ndarray:
        """The points whose mean plus `z` standard deviations is lowest."""
        return self.points[np.argsort(self.means + z * self.deviations, kind="stable")[:count]]


def _evolve(posterior: Posterior, known: np.ndarray, count: int) -> Pool:
    """Three generations of an evolution on the model, from the ten best known points and from anywhere."""
    search, rng = posterior.search, posterior.search.rng
    mutants = sampling.mutants(search, known[:10], count)
    pool = Pool.of(posterior, np.vstack([known[:10], mutants, rng.random((count // 5, len(search.space)))]))
    for _ in range(2):
        parents = np.vstack([pool.best(3, 0), pool.best(6, -_KAPPA)])
        crossed = sampling.crossed(search, parents, count // 5)
        children = Pool.of(posterior, np.vstack([crossed, sampling.mutants(search, parents, 3 * count // 5)]))
        pool = Pool(*map(np.concatenate, zip(pool, children, strict=True)))
    return pool


def _favourites(posterior: Posterior, seen: Rows) -> list[int]:
    """The tested vectors that are predicted best, with caution. They go into the final race."""
    search = posterior.search
    if search.observations.pairs.is_exact(search.tests_per_vector):
        return []  # the tests themselves say which is best
    order = np.argsort(posterior.corrected(seen.features, posterior.model.utilities), kind="stable")
    rows = order[~(seen.failed | seen.capped)[order]][:40]
    means, deviations = posterior.predict(seen.points[rows])
    ranked = seen.candidates[rows[np.argsort(means + _CAUTION * deviations, kind="stable")]].tolist()
    return [number for number in dict.fromkeys(ranked) if search.candidates[number].works][:_FAVOURITES]
