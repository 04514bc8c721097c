"""Our Table VII, Table VIII and Figure 2, beside the paper's. It negates Rastrigin; here lower is better."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments.paper_vectors import BEST_FOUND, HAND_SET_UTILITY
from tuning.comparison import Comparison, Table
from tuning.comparison.scoring import Box
from tuning.report.plots.style import COLOURS

# Table VII's best, median and worst. Its quantile columns are left out: they contradict each other.
TABLE_VII = {
    "CMA-ES": (0.0508, 0.0589, 0.1761),
    "CMA-ES (R)": (0.0545, 0.0667, 0.0847),
    "CMA-ES (S)": (0.0508, 0.0713, 0.2317),
    "CMA-ES (R, S)": (0.0388, 0.0751, 0.1381),
    "SPO": (0.0457, 0.0623, 0.0776),
    "REVAC": (0.1031, 0.3502, 83.6759),
    "REVAC (R)": (0.0678, 0.9423, 67.7445),
    "REVAC (S)": (0.0822, 0.2762, 357.4347),
    "REVAC (R, S)": (0.0573, 0.1642, 102.5977),
}
FIGURE_2 = ("CMA-ES (R, S)", "REVAC (R, S)", "SPO")
COLUMNS = {
    "population_size": "POPSIZE",
    "mutation_probability": "MUTPROB",
    "mutation_size": "MUTSIZE",
    "crossover_probability": "CROSSPROB",
    "tournament_proportion": "TOURPROP",
    "generation_gap": "GENGAP",
}


def table_vii(comparison: Comparison, beside: bool) -> Table:
    header = ["Variant", "Best", "Lower quartile", "Median", "Upper quartile", "Worst"]
    rows: list[list[Any]] = [
        [
            name,
            *(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist() if values else [None] * 5),
            *TABLE_VII.get(name, [None] * 3),
        ]
        for name, values in comparison.utilities.items()
    ]
    if comparison.baseline is not None:
        rows.append(
            ["Hand-set", None, None, comparison.baseline.utility, *[None] * 3, HAND_SET_UTILITY, None]
        )
    header += ["Paper: best", "Paper: median", "Paper: worst"] if beside else []
    caption = f"Table VII. {comparison.tables['summary'].caption}"
    return Table(caption, header, [row[: len(header)] for row in rows])


def table_viii(comparison: Comparison, beside: bool) -> Table:
    header = ["Rank", "Variant", "Utility", "Scored again", *COLUMNS.values()]
    rows: list[list[Any]] = [
        [rank, trial.variant, trial.utility, trial.rescored, *map(trial.best.get, COLUMNS), *theirs[:2]]
        for rank, (trial, theirs) in enumerate(zip(comparison.best_found, BEST_FOUND, strict=False), start=1)
    ]
    boxes = {"Share of range": comparison.box} | ({"Paper: share": _box(comparison)} if beside else {})
    for title, box in boxes.items():
        rows.append([None, title, None, None, *(f"{box.share(name):.1%}" for name in COLUMNS), None, None])
    header += ["Paper: variant", "Paper: utility"] if beside else []
    caption = f"Table VIII. {comparison.tables['best'].caption}"
    return Table(caption, header, [row[: len(header)] for row in rows])


def figure_2(comparison: Comparison, beside: bool) -> Figure:
    present = set(FIGURE_2) <= set(comparison.variants)
    figure = comparison.plot_parameters(FIGURE_2 if present else None)
    if beside:
        for axes, name in zip(figure.axes, comparison.settings.space, strict=True):
            places = _box(comparison).places(name)
            axes.axvspan(min(places), max(places), fill=False, edgecolor=COLOURS[1], ls="--", lw=1)
        figure.supxlabel(f"{figure.get_supxlabel()} Dashed: the paper's range.", size=8)
    return figure


def _box(comparison: Comparison) -> Box:
    return Box(comparison.settings.space, [found.params for found in BEST_FOUND])
