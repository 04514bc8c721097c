"""One step of the search: it fits the model, shares a batch among the basins, and names the favourites."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tuning.models.kriging import features, one_thread
from tuning.models.surrogate import Surrogate
from tuning.planning.protocols import Contest, Search
from tuning.tuners.noisy_kriging import design, fitting, multistart
from tuning.tuners.noisy_kriging.acquisition import CAUTION, Acquisition, batch, batch_within
from tuning.tuners.noisy_kriging.costs import Costs

_FAVOURITES = 4
_COST_WEIGHT = 1.5  # noise deviations by which a test e times as long must be more promising, at first
_CAUTION_BESIDE_DEFAULTS = 1.0  # They have been tried on many more instances than a study has.
_NEAR = 0.5  # on the log scale: a vector that takes two thirds more time than the best is still near it


@one_thread
def next_contest(search: Search, fixed_size: int | None) -> Contest | None:
    room, rng = search.room, search.rng
    spent, size = design.spent(search), design.batch_size(search, fixed_size)
    rows, processes = fitting.seen(search, search.settings.objective), fitting.next_state(search)
    model, state = fitting.for_one_objective(search, rows, processes), {"processes": processes}
    is_misled = processes[search.settings.objective].get("agreement") == 0
    if is_misled and (lacking := design.full_size(search, spent + room, fixed_size) - spent) > 0:
        return dataclasses.replace(design.contest(search, min(lacking, max(1, room))), state=state)
    # The tail correction is sampled, to test suspicions. The last tests use the one that picks the winner,
    # and so does every other batch once capped tests have been run again.
    is_sampled = room > 0.1 * spent and not (model.utility.overrun and rng.random() < 0.5)
    acquisition = Acquisition(search, model.with_tails_drawn(rng) if is_sampled else model)
    if costs := Costs.of(search, rows):  # Cheap tests come first, and cost counts less as the time runs out.
        share_left = max(0.0, 1 - search.share_spent / design.RANDOM_UNTIL)
        cost_weight = _COST_WEIGHT * np.sqrt(model.posterior.noise) * share_left
        acquisition = acquisition._replace(costs=costs, cost_weight=cost_weight)
    allotted = multistart.allot(search, model, size)
    explorers = 0 if allotted else design.explorers(search, size)
    rest, failed = size - sum(tests for _, tests in allotted), rows.points[rows.failed]
    picks = batch(acquisition, rest, failed, explorers)
    picks += [pick for basin, tests in allotted for pick in batch_within(basin, acquisition, tests, failed)]
    if not picks:
        return None
    points, instances = design.laid_out(search, picks, model)
    return Contest(
        points,
        again=_capped_to_rerun(search, model),
        fresh=True,
        instances=instances,
        favourites=_favourites(Acquisition(search, model)),
        best_time=model.best_time if search.settings.caps and search.settings.quantile is None else None,
        state=state,
    )


def _favourites(acquisition: Acquisition) -> list[int]:
    """The tested vectors that are predicted best, with caution, and other basins' champions.

    They go into the final race.
    """
    search, rows = acquisition.search, acquisition.model.rows
    if search.observations.pairs.is_exact(search.tests_per_vector):
        return []  # the tests themselves say which is best
    order = acquisition.ranked()
    best = rows.candidates[order[~(rows.censored | rows.is_earlier)[order]]].tolist()
    best = [number for number in list(dict.fromkeys(best))[:40] if search.candidates[number].works]
    if not best:
        return []
    favourites = [best[n] for n in np.argsort(_upper_bounds(acquisition, best), kind="stable")[:_FAVOURITES]]
    return list(dict.fromkeys([*favourites, *multistart.champions(search, acquisition.model)]))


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
    margins = CAUTION * of_values
    if search.settings.defaults is not None:
        joint = model.covariances(features(search.space, points))
        variances = (np.diag(joint) + joint[-1, -1] - 2 * joint[-1])[:count]
        margins = _CAUTION_BESIDE_DEFAULTS * np.sqrt(variances.clip(0))
    return predicted.losses((margins + added, CAUTION * of_failures))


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
