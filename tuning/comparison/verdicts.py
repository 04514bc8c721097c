"""What a comparison shows, and what it cannot show, in sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tuning._base.text import printable, show
from tuning.comparison.significance import LEVEL, least_p
from tuning.core.display import price

if TYPE_CHECKING:
    from tuning.comparison.comparison import Comparison


def of(comparison: "Comparison") -> list[str]:
    return [*_failures(comparison), *_differences(comparison), *_against_defaults(comparison)]


def listed(names: Iterable[str]) -> str:
    *others, last = map(show, names)
    return f"{', '.join(others)} and {last}" if others else last


def _differences(comparison: "Comparison") -> Iterator[str]:
    pairs, values = comparison.pairs, comparison.utilities
    if not pairs:
        return
    if min(least_p(values[pair.first], values[pair.second]) for pair in pairs) * len(pairs) > LEVEL:
        yield "The variants cannot be told apart: so few repeats could show no difference, however large."
        return
    for name in comparison.variants:
        if beaten := [pair.second for pair in pairs if pair.first == name and pair.differs]:
            yield f"{show(name)} beats {listed(beaten)}."
    method = f"(Mann-Whitney tests at {LEVEL:.0%}, with Holm's correction)"
    match [pair for pair in pairs if not pair.differs]:
        case []:
            yield f"Every pair differs {method}."
        case [pair]:
            yield f"{listed(pair[:2])} cannot be told apart by these repeats {method}."
        case close if len(close) == len(pairs):
            yield f"The variants cannot be told apart by these repeats {method}."
        case close:
            yield f"The other {len(close)} pairs cannot be told apart by these repeats {method}."


def _against_defaults(comparison: "Comparison") -> Iterator[str]:
    if (baseline := comparison.baseline) is None:
        return
    if baseline.utility is None:
        yield f"The defaults could not be scored: {_first_line(baseline.error)}"
        return
    values = [loss for losses in comparison.losses.values() for loss in losses]
    better = sum(loss < comparison.loss(baseline) for loss in values)
    yield f"{better} of the {len(values)} winners scored better than the defaults."


def _failures(comparison: "Comparison") -> Iterator[str]:
    for name in comparison.variants:
        if failed := [trial for trial in comparison.failures if trial.variant == name]:
            which = f"repeat {failed[0].number}" if len(failed) == 1 else f"{len(failed)} repeats"
            yield (
                f"{show(name)} failed in {which}, which its figures leave out. "
                f"The first cause: {_first_line(failed[0].error)}"
            )
    counts = Counter[str]()
    for trial in (*comparison.repeats, *filter(None, [comparison.baseline])):
        counts[trial.variant] += trial.failures
    if counts := +counts:
        value = "the worst value seen" if comparison.setup.price is None else price(comparison.setup)
        where = listed(f"{count} of {name}" for name, count in counts.items())
        yield f"Scoring tests failed: {where}. Each counts as {value}."
    if comparison.failures_decide:
        yield (
            "Some winners fail more often than others, so they are ranked by their failures first. "
            "If a failure is tolerable, set penalty to the value that it should count as."
        )


def _first_line(error: str | None) -> str:
    return printable((error or "").partition("\n")[0])
