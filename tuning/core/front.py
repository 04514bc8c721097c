"""What validation says of the trade-offs that a study has chosen, and of its requirements."""

from dataclasses import dataclass

from tuning._base.records import Params, Test
from tuning.core import validation, views
from tuning.core.history import History
from tuning.models.estimate import Estimate

_TOLERATED = 0.1  # the share of failed tests above which a mean of the others cannot show a bound to hold


@dataclass(frozen=True, repr=False)
class TradeOff:
    """A vector of the front, with what fresh seeds have made of it."""

    params: Params
    estimates: dict[str, Estimate]  # by metric
    ties: tuple[int, ...]  # places in the front of those that it cannot be told from, in any objective
    feasible: bool | None  # whether it meets the requirements; None if its tests leave that open
    tests: list[Test]  # those behind the estimates

    def __repr__(self) -> str:
        utilities = {name: float(f"{estimate.utility:.4g}") for name, estimate in self.estimates.items()}
        return f"TradeOff(params={self.params}, utilities={utilities})"


def trade_offs(history: History, metrics: list[str], like: list[Test]) -> list[TradeOff]:
    """From the best to the worst in the first objective. `like` has the winner's validation tests."""
    setup = history.setup
    checks = {number: validation.tests_of(history, number) for number in history.stage.front}
    estimates = {n: validation.of_metrics(history, metrics, list(checks[n].values()), like) for n in checks}

    def first_loss(number: int) -> float:
        found = estimates[number].get(setup.objective)
        return float("inf") if found is None else setup.sign * found.utility

    numbers = sorted(checks, key=first_loss)
    return [
        TradeOff(
            dict(history.candidates[number].params),
            estimates[number],
            tuple(
                place
                for place, other in enumerate(numbers)
                if other != number and not _differ(history, checks[number], checks[other])
            ),
            all_met(verdicts(history, estimates[number], list(checks[number].values()))),
            list(checks[number].values()),
        )
        for number in numbers
    ]


def _differ(history: History, ours: dict[int, Test], theirs: dict[int, Test]) -> bool:
    """Whether the 95% interval of their difference, test by test, excludes 0 in some objective."""
    shared = sorted(ours.keys() & theirs.keys())
    for name, *_ in history.setup.objectives:
        sides = (
            [views.project(history.setup, name, side[pair]) for pair in shared] for side in (ours, theirs)
        )
        lead = validation.gain(history.setup.on(name), *sides)
        if lead is not None and (lead.low > 0 or lead.high < 0):
            return True
    return False


def verdicts(history: History, estimates: dict[str, Estimate], tests: list[Test]) -> dict[str, bool | None]:
    """For each required metric: is its mean's whole interval within the bounds, outside, or neither?"""
    failed = [test for test in tests if test.failed]
    found: dict[str, bool | None] = {}
    for requirement in history.setup.requirements:
        (low, high), estimate = requirement.bounds, estimates.get(requirement.name)
        found[requirement.name] = None
        if estimate is None:
            continue
        # A test that timed out is left out of the mean, though it may have been the one to break the bound.
        is_partial = len(failed) > _TOLERATED * len(tests) or any(t.status == "timeout" for t in failed)
        if estimate.high < low or estimate.low > high:
            found[requirement.name] = False
        elif (
            low <= estimate.low and estimate.high <= high and (estimate.penalty is not None or not is_partial)
        ):
            found[requirement.name] = True
    return found


def all_met(found: dict[str, bool | None]) -> bool | None:
    return False if False in found.values() else None if None in found.values() else True
