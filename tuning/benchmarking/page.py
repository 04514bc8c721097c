"""The report of a benchmark."""

import dataclasses
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from tuning._base.display import Block, Table
from tuning._base.text import figure, named, percent, show
from tuning.benchmarking import tables
from tuning.benchmarking.plots import MOST_PANELS
from tuning.benchmarking.scores import Scores
from tuning.report.page import Picture, Section, Tile, picture, space_table, task_rows, write
from tuning.report.plots import style
from tuning.results.summary import quantity

_MOST_INSTANCES = 1_000  # rows on the page
_CAPTIONS = {
    "utilities": (
        "Each dot is the winner of one tuning. The intervals allow for the luck of tuning and of the runs."
    ),
    "ranks": "Mean ranks over the instances; 1 is best.",
    "ecdf": (
        "The share of targets that the runs have reached. Each instance has 51, from the median first "
        "value to the best of any run."
    ),
    "convergence": (
        f"The median of all runs of all tunings, on up to {MOST_PANELS} instances. Bands hold the middle "
        "half."
    ),
}


@style.default_settings()
def write_report(scores: Scores, draw: Callable[[], dict[str, Figure]], path: str | PathLike[str]) -> Path:
    by_name, figures = tables.of(scores), draw()
    if len(rows := by_name["instances"].rows) > _MOST_INSTANCES:
        note = f"These are the first {_MOST_INSTANCES:,} of {len(rows):,}. save() writes them all."
        by_name["instances"] = dataclasses.replace(
            by_name["instances"], rows=rows[:_MOST_INSTANCES], note=note
        )

    def blocks(*names: str) -> list[Block]:
        return [by_name[name] for name in names if by_name[name].rows]

    def pictures(*names: str) -> list[Picture]:
        return [picture(figures[name], _CAPTIONS[name]) for name in names if name in figures]

    spaces = [
        dataclasses.replace(
            space_table(entry.search, {"Defaults": entry.search.defaults}), caption=show(name)
        )
        for name, entry in scores.entries.items()
        if entry.search
    ]
    settings = [
        row for row in task_rows(scores.settings) if not row[0].startswith(("Target's", "Failed", "Capping"))
    ]
    sections = [
        Section("Differences", blocks("pairs"), pictures("utilities", "ranks")),
        Section("Convergence", pictures=pictures("ecdf", "convergence")),
        Section("Instances", blocks("instances")),
        Section("Tuning", blocks("gains", "winners")),
        Section("Methods", [tables.methods(scores), Table.of(["Setting", "Value"], *settings), *spaces]),
    ]
    return write(
        "comparison.html",
        path,
        title="Benchmark of algorithms",
        headline=by_name["summary"].caption,
        tiles=_tiles(scores),
        summary=[dataclasses.replace(by_name["summary"], caption=""), *tables.verdicts(scores)],
        sections=[section for section in sections if section.blocks or section.pictures],
    )


def _tiles(scores: Scores) -> list[Tile]:
    first, ranks = scores.ranking[0], scores.mean_ranks
    tied = [name for name in ranks if ranks[name] == ranks[first]]
    beaten = [pair.second for pair in scores.pairs if pair.first == first and pair.differs]
    note = "Its lead may be chance." if scores.pairs else "There is no other."
    if beaten:
        rivals = "every other algorithm" if len(beaten) == len(ranks) - 1 else named(beaten, 4)
        note = f"It is significantly better than {rivals}."
    utility, low, high = scores.utilities[first]
    ends = f"95% interval: {figure(low)} to {figure(high)}." if low < high < float("inf") else ""
    tiles = [
        Tile("The best mean rank", named(tied, 3), "They are tied." if len(tied) > 1 else note),
        Tile(f"The {quantity(scores.settings)} of {show(first)}", figure(utility), ends),
    ]
    if first in scores.gains:
        baseline, (gain, low, high), relative = scores.gains[first]
        amount = percent(abs(relative.value)) if relative else figure(abs(gain))
        verdict = f"{amount} better" if low > 0 else f"{amount} worse" if high < 0 else "No clear gain"
        tiles.append(Tile("Tuned, against its defaults", verdict, f"The defaults have {figure(baseline)}."))
    return tiles
