"""The report of a comparison of tuners."""

import dataclasses
from os import PathLike
from pathlib import Path
from statistics import median

from tuning._base.display import Block, Table
from tuning._base.text import counted, digits_apart, figure, named, show
from tuning.comparison import plots, tables
from tuning.comparison.scoring import ComparisonData
from tuning.report.page import Section, Tile, picture, space_table, task_rows, write
from tuning.report.plots import style


@style.default_settings()
def write_report(comparison: ComparisonData, path: str | PathLike[str]) -> Path:
    settings, by_name, sections = comparison.settings, tables.of(comparison), []

    def blocks(*names: str) -> list[Block]:
        return [by_name[name] for name in names if by_name[name].rows]

    if comparison.best_found:
        figures = [
            picture(
                plots.utilities(comparison), "Each dot is the winner of one repeat, scored in new tests."
            ),
            picture(
                plots.beliefs(comparison),
                "A search tends to overrate its winner, which it picked for its good results. New tests show "
                "by how much.",
            ),
        ]
        if by_name["anytime"].rows:
            figures.append(
                picture(
                    plots.anytime(comparison, comparison.variants),
                    "The best vector so far, scored in new tests. Bands hold the middle half of the repeats.",
                )
            )
        values = [
            picture(
                plots.parameters(comparison, comparison.variants),
                "The parameter values that each variant's winners have.",
            )
        ]
        sections += [
            Section("Utilities", pictures=figures),
            Section("Differences", blocks("pairs", "beliefs") or ["There is nothing to compare."]),
            Section("Winners", blocks("best", "effectiveness"), values),
        ]
    errors = [(f"{show(t.variant)}, repeat {t.number}", t.error or "") for t in comparison.failures]
    rows = [
        ["Setting", "Value"],
        ["Variants", named(comparison.variants)],
        ["Budget", f"{tables.budget(comparison)} for each search"],
        ["Scoring tests", str(comparison.scoring)],
        *task_rows(settings),
    ]
    sections += [
        Section("Failures", [f"{len(errors) or 'None'} of the repeats failed."], details=errors[:50]),
        Section("Repeats", blocks("costs", "repeats")),
        Section("To repeat it", [Table.of(*rows), space_table(settings, {"Defaults": settings.defaults})]),
    ]
    summary = by_name["summary"]
    return write(
        "comparison.html",
        path,
        title="Comparison of tuners",
        headline=summary.caption,
        tiles=_tiles(comparison),
        summary=[dataclasses.replace(summary, caption=""), *tables.verdicts(comparison)],
        sections=sections,
    )


def _tiles(comparison: ComparisonData) -> list[Tile]:
    medians = {name: median(values) for name, values in comparison.utilities.items() if values}
    if not medians:
        return [Tile("The best variant", "None", "Every repeat failed.")]
    losses = {name: median(comparison.losses[name]) for name in medians}
    leader, *tied = (name for name in medians if losses[name] == min(losses.values()))
    beaten = sum(pair.first == leader and pair.differs for pair in comparison.pairs)
    rivals = "every other variant" if beaten == len(medians) - 1 else f"{beaten} of the other variants"
    note = f"It is significantly better than {rivals}." if beaten else "Its lead may be chance."
    if tied:
        note = "They have the same median."
    baseline = None if comparison.baseline is None else comparison.baseline.utility
    digits = digits_apart([*medians.values(), *filter(None, [baseline])])
    tiles = [
        Tile(
            "The best variant, by its median",
            f"A tie: {named([leader, *tied], 4)}" if tied else show(leader),
            note if len(medians) > 1 else "No other variant has a winner.",
        ),
        Tile(
            f"{'Their' if tied else 'Its'} winners' median utility",
            figure(medians[leader], digits=digits),
            f"Of {counted(len(comparison.utilities[leader]), 'repeat')}.",
        ),
    ]
    if baseline is not None:
        note = "Scored on the same seeds as the winners."
        tiles.append(Tile("The defaults", figure(baseline, digits=digits), note))
    return tiles
