"""The benchmark's report, as Markdown."""

import math
from collections.abc import Iterable, Sequence

from experiments.bench.tuners.peers import PEERS
from experiments.bench.tuners.records import BUDGETS, Tuning
from experiments.bench.tuners.scores import LEVEL, RANDOM, RIVALS, Best, Comparison, Scores

_HALF, _FULL = BUDGETS[-2:]


def headline(scores: Scores, tuner: str, tasks: Sequence[str]) -> str:
    """Whether half the tests are enough, from which budget on, and where the tuner loses."""
    rows, level = [], 0
    for task in tasks:
        best, budget = scores.best(task), scores.level_from(tuner, task)
        verdict = _as_good(scores.median(tuner, task, _HALF), best)
        level += verdict == "yes"
        start = f"{budget:,}" if budget else "never" if best else "-"
        rows.append([f"`{task}`", _cell(scores, tuner, task, _HALF), _named(best), verdict, start])
    header = ["Task", f"{tuner} at {_HALF:,}", f"Best peer at {_FULL:,}", "As good", "Level from"]
    cases = [(task, budget) for task in tasks for budget in BUDGETS]
    return _paragraphs(
        _table(header, rows),
        f"With {_HALF:,} tests {tuner} is as good as the best peer with {_FULL:,} on {level} of "
        f"{len(tasks)} tasks.",
        _losses(scores.compare(tuner, cases, RIVALS), "a peer at equal budget"),
    )


def batches(scores: Scores, tuner: str, tasks: Sequence[str]) -> str:
    """A tuner that fills large batches, against peers that do not have to."""
    rows = []
    for task in tasks:
        verdict = _as_good(scores.median(tuner, task, _FULL), best := scores.best(task))
        rows.append([f"`{task}`", _cell(scores, tuner, task, _FULL), _named(best), verdict])
    wins = sum(row[-1] == "yes" for row in rows)
    return _paragraphs(
        _table(["Task", f"{tuner} at {_FULL:,}", f"Best peer at {_FULL:,}", "As good"], rows),
        f"With {_FULL:,} tests {tuner} is as good as the best peer on {wins} of {len(tasks)} tasks.",
        _losses(scores.compare(tuner, [(task, _FULL) for task in tasks], RIVALS), "a peer"),
    )


def against_random(scores: Scores, tuner: str, cases: Sequence[tuple[str, int]]) -> str:
    rows = [
        [
            f"`{task}`",
            f"{budget:,}",
            *(_cell(scores, name, task, budget) for name in (tuner, *RANDOM)),
            _as_good(scores.median(tuner, task, budget), scores.best(task, budget, RANDOM)),
        ]
        for task, budget in cases
    ]
    return _paragraphs(
        _table(["Task", "Tests", tuner, *RANDOM, "As good as both"], rows),
        _losses(scores.compare(tuner, cases, RANDOM), "random search"),
    )


def medians(scores: Scores, tuners: Sequence[str], tasks: Sequence[str]) -> str:
    """Every tuner at every budget, with the best median of each column in bold."""
    rows = []
    for task in tasks:
        names = [name for name in (*tuners, *RIVALS, *RANDOM) if _repeats(scores, name, task)]
        leaders = [scores.best(task, budget, names) for budget in BUDGETS]
        for name in names:
            cells = [
                _cell(scores, name, task, budget, bold=leader is not None and leader.tuner == name)
                for budget, leader in zip(BUDGETS, leaders, strict=True)
            ]
            rows.append([f"`{task}`" if name == names[0] else "", name, _repeats(scores, name, task), *cells])
    return _table(["Task", "Tuner", "Repeats", *(f"{budget:,} tests" for budget in BUDGETS)], rows)


def versions(stored: Sequence[Tuning]) -> str:
    found = {name: sorted({old.version for old in stored if old.tuner == name}) for name in PEERS}
    rows = [[name, "; ".join(listed) or "no results, so left out"] for name, listed in found.items()]
    return _table(["Peer", "Versions"], rows)


def _losses(comparisons: Sequence[Comparison], opponent: str) -> str:
    lost = [comparison for comparison in comparisons if comparison.p < LEVEL]
    rows = [[f"`{c.task}`", f"{c.budget:,}", c.peer, f"{c.p:.2g}", f"{c.holm:.2g}"] for c in lost]
    return _paragraphs(
        f"Of {len(comparisons)} comparisons with {opponent}, it is significantly worse in "
        f"{sum(c.holm < LEVEL for c in lost)} with Holm's correction and in {len(lost)} without "
        f"(one-sided Mann-Whitney tests at {LEVEL:.0%}).",
        _table(["Task", "Tests", "Worse than", "p", "Holm's p"], rows) if rows else "",
    )


def _as_good(median: float, best: Best | None) -> str:
    return "-" if best is None or math.isnan(median) else "yes" if median <= best.median else "**no**"


def _repeats(scores: Scores, tuner: str, task: str) -> str:
    counts = sorted({len(scores.of(tuner, task, budget)) for budget in BUDGETS} - {0})
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else "".join(map(str, counts))


def _cell(scores: Scores, tuner: str, task: str, budget: int, bold: bool = False) -> str:
    if not (count := len(scores.of(tuner, task, budget))):
        return "refused" if scores.refused(tuner, task, budget) else "-"
    median = _number(scores.median(tuner, task, budget))
    low, high = map(_number, scores.interval(tuner, task, budget))
    return (f"**{median}**" if bold else median) + (f" ({low} to {high})" if count > 1 else "")


def _named(best: Best | None) -> str:
    return f"{_number(best.median)} ({best.tuner})" if best else "-"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1_000 else f"{value:#.4g}" if value >= 100 else f"{value:#.3g}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
