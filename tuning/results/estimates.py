"""The figures of a study's validation: the winner's, the defaults', and the gain."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tuning._base.records import Test
from tuning.core.history import History
from tuning.core.objectives import lowest_of
from tuning.core.observations import Observations
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate, Summariser

_SILENT = ("capped", "skipped")  # Such a test says nothing of its vector.

Checks = tuple[list[Test], list[Test]]  # the winner's tests, and the defaults' on the first of the same pairs


def checks_of(history: History, observations: Observations) -> Checks | None:
    """The tests behind the estimates, or None while validation is not over."""
    if not history.stages or not (stage := history.stage).front or history.tests.pending or history.is_halted:
        return None
    sides = [history.candidates[number].tests for number in (*stage.front, *history.references(stage))]
    complete = all(pair in tests for pair in stage.validation_pairs for tests in sides)
    is_over = not stage.budget.has_time and (complete or history.spent.tests >= stage.end)
    if (not is_over or history.last_suspect()) and not stage.finished:
        return None
    winner = tests_of(history, observations, stage.front[0])
    defaults = {
        pair: test
        for number in history.settings.default_numbers
        for pair, test in tests_of(history, observations, number).items()
        if pair in winner
    }
    # Where the time ran out between the two, the winner's test still counts for its own estimate.
    return [winner[pair] for pair in {**defaults, **winner}], list(defaults.values())


def over_previous(history: History, observations: Observations) -> Checks:
    """After an extension: the winner's tests and the earlier winner's, on the pairs that both have."""
    stage = history.stage
    if stage.previous is None:
        return [], []
    new, old = (tests_of(history, observations, number) for number in (stage.front[0], stage.previous))
    return [test for pair, test in new.items() if pair in old], [old[pair] for pair in new if pair in old]


def tests_of(history: History, observations: Observations, candidate: int) -> dict[int, Test]:
    """A vector's validation tests, by pair.

    Those of earlier stages with the same winner count too: they had no say in keeping it. That does not hold
    across a change of the target.
    """
    stage, own = history.stage, history.candidates[candidate].tests
    alike = (old for old in history.stages if old.front == stage.front and old.start >= history.changed_at)
    pairs = dict.fromkeys(pair for one in (*alike, stage) for pair in one.validation_pairs)
    tests = (
        (pair, observations.project(history.tests.with_result(own[pair]))) for pair in pairs if pair in own
    )
    return {pair: test for pair, test in tests if test.status not in _SILENT}


def summariser(history: History, settings: Settings, like: list[Test]) -> Summariser:
    """For tests whose value is the objective of `settings`. Its intervals have the scope of those `like`."""
    metric = settings.objective

    def known() -> Iterator[tuple[Test, float]]:
        for test in history.tests.latest():
            if (value := history.settings.measure(test, metric)) is not None:
                yield test, value

    return summariser_of(settings, like, known)


def summariser_of(
    settings: Settings, like: list[Test], known: Callable[[], Iterable[tuple[Test, float]]]
) -> Summariser:
    """The same outside a study. `known` gives all tests that have a value, each with that value."""
    visited = len({test.instance_index for test in like})
    return Summariser(
        settings.maximize,
        settings.quantile,
        settings.price,
        settings.deterministic,
        sampled=bool(settings.test_instances) or visited < len(settings.instances),
        lowest=lowest_of(settings.objective),
        timeout=settings.aim.longest_value(settings.cutoff),
        known=known,
        geometric=settings.geometric,
        timed=settings.timed,
    )


class GroupRow(NamedTuple):
    group: Any
    estimate: Estimate | None
    baseline: Estimate | None
    gain: Estimate | None


def by_group(summariser: Summariser, checks: Checks, key: Callable[[Test], Any]) -> list[GroupRow]:
    """The figures of two sides for each `key` of their tests, in the order of the instances."""
    groups: dict[Any, Checks] = {}
    for side, tests in enumerate(checks):
        for test in tests:
            if test.instance_index is not None:
                groups.setdefault(key(test), ([], []))[side].append(test)
    ordered = sorted(groups.items(), key=lambda item: min(test.instance_index or 0 for test in item[1][0]))
    return [
        GroupRow(group, summariser.estimate(ours), summariser.estimate(theirs), summariser.gain(ours, theirs))
        for group, (ours, theirs) in ordered
    ]


def of_metric(history: History, metric: str, tests: list[Test], like: list[Test]) -> Estimate | None:
    projected = (history.settings.project(test, metric) for test in tests)
    measured = [test for test in projected if test.status != "skipped"]
    return summariser(history, history.settings.on(metric), like).estimate(measured)


def of_metrics(
    history: History, metrics: list[str], tests: list[Test], like: list[Test]
) -> dict[str, Estimate]:
    """The same for each of the metrics that the tests have measured."""
    found = ((name, of_metric(history, name, tests, like)) for name in metrics)
    return {name: estimate for name, estimate in found if estimate is not None}
