"""The report's tables, as Markdown. `ours` is the label of the tuner under test."""

import math
import statistics
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from scipy import stats

from experiments import suite
from experiments.bench.tuners.peers import COMPARED, PEERS, RELEASED
from experiments.bench.tuners.records import BUDGETS, Tuning
from experiments.bench.tuners.regret import Results, budget_to_reach, geometric_mean, ratio
from tuning.comparison.significance import holm

_LEVEL = 0.05


def regret(
    results: Results, tuners: Sequence[str], tasks: Sequence[str], budgets: Sequence[int] = BUDGETS
) -> str:
    def cell(tuner: str, budget: int) -> str:
        if samples := results.regrets(tuner, tasks, budget):
            return str(results.average(samples))
        if refusals := sum(results.refused(tuner, task, budget) for task in tasks):
            return f"refuses {refusals} of {len(tasks)} tasks"
        ran = sum(bool(results.scores(tuner, task, budget)) for task in tasks)
        return f"run on only {ran} tasks" if ran else "-"

    def repeats(tuner: str) -> str:
        counts = {len(results.scores(tuner, task, budget)) for task in tasks for budget in budgets} - {0}
        return " to ".join(map(str, sorted({min(counts, default=0), max(counts, default=0)})))

    rows = [[tuner, repeats(tuner), *(cell(tuner, budget) for budget in budgets)] for tuner in tuners]
    return paragraphs(
        f"The {results.average_name} over {len(tasks)} tasks, with its 95% bootstrap interval. "
        "Lower is better.",
        table(["Tuner", "Repeats", *_tests(budgets)], rows),
    )


def grouped(tasks: Sequence[str], open_tasks: Collection[str]) -> dict[str, list[str]]:
    """The open tasks and those set aside, and all where there are both, each under a title with its size."""
    parts = {
        "Open": [task for task in tasks if task in open_tasks],
        "Set aside": [task for task in tasks if task not in open_tasks],
    }
    parts = ({"All": list(tasks)} if all(parts.values()) else {}) | parts
    return {f"{title} ({len(part)})": part for title, part in parts.items() if part}


def ratios(results: Results, ours: str, other: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    """Over all tasks, the open ones and those set aside."""
    rows = [
        [title, *(_ratio(results, ours, other, group, budget) for budget in budgets)]
        for title, group in grouped(tasks, suite.OPEN).items()
    ]
    return paragraphs(
        f"The regret of {ours} divided by that of {other}.", table(["Tasks", *_tests(budgets)], rows)
    )


def reach(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    rows = []
    for peer in COMPARED:
        if not (ran := [task for task in tasks if results.scores(peer, task, BUDGETS[-1])]):
            continue
        goal = results.average(results.regrets(peer, ran, BUDGETS[-1])).value
        curve = {budget: results.average(results.regrets(ours, ran, budget)).value for budget in budgets}
        rows.append([peer, str(len(ran)), f"{goal:.2f}", _needed(curve, goal, results.scale)])
    return table(["Peer", "Tasks", f"Its regret at {BUDGETS[-1]:,}", f"Tests that {ours} needs"], rows)


def beside(results: Results, ours: str, peer: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    """Both tuners up to a large budget, and whether our regret ever rises with the budget."""
    most, rows = budgets[-1], []
    parts = [regret(results, [ours, peer], tasks, budgets), ratios(results, ours, peer, tasks, budgets)]
    if theirs := results.regrets(peer, tasks, most):
        curve = {budget: results.average(results.regrets(ours, tasks, budget)).value for budget in budgets}
        needed = _needed(curve, results.average(theirs).value, results.scale)
        parts.append(f"Tests that {ours} needs for the regret of {peer} at {most:,}: {needed}.")
    for task in tasks:
        samples = [
            *(results.regrets(ours, [task], one) for one in budgets),
            results.regrets(peer, [task], most),
        ]
        rows.append([f"`{task}`", *(f"{results.average(one).value:.2f}" if one else "-" for one in samples)])
    by_task = table(["Task", *_tests(budgets), f"{peer} at {most:,}"], rows)
    return paragraphs(*parts, by_task, rises(results, ours, tasks, budgets))


def rises(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    """A sentence that names the tasks on which a larger budget gave significantly worse winners."""
    found = []
    for task in tasks:
        for fewer, more in pairwise(budgets):
            samples = ([*results.scores(ours, task, budget).values()] for budget in (more, fewer))
            if (p := stats.mannwhitneyu(*samples, alternative="greater").pvalue) < _LEVEL:
                found.append(f"`{task}` from {fewer:,} to {more:,} tests (p = {p:.2g})")
    return (
        f"The regret of {ours} rises significantly on {', '.join(found) or 'no task'} "
        f"(one-sided Mann-Whitney tests at {_LEVEL:.0%}, uncorrected)."
    )


def _needed(curve: dict[int, float], goal: float, scale: str) -> str:
    needed = budget_to_reach(curve, goal, scale)
    never = "**never**" if max(curve) == BUDGETS[-1] else f"more than {max(curve):,}"
    return {min(curve): f"{needed:,} or fewer", math.inf: never}.get(needed, f"{needed:,.0f}")


def by_task(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    rows, tuners = [], (ours, *COMPARED)
    for task in tasks:
        for budget in budgets:
            samples = {tuner: results.regrets(tuner, [task], budget) for tuner in tuners}
            means = {tuner: geometric_mean(sample).value for tuner, sample in samples.items() if sample}
            cells = [
                bold(f"{means[tuner]:.2f}", means[tuner] == min(means.values())) if tuner in means else "-"
                for tuner in tuners
            ]
            ahead = ", ".join(tuner for tuner, mean in means.items() if mean < means[ours])
            versus = _ratio(results, ours, RELEASED, [task], budget)
            rows.append([f"`{task}`", f"{budget:,}", *cells, versus, ahead])
    return paragraphs(
        f"The lowest regret of a row is bold. {ours} loses to a peer in {sum(bool(row[-1]) for row in rows)} "
        f"of {len(rows)} rows.",
        table(["Task", "Tests", *tuners, f"Ratio to {RELEASED}", "Loses to"], rows),
    )


def against(results: Results, ours: str, peers: Sequence[str], cases: Iterable[tuple[str, int]]) -> str:
    """For each task and budget, a test of whether our scores are worse than each peer's."""
    pairs = {
        (f"`{task}`", f"{budget:,}", peer): (
            [*results.scores(ours, task, budget).values()],
            [*theirs.values()],
        )
        for task, budget in cases
        for peer in peers
        if (theirs := results.scores(peer, task, budget))
    }
    raw = [float(stats.mannwhitneyu(*pair, alternative="greater").pvalue) for pair in pairs.values()]
    corrected = holm(raw)
    rows = [
        [
            *case,
            *(f"{statistics.median(scores):.5g}" for scores in pair),
            *(bold(f"{p:.2g}", p < _LEVEL) for p in p_values),
        ]
        for (case, pair), *p_values in zip(pairs.items(), raw, corrected, strict=True)
    ]
    return paragraphs(
        f"Of {len(rows)} comparisons, {ours} is significantly worse in {sum(p < _LEVEL for p in corrected)} "
        f"with Holm's correction and in {sum(p < _LEVEL for p in raw)} without "
        f"(one-sided Mann-Whitney tests at {_LEVEL:.0%}).",
        table(["Task", "Tests", "Peer", "Our median score", "The peer's", "p", "Holm's p"], rows),
    )


def versions(stored: Sequence[Tuning], peers: Iterable[str] = PEERS) -> str:
    found = {name: sorted({old.version for old in stored if old.tuner == name}) for name in peers}
    return table(["Peer", "Versions"], [[name, "; ".join(listed) or "-"] for name, listed in found.items()])


def _ratio(results: Results, ours: str, other: str, tasks: Sequence[str], budget: int) -> str:
    own, theirs = (results.regrets(tuner, tasks, budget) for tuner in (ours, other))
    return str(ratio(own, theirs)) if own and theirs else "-"


def _tests(budgets: Sequence[int]) -> list[str]:
    return [f"{budget:,} tests" for budget in budgets]


def bold(text: str, is_bold: bool) -> str:
    return f"**{text}**" if is_bold else text


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(texts)
