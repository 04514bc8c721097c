"""The outcome of `evaluate`: several vectors on the same instances and seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from tuning._base import checks
from tuning._base.causes import by_cause
from tuning._base.display import Block, Displayed, Table, as_frame
from tuning._base.errors import TuningError
from tuning._base.numerics import shielded
from tuning._base.records import Params, Test
from tuning._base.text import capitalised, counted, named, printable, show, values_of
from tuning.api.lookup import groups_of
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate, Summariser
from tuning.results import estimates, summary
from tuning.results.estimates import Checks, GroupRow
from tuning.results.metric_summary import utility_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIELDS = ("seed", "instance", "value", "status", "error", "seconds")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Displayed):
    """What `evaluate` gives. It prints as a table, with each vector's gain over the first."""

    tests_of: dict[str, list[Test]]  # by the vector's name. Tests in one place share their instance and seed.
    settings: Settings
    target_check: str = ""  # how the call that resumed it found the target unchanged

    @property
    def vectors(self) -> dict[str, Params]:
        return {name: dict(tests[0].params) for name, tests in self.tests_of.items()}

    @property
    def seed(self) -> int:
        """The one given, or the one drawn."""
        return self.settings.seed

    @cached_property
    def tests(self) -> list[Test]:
        """Every test: all vectors on the first instance and seed, then on the second, and so on."""
        return list(chain.from_iterable(zip(*self.tests_of.values(), strict=True)))

    @cached_property
    def summariser(self) -> Summariser:
        def known() -> Iterator[tuple[Test, float]]:
            return ((test, test.value) for test in self.tests if test.value is not None)

        return estimates.summariser_of(self.settings, next(iter(self.tests_of.values())), known)

    @cached_property
    @shielded()
    def estimates(self) -> dict[str, Estimate | None]:
        """Each vector's `Estimate`, by its name; None if all its tests failed and there is no penalty."""
        return {name: self.summariser.estimate(tests) for name, tests in self.tests_of.items()}

    @shielded()
    def gain(self, first: str, second: str) -> Estimate | None:
        """By how much the first vector is better than the second. Its `relative` has that as a share."""
        return self.summariser.gain(*self._sides(first, second))

    def by_group(self, first: str, second: str, groups: Any = None) -> list[GroupRow]:
        """Rows of `group`, the first's `estimate`, the second's as `baseline`, and the `gain`.

        `groups` is a function of the instance, or a dict. Without it, there is a row for each instance.
        """
        return by_group(self.summariser, self._sides(first, second), groups)

    def _sides(self, first: str, second: str) -> Checks:
        for name in (first, second):
            if name not in self.tests_of:
                raise TuningError(f"There is no vector {name!r}. {checks.suggestion(name, self.tests_of)}")
        return self.tests_of[first], self.tests_of[second]

    def to_rows(self) -> list[dict[str, Any]]:
        """A dict for each test, with its vector's name, its fields, and its parameters and metrics."""
        names = list(self.tests_of) * (len(self.tests) // len(self.tests_of))
        return rows_of(self.tests, [{"vector": name} for name in names])

    def to_frame(self) -> Any:
        """The tests as a pandas DataFrame."""
        return as_frame(self.to_rows())

    def vector_table(self) -> Table:
        """The parameters' values, with a column for each vector."""
        vectors = self.vectors
        names = dict.fromkeys(name for params in vectors.values() for name in params)
        rows = ([show(name), *values_of(name, vectors.values())] for name in names)
        return Table.of(["Parameter", *map(show, vectors)], *rows)

    def plot(self) -> "Figure":
        """Each vector's gain over the first, with its 95% interval."""
        from tuning.report.plots import gains  # matplotlib is slow to import

        first, *others = self.tests_of
        return gains.forest(others, [self.gain(name, first) for name in others], first)

    def blocks(self) -> list[Block]:
        settings, (first, *others) = self.settings, self.tests_of
        tests, known = self.tests_of[first], next(filter(None, self.estimates.values()))
        is_clocked = settings.is_measured or not any("time" in test.metrics for test in tests)
        unit = " in seconds" if settings.timed and is_clocked else ""
        header = ["Vector", f"{capitalised(summary.quantity(settings))}{unit} (95% interval)", "Failed"]
        rows = [
            [show(name), utility_of(self.estimates[name]), str(sum(test.failed for test in own))]
            for name, own in self.tests_of.items()
        ]
        if others:
            header.append(f"Gain over {show(first)}")
            for row, gain in zip(rows, [None, *(self.gain(name, first) for name in others)], strict=True):
                row.append(summary.gain_of(gain))
        return [
            f"{counted(len(tests))} for each vector, all on the same seeds (seed {settings.seed}); "
            f"{'higher' if settings.maximize else 'lower'} is better.",
            Table.of(header, *rows),
            " ".join(self._verdicts()),
            summary.scope(settings, known, tests),
            self._failures(),
            self.target_check,
        ]

    def _verdicts(self) -> Iterator[str]:
        """Without a price, a vector that fails more often is worse whatever its values."""
        settings = self.settings
        losses = {
            name: (one.failures if settings.price is None else 0, settings.sign * one.utility)
            for name, one in self.estimates.items()
            if one is not None
        }
        best, *others = sorted(losses, key=losses.__getitem__)
        gains = {name: self.gain(best, name) for name in others}
        beaten = [name for name, gain in gains.items() if gain and gain.utility_low > 0]
        if beaten:
            yield f"The best is {show(best)}, which beats {named(beaten, 10)}."
        if close := [name for name in others if name not in beaten]:
            yield f"These tests cannot tell {show(best)} from {named(close, 10)}."

    def _failures(self) -> str:
        if not (causes := by_cause(self.tests)):
            return ""
        fate = "The figures leave failed tests out"
        if self.settings.price is not None:
            fate = f"Each failure counts as {summary.price(self.settings)}"
        return f"{fate}. The most common cause: {printable(max(causes, key=lambda one: len(causes[one])))}"


@shielded()
def by_group(summariser: Summariser, sides: Checks, groups: Any) -> list[GroupRow]:
    """For a user's `groups`, or for each instance if that is None."""
    instances = {test.instance_index: test.instance for test in sides[0]}
    if None in instances:
        raise TuningError("There is nothing to group: these tests have no instances.")
    if groups is None:
        rows = estimates.by_group(summariser, sides, lambda test: test.instance_index)
        return [row._replace(group=instances[row.group]) for row in rows]
    named = dict(zip(instances, groups_of(groups)(list(instances.values())), strict=True))
    return estimates.by_group(summariser, sides, lambda test: named[test.instance_index])


def rows_of(tests: list[Test], firsts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each test, its `firsts`, fields, parameters and metrics. A name that is taken gets a prefix."""
    taken = {*firsts[0], *_FIELDS}
    vectors = {id(test.params): test.params for test in tests}.values()
    params = {name: f"params.{name}" if name in taken else name for vector in vectors for name in vector}
    names = dict.fromkeys(name for test in tests for name in test.metrics if name != "value")
    named = {name: f"metrics.{name}" if name in taken or name in params else name for name in names}
    return [
        first
        | {field: getattr(test, field) for field in _FIELDS}
        | {column: test.params.get(name) for name, column in params.items()}
        | {column: test.metrics.get(name) for name, column in named.items()}
        for test, first in zip(tests, firsts, strict=True)
    ]
