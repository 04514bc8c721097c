"""What validation says of the trade-offs that a study has chosen, and of its requirements."""

import operator
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from tuning._base.records import Params, Test
from tuning.core.history import History
from tuning.models.estimate import Estimate
from tuning.results import estimates

_TOLERATED = 0.1  # the share of failed tests above which a mean of the others cannot show a bound to hold


@dataclass(frozen=True, repr=False)
class TradeOff:
    """A vector of the front, with what fresh seeds have made of it."""

    params: Params
    estimates: dict[str, Estimate]  # by metric
    ties: tuple[int, ...]  # places in the front of those that it cannot be told from, in any objective
    dominated_by: tuple[int | str, ...]  # places of those that did better, and "defaults" if they did
    feasible: bool | None  # whether it meets the requirements; None if its tests leave that open
    tests: list[Test]  # those behind the estimates

    def __repr__(self) -> str:
        utilities = {name: float(f"{estimate.utility:.4g}") for name, estimate in self.estimates.items()}
        return f"TradeOff(params={self.params}, utilities={utilities})"


class _Validated(NamedTuple):
    tests: dict[int, Test]  # by instance-seed pair
    estimates: dict[str, Estimate]
    feasible: bool | None


def trade_offs(history: History, metrics: list[str], like: list[Test]) -> list[TradeOff]:
    """From the best to the worst in the first objective. `like` has the winner's validation tests."""

    def validated(number: int) -> _Validated:
        tests = estimates.tests_of(history, history.observations, number)
        own = estimates.of_metrics(history, metrics, list(tests.values()), like)
        return _Validated(tests, own, all_met(verdicts(history, own, list(tests.values()))))

    found = {number: validated(number) for number in history.stage.front}
    front = sorted(found.items(), key=lambda item: _losses(history, item[1])[0])
    rivals: list[tuple[int | str, _Validated]] = [(place, one) for place, (_, one) in enumerate(front)]
    rivals += [("defaults", validated(n)) for n in history.settings.default_numbers if n not in found]
    return [
        TradeOff(
            dict(history.candidates[number].params),
            one.estimates,
            tuple(
                place
                for place, (_, other) in enumerate(front)
                if other is not one and not _leads(history, one, other) and not _leads(history, other, one)
            ),
            tuple(place for place, other in rivals if other is not one and _dominates(history, other, one)),
            one.feasible,
            list(one.tests.values()),
        )
        for number, one in front
    ]


def _losses(history: History, vector: _Validated) -> list[float]:
    return [
        (-1 if maximize else 1) * vector.estimates[name].utility if name in vector.estimates else float("inf")
        for name, maximize, _ in history.settings.objectives
    ]


def _leads(history: History, ours: _Validated, theirs: _Validated) -> bool:
    """Whether in some objective the 95% interval of our lead, test by test, lies above 0.

    Like the estimates, it leaves out failures that have no price.
    """
    settings = history.settings
    shared = [
        pair
        for pair in sorted(ours.tests.keys() & theirs.tests.keys())
        if settings.price is not None or not (ours.tests[pair].failed or theirs.tests[pair].failed)
    ]
    for name, *_ in settings.objectives:
        sides = ([settings.project(side.tests[pair], name) for pair in shared] for side in (ours, theirs))
        lead = estimates.summariser(history, settings.on(name), list(ours.tests.values())).gain(*sides)
        if lead is not None and lead.utility_low > 0:
            return True
    return False


def _dominates(history: History, ours: _Validated, theirs: _Validated) -> bool:
    """Whether ours did clearly better in one objective, and worse in none, nor in failures or bounds."""

    def losses(vector: _Validated) -> list[float]:
        failures = sum(test.failed for test in vector.tests.values())
        return [*_losses(history, vector), failures, (True, None, False).index(vector.feasible)]

    return all(map(operator.le, losses(ours), losses(theirs))) and _leads(history, ours, theirs)


def verdicts(history: History, estimates: dict[str, Estimate], tests: list[Test]) -> dict[str, bool | None]:
    """For each required metric: is its mean's whole interval within the bounds, outside, or neither?

    No interval could lie within a bound that must always hold, so there the tests themselves decide.
    """
    failed = [test for test in tests if test.failed]
    found: dict[str, bool | None] = {}
    for requirement in history.settings.requirements:
        (low, high), estimate = requirement.bounds, estimates.get(requirement.name)
        found[requirement.name] = None
        if estimate is None:
            continue
        # A test that timed out is left out of the mean, though it may have been the one to break the bound.
        is_partial = len(failed) > _TOLERATED * len(tests) or any(t.status == "timeout" for t in failed)
        ends, view = (estimate.low, estimate.high), history.observations.of(requirement.name)
        values = [
            one for test in tests if (one := history.settings.measure(test, requirement.name)) is not None
        ]
        seen = [view.settings.value(view.lowest), view.settings.value(view.highest), *values]
        if values and requirement.must_always_hold(min(seen), max(seen)):
            ends = (statistics.mean(values),) * 2
        if ends[1] < low or ends[0] > high:
            found[requirement.name] = False
        elif low <= ends[0] and ends[1] <= high and (estimate.penalty is not None or not is_partial):
            found[requirement.name] = True
    return found


def all_met(found: dict[str, bool | None]) -> bool | None:
    return False if False in found.values() else None if None in found.values() else True
