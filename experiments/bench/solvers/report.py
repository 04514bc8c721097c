"""The report's sections, as titles and their Markdown. `ours` is the label of the tuner under test."""

import statistics
from collections.abc import Iterator, Sequence

from experiments.bench.solvers.peers import BUDGET, COMPARED
from experiments.bench.solvers.regret import Results
from experiments.bench.tuners import tables
from experiments.bench.tuners.peers import AT_LARGE_BUDGETS
from experiments.bench.tuners.records import LARGE_BUDGET
from experiments.bench.tuners.regret import difference
from experiments.bench.tuners.tables import bold, grouped, paragraphs, table
from experiments.suite import solvers

_FEW_REPEATS = 5  # A bootstrap of fewer is much too narrow, and of one has no width.
_METHOD = (
    "Regret is 1 at a solver's defaults and 0 a little below the best score of any peer, on a log scale "
    "where the cost is PAR10. Winners are scored on unseen instances. Evotune's budget includes its default "
    "validation tests; the peers spend all of theirs on tuning."
)


def columns(budgets: Sequence[int]) -> list[int]:
    """Our budgets, and the peers'."""
    return sorted({*budgets, BUDGET})


def tuners(ours: str, budgets: Sequence[int]) -> list[str]:
    """Without budgets of ours, the report shows the peers alone."""
    return [ours, *COMPARED] if budgets else list(COMPARED)


def sections(
    results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]
) -> Iterator[tuple[str, str]]:
    yield (
        "Regret",
        paragraphs(_METHOD, tables.regret(results, tuners(ours, budgets), tasks, columns(budgets))),
    )
    for budget in sorted({BUDGET, LARGE_BUDGET} & {*budgets}):
        yield f"Against each peer at {budget:,} tests", _differences(results, ours, tasks, budget)
    if budgets:
        yield "Tests to reach each peer", _reach(results, ours, tasks, budgets)
    yield "Regret on each task", _by_task(results, ours, tasks, budgets)
    if budgets:
        yield "Against the defaults", _against_defaults(results, ours, tasks, budgets)


def _differences(results: Results, ours: str, tasks: Sequence[str], budget: int) -> str:
    rows = []
    for title, group in grouped(tasks, solvers.OPEN).items():
        for peer in COMPARED:
            if theirs := results.regrets(peer, group, budget):
                found = difference(results.regrets(ours, group, budget), theirs)
                verdict = "ahead" if found.high < 0 else "**behind**" if found.low > 0 else "not significant"
                if (
                    min(len(sample) for sample in theirs + results.regrets(ours, group, budget))
                    < _FEW_REPEATS
                ):
                    verdict += ", but too few repeats for the interval to hold"
                rows.append([title, peer, str(found), verdict])
    return paragraphs(
        f"The regret of {ours} less the peer's, with its 95% bootstrap interval over repeats of these tasks.",
        table(["Tasks", "Peer", "Difference", f"{ours} is"], rows),
    )


def _reach(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    samples = {peer: results.regrets(peer, tasks, BUDGET) for peer in COMPARED}
    means = {peer: results.average(sample).value for peer, sample in samples.items() if sample}
    best = min(means, key=means.__getitem__, default="unknown, since none has run on every task")
    return paragraphs(f"The best peer is {best}.", tables.reach(results, ours, tasks, budgets))


def _by_task(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    entries = [(ours, budget) for budget in budgets] + [(peer, BUDGET) for peer in COMPARED]
    entries += [(AT_LARGE_BUDGETS, LARGE_BUDGET)] if LARGE_BUDGET in budgets else []
    rows = []
    for task in tasks:
        samples = [results.regrets(tuner, [task], budget) for tuner, budget in entries]
        rows.append([f"`{task}`", *(str(results.average(sample)) if sample else "-" for sample in samples)])
    heading = ["Task", *(f"{tuner} at {budget:,}" for tuner, budget in entries)]
    return paragraphs(table(heading, rows), tables.rises(results, ours, tasks, budgets))


def _against_defaults(results: Results, ours: str, tasks: Sequence[str], budgets: Sequence[int]) -> str:
    rows, worse = [], []
    for task in tasks:
        defaults = results.floors[task]["defaults"]
        means = {budget: statistics.fmean(results.scores(ours, task, budget).values()) for budget in budgets}
        worse += [f"`{task}` at {budget:,} tests" for budget, mean in means.items() if mean > defaults]
        cells = [bold(f"{mean:,.5g}", mean > defaults) for mean in means.values()]
        rows.append([f"`{task}`", f"{defaults:,.5g}", *cells])
    return paragraphs(
        f"The mean score of the winners of {ours}, in each task's units. "
        f"It is worse than the defaults' on {', '.join(worse) or 'no task'}.",
        table(["Task", "Defaults", *(f"{budget:,} tests" for budget in budgets)], rows),
    )
