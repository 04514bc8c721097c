"""The surrogate at one step of the search: its rows, its transform, and when it is fitted again."""

import dataclasses
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from tuning._base.records import Test
from tuning.core import training
from tuning.models import surrogate, transforms
from tuning.models.failure_rates import FailureRates, outcomes
from tuning.models.kernel import Kernel
from tuning.models.posterior import Posterior
from tuning.models.process import Process
from tuning.models.rows import Rows
from tuning.models.surrogate import Surrogate, Utility
from tuning.models.transforms import Transform, Transforms
from tuning.planning.protocols import Search

# A step's cost is cubic in the cells, which are a vector's tests on one instance. So a long study gives the
# model its first cells, which mark the poor regions, its latest, and a sample of those between.
_MOST_CELLS, _FIRST, _LATEST = 1_000, 150, 250
_STRETCH = 500  # tests in a row; those of one cell stay or go together
_STOPPED = "capped", "timeout"  # Such a test is a cell of its own.
_REFIT_GROWTH = 1.3  # theta is fitted again once the tests have grown by this factor
_FITTED_ROWS, _FITTED_CELLS, _STEPS = 280, 500, 32  # a random sample of so many gives theta, in so many steps
_FEWEST_TO_LEAD = 20  # with fewer rows, predictions are too poor to pick the leading ones

State = dict[str, Any]  # `theta`, the tests at which it was `fitted`, and any `agreement` of earlier tests


def seen(search: Search, metric: str) -> Rows:
    observations = search.observations.of(metric)
    tests = [observations.tests[number] for number in observations.seen if observations.is_current(number)]
    if len(tests) > _MOST_CELLS:
        tests = [tests[place] for place in _held(tests)]
    return training.rows_of(observations, tests)


def _held(tests: list[Test]) -> list[int]:
    """The places of the tests that the model holds.

    Cells are drawn in proportion to their tests, and a new one three times as often as an old one. It is
    priority sampling (Duffield, Lund and Thorup, 2007), with multiples of the golden ratio for its draws.
    """
    keys = ((test.candidate, test.instance_index, place // _STRETCH) for place, test in enumerate(tests))
    known: dict[object, int] = {}
    groups = np.array([known.setdefault(key, len(known)) for key in keys])
    sizes, stopped = np.bincount(groups), np.bincount(groups, [test.status in _STOPPED for test in tests])
    priorities = np.arange(len(sizes)) * 0.6180339887 % 1 / (sizes * np.linspace(1, 3, len(sizes)))
    priorities[:_FIRST] = priorities[-_LATEST:] = 0
    order, cells = np.argsort(priorities, kind="stable"), stopped + (stopped < sizes)
    return np.flatnonzero(np.isin(groups, order[np.cumsum(cells[order]) <= _MOST_CELLS])).tolist()


def fitted(
    search: Search, rows: Rows, suitable: Transforms, state: State, earlier: Rows | None = None
) -> Process:
    """The process of these rows. It updates `state`. Earlier rows are left out while they disagree."""
    kernel, count = (
        Kernel.of(search.space, rows.features, search.settings.defaults),
        len(search.observations.seen),
    )
    if "theta" in state:
        kernel = kernel.with_theta(np.array(state["theta"]))
    refit = count >= _REFIT_GROWTH * state.get("fitted", 0)
    both = rows + earlier if earlier and (refit or state.get("agreement") != 0) else rows
    process = Process(both, kernel, state.get("agreement") or 0.9)
    if refit:
        process = surrogate.fit(process, suitable, _to_fit(process, search), _STEPS)
        state |= {"theta": process.kernel.theta.tolist(), "fitted": count}
        state |= {"agreement": process.agreement} if earlier else {}
    return process if process.agreement else Process(rows, process.kernel)


def _to_fit(process: Process, search: Search) -> np.ndarray:
    """The places of random rows. A long study takes whole cells, whose means show a finer shape."""
    order = search.rng.permutation(len(process.rows))
    if len(search.observations.seen) <= _MOST_CELLS:
        return order[:_FITTED_ROWS]
    cells = search.rng.permutation(len(process.counts))[:_FITTED_CELLS]
    return order[np.isin(process.cells[order], cells)]


def next_state(search: Search) -> dict[str, State]:
    """A copy of the last, with an entry for each process. A state of 0.2.0 has none, so all are refitted."""
    return defaultdict(
        dict, {name: dict(one) for name, one in (search.state or {}).get("processes", {}).items()}
    )


def of_metric(search: Search, metric: str, rows: Rows, utility: Utility, state: dict[str, State]) -> Process:
    if (key := f"{len(search.earlier.rows)} earlier {metric}") not in search.cache and search.earlier.rows:
        search.cache[key] = training.earlier_rows(search.observations, search.earlier, metric)
    return fitted(search, rows, utility.transforms, state[metric], search.cache.get(key))


def of_failures(
    search: Search, rows: Rows, failed: np.ndarray, state: dict[str, State]
) -> FailureRates | None:
    return (
        FailureRates(fitted(search, outcomes(rows, failed), transforms.general, state[""]))
        if failed.any()
        else None
    )


def for_one_objective(search: Search, rows: Rows, state: dict[str, State]) -> Surrogate:
    """Only the order of the best vectors matters here, so the transforms dwell on the leading ones."""
    settings, utility = search.settings, training.utility_of(search.observations)
    if settings.loss_quantile is not None:  # For a quantile, a failure is a loss like any other.
        losses = np.where(rows.failed | rows.timed_out, utility.price, rows.losses)
        rows = dataclasses.replace(rows, losses=losses, timed_out=np.zeros(len(rows), dtype=bool))
        utility = utility._replace(transforms=partial(_for_quantile, settings.loss_quantile))
    elif not settings.timed:
        utility = utility._replace(transforms=_for_mean)
    process = of_metric(search, settings.objective, rows[~rows.failed], utility, state)
    return Surrogate(process, of_failures(search, rows, rows.failed, state), utility)


def _for_mean(process: Process) -> list[Transform]:
    """The logarithm of the gap to the instance's best, in units of at least the leading rows' mean gap.

    Finer differences do nothing for the mean. So an algorithm that either converges or gets stuck is tuned to
    get stuck less often, and not for more digits.
    """
    rows = process.rows
    floors, scales = transforms.by_instance(rows)
    plain = transforms.log_gap(rows.losses, rows.places, floors, scales, reopens=False)
    if len(rows) < _FEWEST_TO_LEAD:
        return [plain]
    unit = np.expm1(plain.values[_leading(process, plain.values)].clip(max=100)).mean()
    return [transforms.log_gap(rows.losses, rows.places, floors, scales * max(1.0, unit), reopens=False)]


def _for_quantile(quantile: float, process: Process) -> list[Transform]:
    """Whether each loss is above the leading rows' quantile, as a ramp from 0 to 1, plus its rank.

    A vector that is above it less often than the leaders has a better quantile than theirs. The rank has a
    small weight, and guides the search where all losses are above it.
    """
    rows, width = process.rows, min(quantile, 1 - quantile, 0.2)
    plain = transforms.log_gap(rows.losses, rows.places, *transforms.by_instance(rows)).values

    def ramp(leading: np.ndarray) -> np.ndarray:
        above = ((_ranks(rows.losses, rows.losses[leading]) - quantile + width) / (2 * width)).clip(0, 1)
        return above / np.sqrt(quantile * (1 - quantile)) + 0.3 * _ranks(plain, plain)

    values = plain
    if len(rows) >= _FEWEST_TO_LEAD:
        # Other rows may lead under the first ramp. If their quantile is better, it is the one to beat.
        first = _leading(process, plain)
        rivals = first, _leading(process, ramp(first))
        values = ramp(min(rivals, key=lambda leading: np.quantile(rows.losses[leading], quantile)))
    return [Transform("ranks", values, np.zeros(len(rows)), lambda latent, _: latent, 3)]


def _leading(process: Process, values: np.ndarray) -> np.ndarray:
    """The best quarter of the rows, by leave-one-out prediction."""
    posterior = Posterior(process, values)
    predicted = posterior.left_out - posterior.effects
    return predicted <= np.quantile(predicted, 0.25)


def _ranks(values: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """The share of `sample` that lies below each value. Ties count half."""
    sample = np.sort(sample)
    return (np.searchsorted(sample, values) + np.searchsorted(sample, values, "right")) / (2 * len(sample))
