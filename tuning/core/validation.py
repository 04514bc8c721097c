"""The figures of a study's validation: the winner's, the defaults', and the gain."""

import dataclasses
import math
from statistics import median
from typing import Any

import numpy as np

from tuning._base.records import Test
from tuning.core import views
from tuning.core.history import History
from tuning.core.objectives import PROGRAM_METRICS
from tuning.core.setup import Setup
from tuning.models.estimate import Estimate, Ratio, as_rate, ratio_of_means, summarise

_SILENT = ("capped", "skipped")  # Such a test says nothing of its vector.

Checks = tuple[list[Test], list[Test]]  # the winner's tests, and the defaults' on the first of the same pairs


def checks_of(history: History) -> Checks | None:
    """The tests behind the estimates, or None while validation is not over."""
    if not history.stages or (stage := history.stage).winner is None or history.pending or history.is_halted:
        return None
    sides = [history.candidates[number].tests for number in (*stage.front, *history.default_numbers)]
    complete = all(pair in tests for pair in stage.validation_pairs for tests in sides)
    is_over = not stage.budget.has_time and (complete or history.spent.tests >= stage.end)
    if (not is_over or history.streaks.is_unchecked) and not stage.finished:
        return None
    winner = tests_of(history, stage.winner)
    defaults = {
        pair: test
        for number in history.default_numbers
        for pair, test in tests_of(history, number).items()
        if pair in winner
    }
    # Where the time ran out between the two, the winner's test still counts for its own estimate.
    return [winner[pair] for pair in {**defaults, **winner}], list(defaults.values())


def tests_of(history: History, candidate: int) -> dict[int, Test]:
    """A vector's validation tests, by pair.

    Those of earlier stages with the same winner count too: they had no say in keeping it. That does not hold
    across a change of the target.
    """
    stage, own = history.stage, history.candidates[candidate].tests
    alike = (old for old in history.stages if old.front == stage.front and old.start >= history.changed_at)
    pairs = dict.fromkeys(pair for one in (*alike, stage) for pair in one.validation_pairs)
    tests = ((pair, history.latest(own[pair])) for pair in pairs if pair in own)
    return {pair: test for pair, test in tests if test.status not in _SILENT}


def options(setup: Setup, tests: list[Test]) -> dict[str, Any]:
    """How `summarise` is to treat a study's validation tests."""
    visited = len({test.instance_index for test in tests})
    return {
        "maximize": setup.maximize,
        "quantile": setup.quantile,
        "penalty": setup.price,
        "deterministic": setup.deterministic,
        "sampled": bool(setup.test_instances) or visited < len(setup.instances),
    }


def of_metric(history: History, metric: str, tests: list[Test], like: list[Test]) -> Estimate | None:
    """The estimate of any metric. Its interval has the scope that the tests of `like` give."""
    setup = history.setup.on(metric)
    projected = (views.project(history.setup, metric, test) for test in tests)
    found = summarise([test for test in projected if test.status != "skipped"], **options(setup, like))
    if found is None:
        return None
    if setup.timed:  # No interval of a time, or of a program's memory, reaches below 0.
        return dataclasses.replace(found, low=max(0.0, found.low), median_low=max(0.0, found.median_low))
    if metric in ("time", *PROGRAM_METRICS):
        return dataclasses.replace(found, low=max(0.0, found.low)) if found.mean >= 0 else found
    if _is_binary(history, metric):
        return as_rate(found)
    return _widened(history, metric, found) if found.low == found.high and found.scope != "exact" else found


def _widened(history: History, metric: str, found: Estimate) -> Estimate:
    """For a metric that was the same in all of a vector's tests, though the seed changes it for others.

    Another value may be as common as n equal draws leave open, and differ as much as it typically does.
    """
    seen: dict[tuple[int, int | None], set[float]] = {}
    for test in history.tests:
        if (value := history.setup.measure(test, metric)) is not None:
            seen.setdefault((test.candidate, test.instance_index), set()).add(value)
    if not (ranges := [max(own) - min(own) for own in seen.values() if len(own) > 1]):
        return found
    margin, values = (1 - 0.025 ** (1 / found.n)) * median(ranges), {found.mean}.union(*seen.values())
    low, high = max(found.mean - margin, min(values)), min(found.mean + margin, max(values))
    return dataclasses.replace(found, low=low, high=high)


def of_metrics(
    history: History, metrics: list[str], tests: list[Test], like: list[Test]
) -> dict[str, Estimate]:
    """The same for each of the metrics that the tests have measured."""
    found = ((name, of_metric(history, name, tests, like)) for name in metrics)
    return {name: estimate for name, estimate in found if estimate is not None}


def _is_binary(history: History, metric: str) -> bool:
    """Whether a metric says yes or no, as "success" does. One that is always 0 may be a count."""
    values = set()
    for test in history.tests:
        if (value := history.setup.measure(test, metric)) not in (None, 0, 1):
            return False
        values.add(value)
    return 1 in values and history.setup.on(metric).price in (None, 0, 1)


def gain(setup: Setup, winner: list[Test], defaults: list[Test]) -> Estimate | None:
    """The winner's lead over the defaults, test by test.

    Without a penalty, a failure is worse than any value by an unknown amount. So the interval has no lower
    end if the winner failed more often, and no upper end if the defaults did.
    """
    pairs = list(zip(winner, defaults, strict=False))
    leads = []
    for new, old in pairs:
        ours, theirs = (setup.price if test.value is None else test.value for test in (new, old))
        difference = None if ours is None or theirs is None else setup.sign * (theirs - ours)
        leads.append(dataclasses.replace(new, value=difference))
    settings = options(setup, winner)
    settings.update(maximize=True, quantile=None, penalty=None)
    lead = summarise(leads, **settings)
    if lead is None or setup.price is not None:
        return lead
    more_failures = sum((new.value is None) - (old.value is None) for new, old in pairs)
    if more_failures > 0:
        return dataclasses.replace(lead, low=-math.inf, median_low=-math.inf)
    return dataclasses.replace(lead, high=math.inf, median_high=math.inf) if more_failures else lead


def speedup(setup: Setup, winner: list[Test], defaults: list[Test]) -> Ratio | None:
    """The defaults' mean time over the winner's, on the pairs that both have. Instances weigh the same."""
    if not setup.timed or not defaults:
        return None
    sides = [
        [setup.price if test.value is None else test.value for test in side] for side in (defaults, winner)
    ]
    times = np.array([sides[0], sides[1][: len(defaults)]], dtype=float)
    instances = np.array([test.instance_index or 0 for test in defaults])
    kept = ~np.isnan(times).any(0)
    if not times[1, kept].any():
        return None
    is_sampled = options(setup, winner)["sampled"]
    return ratio_of_means(times[:, kept], instances[kept], is_sampled, setup.deterministic)
