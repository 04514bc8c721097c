"""One step of the search: fit the model, then choose the next vectors, their instances and the favourites."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from tuning.core import capping
from tuning.core.protocols import Contest, Search
from tuning.models.kriging import features, one_thread
from tuning.space import Choice, cube
from tuning.tuners.noisy_kriging.costs import Costs
from tuning.tuners.noisy_kriging.model import Model
from tuning.tuners.noisy_kriging.observations import Observations
from tuning.tuners.noisy_kriging.tails import Tails

_DESIGN_SHARE, _LARGEST_DESIGN = 0.25, 120
_BATCH_SHARE, _BATCHES = 0.06, (4, 100)  # of the tests so far; fewer would teach too little to pay for a step
_REFIT_GROWTH = 1.3  # the hyperparameters are fitted again once the tests have grown by this factor
_KAPPA = 3.2  # standard deviations in the lower confidence bound
_SAMPLE = 120  # points scored in each generation, for a batch of up to 40
_RANDOM_SHARE = 0.15  # of the tests are chosen without the model, in case it is wrong
_TIMED_RANDOM_SHARE = 0.05  # when time is tuned, since such tests then cost the most
_RANDOM_UNTIL = 0.7  # of the search; after that it is too late to follow up what they find
_MOST_OUT = 128  # the latest tests out that are allowed for, since the cost is cubic in them
_GROUP = 4  # tests at least that share an instance and a seed, so that they can be compared
_FAVOURITES = 4
_THRIFT = 1.5  # noise deviations by which a test e times as long must be more promising, at first
_CAUTION = 0.5  # standard deviations added to the mean, when a vector is to be named the best


class Posterior(NamedTuple):
    """The utility at points of the unit cube, as the model and its tail correction give it."""

    search: Search
    model: Model
    tails: Tails | None  # a quantile has none
    costs: Costs | None = None
    thrift: float = 0.0  # what is added to the utility for each unit of log(time)

    def predict(self, points: np.ndarray, jointly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Means and standard deviations or, `jointly`, means and their covariance matrix."""
        inputs = features(self.search.space, points)
        means, spread = (self.model.predict_jointly if jointly else self.model.predict)(inputs)
        return self.corrected(inputs, means), spread

    def corrected(self, inputs: np.ndarray, means: np.ndarray) -> np.ndarray:
        means = self.tails.corrected(inputs, means) if self.tails else means
        return means + self.thrift * self.costs.logarithms(inputs) if self.costs else means


@one_thread
def next_contest(search: Search, batch: int | None) -> Contest | None:
    """The state has the model's `theta`, the tests at which it was `fitted`, and any `agreement`."""
    history, room = search.history, search.room
    if not search.steps:  # Earlier rows stand in for half of the design, until they prove wrong.
        return _design(search, _design_size(search, room, batch) // (2 if history.earlier.rows else 1))
    spent = len(history.tests) // search.tests_per_vector
    size = min(batch or max(search.demand, int(np.clip(_BATCH_SHARE * spent, *_BATCHES))), max(1, room))
    is_half_back = 2 * len(history.seen) >= len(set(search.steps[0].entrants)) or not history.unseen
    if not history.successes or not is_half_back:
        return _design(search, size)

    seen, rng = Observations.of(search), search.rng
    model, earlier, state = _fit(search, seen)
    if state.get("agreement") == 0 and (lacking := _design_size(search, spent + room, batch) - spent) > 0:
        return dataclasses.replace(_design(search, min(lacking, max(1, room))), state=state)
    is_mean = history.setup.quantile is None
    overrun = capping.excess(history) if history.setup.timed else None
    deciding = Posterior(search, model, Tails(seen, model, overrun, None) if is_mean else None)
    # The tail correction is sampled, to test suspicions. The last tests use the one that picks the winner,
    # and so does every other batch once capped tests have been run again.
    is_sampled = is_mean and room > 0.1 * spent and not (overrun and rng.random() < 0.5)
    posterior = Posterior(search, model, Tails(seen, model, overrun, rng)) if is_sampled else deciding
    if costs := Costs.of(search, seen):  # Cheap tests come first, and cost counts less as the time runs out.
        thrift = _THRIFT * np.sqrt(model.noise) * _share_left(search)
        posterior = posterior._replace(costs=costs, thrift=thrift)

    known, utilities = seen.points, posterior.corrected(seen.features, model.utilities)
    if earlier is not None:
        known = np.vstack([known, earlier.points])
        utilities = np.append(utilities, posterior.corrected(earlier.features, model.earlier_utilities))
    known = known[np.argsort(utilities, kind="stable")]
    share = _TIMED_RANDOM_SHARE if history.setup.timed else _RANDOM_SHARE
    explorers = int(share * size + rng.random()) if spent < _RANDOM_UNTIL * (spent + room) else 0
    if not len(points := _batch(posterior, known, size, explorers)):
        return None
    return Contest(
        points,
        again=_doubted(search, seen, model),
        fresh=True,
        instances=_instances(search, len(points), seen),
        favourites=_favourites(deciding, seen),
        best_time=model.shortest_time if history.setup.caps and is_mean else None,
        state=state,
    )


def _fit(search: Search, seen: Observations) -> tuple[Model, Observations | None, dict[str, Any]]:
    """The model, the earlier rows that are in it, and the next state. Rows that disagree are left out."""
    history, state = search.history, search.state if "theta" in (search.state or ()) else {}
    refit = len(history.seen) >= _REFIT_GROWTH * state.get("fitted", 0)
    settings = history.setup.loss_quantile, _anchor(search), state.get("theta"), search.rng if refit else None
    state = state | {"fitted": len(history.seen)} if refit else state
    if history.earlier.rows and (refit or state.get("agreement") != 0):
        if (key := f"earlier {len(history.earlier.rows)}") not in search.cache:
            search.cache[key] = Observations.earlier(search)
        model = Model(seen.followed_by(search.cache[key], search), *settings, state.get("agreement") or 0.9)
        state = state | {"agreement": model.agreement}
        if model.agreement:
            return model, search.cache[key], state | {"theta": model.theta.tolist()}
    model = Model(seen, *settings)
    return model, None, state | {"theta": model.theta.tolist()}


def _design_size(search: Search, room: int, batch: int | None) -> int:
    size = min(_LARGEST_DESIGN, max(4, int(_DESIGN_SHARE * room), min(room // 3, len(search.space) + 6)))
    if search.history.setup.timed:  # Most random vectors are capped, which costs much and says little.
        size = min(size, len(search.space) + 6)
    whole_batches = size + -size % (batch or 1)
    return max(size, min(whole_batches, room // 3))


def _share_left(search: Search) -> float:
    """From 1 at the start to 0 once 70% of the budget is spent."""
    history = search.history
    return max(0.0, 1 - history.stage.budget.share(history.spent) / _RANDOM_UNTIL)


def _doubted(search: Search, seen: Observations, model: Model) -> list[int]:
    """Capped vectors to run again. A leading one shows whether the leaders time out now and then."""
    if not seen.capped.any():
        return []
    rows = np.flatnonzero(model.surprising_caps(0) & model.near_best)
    ranked = seen.candidates[rows[np.argsort(model.utilities[rows], kind="stable")]].tolist()
    # One that was capped a second time goes on first.
    begun = [n for n, pair in search.history.retried if pair in search.candidates[n].capped]
    # Once an incumbent has timed out, a vector that was capped for being slow may be the better one.
    slow = seen.candidates[seen.capped & ~model.near_best].tolist()
    outgrown = capping.outgrown(search.history, slow, search.history.pairs)[:2]
    return [number for number, _ in [*capping.retries(search.history, [*begun, *ranked]), *outgrown]]


def _design(search: Search, size: int) -> Contest:
    """A Latin hypercube. In a large space with defaults, each point changes only some of them."""
    history, points, count = search.history, search.hypercube(size), len(search.space)
    if (defaults := history.setup.defaults) is not None:
        changes = np.exp(search.rng.uniform(np.log(5), np.log(max(10, count / 2)), (size, 1)))
        is_active = [name in defaults for name in search.space]
        kept = (search.rng.random(points.shape) > changes / count) & is_active
        points = np.where(kept, search.candidates[0].point, points)
    return Contest(
        points,
        again=[] if search.steps else history.default_numbers,
        fresh=bool(search.steps),
        instances=_instances(search, size, None),
        state=search.state,
    )


def _anchor(search: Search) -> np.ndarray:
    """The features of the defaults, or else the mean features of the space."""
    if search.history.setup.defaults is not None:
        return features(search.space, search.candidates[0].point[None])[0]
    return features(search.space, np.linspace(np.zeros(len(search.space)), 1, 241)).mean(0)


def _batch(posterior: Posterior, known: np.ndarray, size: int, explorers: int) -> np.ndarray:
    """Up to `size` distinct points. `known` holds the modelled ones, best predicted first.

    They are the best predicted point, then `explorers` that ignore the model, then those of lowest bound.
    """
    search, rng = posterior.search, posterior.search.rng
    pool = _evolve(posterior, known, _SAMPLE * (1 + size // 40))
    parents = known[rng.integers(1 + len(known) // 2, size=explorers)]
    redrawn = rng.random(parents.shape) < min(0.5, 6 / parents.shape[1])
    reserved = np.vstack([pool.best(1, _CAUTION), np.where(redrawn, rng.random(parents.shape), parents)])
    # Neighbours in the order of their bounds are often near copies, so every second one is enough.
    hopeful = np.vstack([pool.best(160 + 2 * size, -_KAPPA)[::2], pool.best(20, 0)])
    is_exact = search.history.setup.deterministic  # so that a repeat would say little or nothing
    if is_exact:
        anywhere = Pool.of(posterior, rng.random((_SAMPLE, len(search.space))))
        hopeful = np.vstack([hopeful, anywhere.best(size + 20, -_KAPPA)])
    first = len(_distinct(search, reserved, is_exact))
    points = _distinct(search, np.vstack([reserved, hopeful]), is_exact)
    return points if len(points) <= size else points[_fill(posterior, points, min(first, size), size)]


def _fill(posterior: Posterior, points: np.ndarray, first: int, size: int) -> list[int]:
    """The places of the `first` points, then of those with the lowest confidence bound in turn."""
    search, count = posterior.search, len(points)
    history, noise = search.history, posterior.model.noise / search.tests_per_vector
    out = dict.fromkeys(history.tests[number].candidate for number in list(history.unseen)[-_MOST_OUT:])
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
        points = _distinct(posterior.search, points)
        return cls(points, *posterior.predict(points))

    def best(self, count: int, z: float) -> np.ndarray:
        """The points whose mean plus `z` standard deviations is lowest."""
        return self.points[np.argsort(self.means + z * self.deviations, kind="stable")[:count]]


def _evolve(posterior: Posterior, known: np.ndarray, count: int) -> Pool:
    """Three generations of an evolution on the model, from the ten best known points and from anywhere."""
    search, rng = posterior.search, posterior.search.rng
    start = [known[:10], _mutants(search, known[:10], count), rng.random((count // 5, len(search.space)))]
    pool = Pool.of(posterior, np.vstack(start))
    for _ in range(2):
        parents = np.vstack([pool.best(3, 0), pool.best(6, -_KAPPA)])
        mothers, fathers = parents[rng.integers(len(parents), size=(2, count // 5))]
        crossed = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        children = Pool.of(posterior, np.vstack([crossed, _mutants(search, parents, 3 * count // 5)]))
        pool = Pool(*map(np.concatenate, zip(pool, children, strict=True)))
    return pool


def _mutants(search: Search, parents: np.ndarray, count: int) -> np.ndarray:
    """At many scales, and in anything from one coordinate to all."""
    rng, size = search.rng, len(search.space)
    origins = parents[rng.integers(len(parents), size=count)]
    scales = np.exp(rng.uniform(np.log(0.01), np.log(0.4), (count, 1)))
    moved = rng.random((count, size)) < np.exp(rng.uniform(np.log(min(1, 1.5 / size)), 0, (count, 1)))
    moved[np.arange(count), rng.integers(size, size=count)] = True
    points = origins + moved * scales * rng.standard_normal((count, size))
    # Clipping reaches an optimum on a bound; reflecting keeps the faces from getting more than their share.
    points = np.where(rng.random((count, 1)) < 0.5, points, 1 - np.abs(1 - np.abs(points))).clip(0, 1)
    unordered = np.array([isinstance(p, Choice) and not p.ordered for p in search.space.values()])
    redrawn = np.where(moved & (rng.random((count, size)) < 0.3), rng.random((count, size)), origins)
    return np.where(unordered, redrawn, points)


def _distinct(search: Search, points: np.ndarray, only_new: bool = False) -> np.ndarray:
    """A point for each distinct, allowed vector among `points`, in their order."""
    space = search.space
    points = np.array(list({point.tobytes(): point for point in space.snap(points)}.values()))
    if space.forbidden or any(not isinstance(p, Choice) and p.dependent for p in space.values()):
        points = points[cube.usable(space, points)]
    if only_new:
        points = points[np.array([not search.tested(space.decode(point)) for point in points], dtype=bool)]
    return points


def _instances(search: Search, size: int, seen: Observations | None) -> list[int]:
    """Instances for `size` tests: each time the one that is furthest behind its share of all tests.

    Half of the tests are spread evenly, and half go by the instances' shares of the utility. When time is
    tuned, easy instances teach at a lower cost, so tests go by the inverse root of an instance's hardness.
    """
    setup, tests = search.history.setup, search.history.instance_tests
    count, groups = len(setup.instances), max(1, size // _GROUP)
    if count < 2:  # A batch then shares one seed. A quantile needs many seeds, so each group gets its own.
        return [] if setup.quantile is None or setup.deterministic else [0] * groups
    shares = np.ones(count)
    if seen is not None:
        shares *= np.median(seen.shares)  # for those that have no test yet
        shares[seen.indices] = seen.shares
    if setup.timed:
        shares = shares**-0.5 / (shares**-0.5).sum()
    else:
        shares = (1 / count + shares / shares.sum()) / 2
    counts = np.array([tests[index] for index in range(count)]) + 1e-6 * search.rng.random(count)  # no ties
    chosen = []
    for _ in range(groups):
        chosen.append(index := int(np.argmax(shares * (counts.sum() + size / groups) - counts)))
        counts[index] += size / groups
    return chosen


def _favourites(posterior: Posterior, seen: Observations) -> list[int]:
    """The tested vectors that are predicted best, with caution. They go into the final race."""
    search, setup = posterior.search, posterior.search.history.setup
    if setup.deterministic and len(setup.instances) <= search.tests_per_vector:
        return []  # the tests themselves say which is best
    order = np.argsort(posterior.corrected(seen.features, posterior.model.utilities), kind="stable")
    rows = order[~(seen.failed | seen.capped)[order]][:40]
    means, deviations = posterior.predict(seen.points[rows])
    ranked = seen.candidates[rows[np.argsort(means + _CAUTION * deviations, kind="stable")]].tolist()
    return [number for number in dict.fromkeys(ranked) if search.candidates[number].works][:_FAVOURITES]
