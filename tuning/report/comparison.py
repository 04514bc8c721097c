"""The report of a comparison of tuners."""

from os import PathLike
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from tuning._base.text import Block, show
from tuning.report import settings
from tuning.report.page import Section, Tile, picture, write

if TYPE_CHECKING:
    from tuning.comparison import Comparison


def write_comparison_report(comparison: "Comparison", path: str | PathLike[str]) -> Path:
    def tables(*names: str) -> list[Block]:
        filled = (comparison.tables[name] for name in names if comparison.tables[name].rows)
        return [block for table in filled for block in (table.caption, table.cells())]

    setup, sections = comparison.setup, []
    if comparison.best_found:
        figures = [
            picture(comparison.plot_utilities(), "Each repeat's winner, on fresh tests."),
            picture(comparison.plot_beliefs(), "What the searches believed, and what fresh tests gave."),
        ]
        if comparison.tables["anytime"].rows:
            figures.append(picture(comparison.plot_anytime(), "The best vector so far, on fresh tests."))
        values = [picture(comparison.plot_parameters(), "The winners' values.")]
        sections += [
            Section("Utilities", pictures=figures),
            Section("Differences", tables("pairs", "beliefs") or ["There is nothing to compare."]),
            Section("Winners", tables("best", "effectiveness"), values),
        ]
    errors = [(f"{show(t.variant)}, repeat {t.number}", t.error or "") for t in comparison.failures]
    rows = [
        ["Setting", "Value"],
        ["Variants", ", ".join(map(show, comparison.variants))],
        ["Budget", str(comparison.budget)],
        ["Scoring tests", str(comparison.scoring)],
        *settings.of_task(setup),
    ]
    sections += [
        Section("Failures", [f"{len(errors) or 'None'} of the repeats failed."], details=errors[:50]),
        Section("Repeats", tables("costs", "repeats")),
        Section("To repeat it", [rows, settings.of_space(setup, {"Defaults": setup.defaults})]),
    ]
    summary = comparison.tables["summary"]
    return write(
        "comparison.html",
        path,
        title="Comparison of tuners",
        headline=summary.caption,
        tiles=_tiles(comparison),
        summary=[summary.cells(), *comparison.verdicts],
        sections=sections,
    )


def _tiles(comparison: "Comparison") -> list[Tile]:
    medians = {name: median(values) for name, values in comparison.utilities.items() if values}
    if not medians:
        return [Tile("The best median", "None", "Every repeat failed.")]
    leader = min(medians, key=lambda name: median(comparison.losses[name]))
    beaten = sum(pair.first == leader and pair.differs for pair in comparison.pairs)
    note = (
        f"It beats {beaten} of {len(medians) - 1} by more than chance." if beaten else "That may be chance."
    )
    tiles = [
        Tile("The best median", show(leader), note if len(medians) > 1 else "No other variant has a winner."),
        Tile(
            "Its winners' median", show(medians[leader]), f"Of {len(comparison.utilities[leader])} repeats."
        ),
    ]
    if comparison.baseline is not None and comparison.baseline.utility is not None:
        tiles.append(Tile("The defaults", show(comparison.baseline.utility), "On the same fresh tests."))
    return tiles
