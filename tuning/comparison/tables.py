"""A comparison in tables and sentences. All figures are in the user's own sign and scale."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tuning._base.display import Table
from tuning._base.records import Test
from tuning._base.text import counted, listed, named, printable, show
from tuning.comparison import budgets
from tuning.comparison.scoring import ComparisonData, Trial
from tuning.comparison.significance import LEVEL, least_p
from tuning.models.estimate import Estimate, Summariser
from tuning.results.summary import budget as budget_in_words
from tuning.results.summary import price, quantity

_SUMMARY_NOTE = (
    '"95% low" and "95% high" are the ends of the median\'s interval. "Spread" is the interquartile range. '
    '"In box" is the share of winners whose parameters all lie within the ranges that the ten best winners '
    "of all variants span."
)


def of(comparison: ComparisonData) -> dict[str, Table]:
    builders = summary, pairs, effectiveness, best, beliefs, anytime, costs, repeats
    return {build.__name__: build(comparison) for build in builders}


def over_repeats(values: Sequence[float], maximize: bool = False) -> Estimate:
    """The mean and median of one figure for each repeat, with their intervals."""
    estimate = Summariser(maximize).estimate([Test(0, 0, {}, 0, value=value) for value in values])
    assert estimate is not None
    return estimate


def budget(comparison: ComparisonData) -> str:
    return budget_in_words(comparison.budgets, comparison.reports_time)


def axis_title(comparison: ComparisonData) -> str:
    return budgets.title(budgets.axis(comparison.budgets), comparison.reports_time)


def summary(comparison: ComparisonData) -> Table:
    settings = comparison.settings
    header = ["Variant", "Repeats", "Failed", "Median", "95% low", "95% high"]
    header += ["Mean", "Best", "Worst", "Spread", "In box"]
    rows: list[list[Any]] = []
    for name, values in comparison.utilities.items():
        failed = sum(trial.variant == name for trial in comparison.failures)
        rows.append([name, len(values) + failed, failed])
        if values:
            of = over_repeats(values, settings.maximize)
            lower, upper = np.quantile(values, [0.25, 0.75]).tolist()
            best = max(values) if settings.maximize else min(values)
            rows[-1] += [
                of.median,
                *bounded(of.median_low, of.median_high),
                of.mean,
                best,
                of.worst,
                upper - lower,
            ]
            rows[-1].append(_inside(comparison, name))
    if (baseline := comparison.baseline) is not None:
        rows.append([baseline.variant, None, None, baseline.utility, None, None, baseline.utility])
    kind = "new, uncapped" if settings.caps else "new"
    caption = (
        f"Each repeat is one search of {budget(comparison)} (seed {settings.seed}). Its winner is "
        f"scored by its {quantity(settings)} in {counted(comparison.scoring, f'{kind} test')}, which is its "
        f"utility; {'higher' if settings.maximize else 'lower'} is better."
    )
    is_short = any(0 < len(values) < 6 for values in comparison.utilities.values())
    note = _SUMMARY_NOTE + (" A median's interval takes at least 6 repeats." if is_short else "")
    return Table(caption, header, [row + [None] * (len(header) - len(row)) for row in rows], note)


def verdict_on(differs: bool) -> str:
    return "first is better" if differs else "cannot be told apart"


def bounded(*ends: float) -> list[float | None]:
    """An interval's ends for a table, in which an open one is left empty."""
    return [end if math.isfinite(end) else None for end in ends]


def pairs(comparison: ComparisonData) -> Table:
    return Table(
        "Mann-Whitney tests for each pair of variants. The effect is the chance that a repeat of the first "
        "beats a repeat of the second. Holm p is corrected for the number of pairs, and decides the verdict.",
        ["First", "Second", "Verdict", "Holm p", "p", "Effect"],
        [
            [*pair[:2], verdict_on(pair.differs), pair.adjusted, pair.p, pair.effect]
            for pair in comparison.pairs
        ],
    )


def effectiveness(comparison: ComparisonData) -> Table:
    space = comparison.settings.space
    header = ["Variant", "All"]
    return Table(
        "The share of each variant's winners that lie within the range that the ten best winners span: in "
        "all parameters at once, and in each one.",
        header + _columns(comparison, header),
        [[name, *(_inside(comparison, name, one) for one in (None, *space))] for name in comparison.variants],
    )


def best(comparison: ComparisonData) -> Table:
    header = ["Rank", "Variant", "Utility", "Scored again"]
    rows = [
        [rank, trial.variant, trial.utility, trial.rescored, *_values(comparison, trial)]
        for rank, trial in enumerate(comparison.best_found, start=1)
    ]
    rows.append([None, "Share of range", None, None, *map(comparison.box.share, comparison.settings.space)])
    return Table(
        "The ten best winners. Part of their utility is luck, since they were picked for it, so they are "
        "scored again on other seeds. The last row is the share of each parameter's range that they span.",
        header + _columns(comparison, header),
        rows,
    )


def beliefs(comparison: ComparisonData) -> Table:
    rows = []
    for name, values in comparison.utilities.items():
        believed = [trial.believed for trial in comparison.finished(name)]
        flattered = comparison.settings.sign * (np.array(values) - np.array(believed, dtype=float)) > 0
        rows.append([name, _median(believed), _median(values), float(flattered.mean()) if values else None])
    return Table(
        'How far each search overrated its winner. "Believed" is the winners\' median utility in the search, '
        'and "Fresh" that in new tests. "Flattered" is the share of winners that did worse in the new tests.',
        ["Variant", "Believed", "Fresh", "Flattered"],
        rows,
    )


def anytime(comparison: ComparisonData) -> Table:
    rows = []
    for name in comparison.variants:
        curves = [trial.curve for trial in comparison.finished(name)]
        # A median of only the repeats that already have an incumbent would be of a chosen few.
        for mark in sorted(set.intersection(*map(set, curves)) if curves else ()):
            quartiles = np.quantile([curve[mark] for curve in curves], [0.5, 0.25, 0.75]).tolist()
            rows.append([name, mark, *quartiles])
    spent = budgets.axis(comparison.budgets).replace("_", " ")
    return Table(
        f"The utility of each search's best vector so far, in {comparison.curve_tests} new tests, by the "
        f"{spent} spent. The median and quartiles are over the repeats.",
        ["Variant", axis_title(comparison), "Median", "Lower quartile", "Upper quartile"],
        rows,
    )


def costs(comparison: ComparisonData) -> Table:
    columns = {"Tests": "searched", "Seconds in tests": "seconds", "Tuner's CPU seconds": "cpu"}
    if comparison.settings.caps or any(trial.capped for trial in comparison.repeats):
        columns["Capped tests"] = "capped"
    times, rows = budgets.times(comparison.budgets), []
    for name in comparison.variants:
        trials = comparison.finished(name)
        figures = [[getattr(trial, key) for trial in trials] for key in columns.values()]
        figures += [[trial.times[key] for trial in trials] for key in times]
        rows.append([name, *map(_median, figures)])
    return Table(
        "The cost of one search: medians over the repeats.",
        ["Variant", *columns, *(budgets.title(key, comparison.reports_time) for key in times)],
        rows,
    )


def repeats(comparison: ComparisonData) -> Table:
    header = ["Variant", "Repeat", "Seed", "Utility", "Believed", "Failed tests", "Error"]
    rows = [
        [
            *(trial.variant, trial.number, trial.seed, trial.utility, trial.believed, trial.failures),
            trial.error and trial.error.partition("\n")[0],
            *_values(comparison, trial),
        ]
        for trial in comparison.repeats
    ]
    return Table(
        'Every repeat and its winner. "Believed" is the utility that the search itself saw.',
        header + _columns(comparison, header),
        rows,
    )


def _inside(comparison: ComparisonData, variant: str, parameter: str | None = None) -> float | None:
    inside = [comparison.box.holds(trial.best, parameter) for trial in comparison.finished(variant)]
    return sum(inside) / len(inside) if inside else None


def _median(values: Sequence[Any]) -> float | None:
    return float(np.median(values)) if values else None


def _columns(comparison: ComparisonData, taken: list[str]) -> list[str]:
    return [f"params.{name}" if name in taken else name for name in comparison.settings.space]


def _values(comparison: ComparisonData, trial: Trial) -> list[Any]:
    """The winner's values. None marks an inactive parameter, so a choice of None is spelt out."""
    values = {name: "None" if value is None else value for name, value in trial.best.items()}
    return [values.get(name) for name in comparison.settings.space]


def verdicts(comparison: ComparisonData) -> list[str]:
    """What a comparison shows, and what it cannot show, in sentences."""
    return [*_failures(comparison), *_differences(comparison), *_against_defaults(comparison)]


def _differences(comparison: ComparisonData) -> Iterator[str]:
    pairs, values = comparison.pairs, comparison.utilities
    if not pairs:
        return
    if min(least_p(values[pair.first], values[pair.second]) for pair in pairs) * len(pairs) > LEVEL:
        yield "The variants cannot be told apart: with so few repeats, no difference would be significant."
        return
    for name in comparison.variants:
        if beaten := [pair.second for pair in pairs if pair.first == name and pair.differs]:
            yield f"{show(name)} beats {named(beaten)}."
    method = f"(Mann-Whitney tests at {LEVEL:.0%}, with Holm's correction)"
    match [pair for pair in pairs if not pair.differs]:
        case []:
            yield f"Every pair differs {method}."
        case [pair]:
            yield f"{named(pair[:2])} cannot be told apart by these repeats {method}."
        case close if len(close) == len(pairs):
            yield f"The variants cannot be told apart by these repeats {method}."
        case close:
            yield f"The other {len(close)} pairs cannot be told apart by these repeats {method}."


def _against_defaults(comparison: ComparisonData) -> Iterator[str]:
    if (baseline := comparison.baseline) is None:
        return
    if baseline.utility is None:
        yield f"The defaults could not be scored: {_first_line(baseline.error)}"
        return
    values = [loss for losses in comparison.losses.values() for loss in losses]
    better = sum(loss < comparison.loss(baseline) for loss in values)
    yield f"{better} of the {len(values)} winners scored better than the defaults."


def _failures(comparison: ComparisonData) -> Iterator[str]:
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
        value = "the worst value seen" if comparison.settings.price is None else price(comparison.settings)
        where = listed([f"{count} of {show(name)}" for name, count in counts.items()])
        yield f"Some of the tests that score the winners failed: {where}. Each counts as {value}."
    if comparison.failures_decide:
        yield (
            "Some winners fail more often than others, so they are ranked by their failures first. "
            "If a failure is tolerable, set penalty to the value that it should count as."
        )


def _first_line(error: str | None) -> str:
    return printable((error or "").partition("\n")[0])
