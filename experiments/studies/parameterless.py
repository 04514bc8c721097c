"""`python -m experiments parameterless`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from matplotlib.figure import Figure
from typer import Option

from baseline_ea import solve
from experiments.studies import _bands
from experiments.studies._lima_lobo import LIMIT, PROBLEMS, RUNS, TABLE, methods
from experiments.studies._solves import Solves, repeat, show
from tuning.report.plots.style import COLOURS, new_figure, save

Cells = dict[tuple[str, str], Solves]

_NOTE = f"""\
For ILS+ECGA, "14+6" means that ILS solved 14 runs and ECGA 6.
The reference is a separate C++ implementation of the same reading of the paper, not the paper's own figures.
"Agrees" means that the named statistics lie in the range that {RUNS} runs of the reference give 99.9% of the
time. Where a few runs take very long, the mean varies too much to check, and can be far from the paper's."""


def measure(problem: str, method: str, seeds: Sequence[int]) -> Solves:
    """One cell of the table."""
    instance, chosen = PROBLEMS[problem](), methods(problem)[method]
    solve(instance, chosen, evaluations=1000, seed=0, target=1e9 if instance.maximize else -1)  # Compile.
    return repeat(
        f"{problem}, {method}",
        lambda seed: solve(instance, chosen, evaluations=LIMIT, seed=seed, progress=False),
        seeds,
    )


def _row(problem: str, method: str, runs: Solves) -> list[str]:
    def summary(mean: float, deviation: float, successes: int, by_ils: float) -> list[str]:
        count = f"{by_ils}+{successes - by_ils}" if method == "ILS+ECGA" else str(successes)
        return [f"{mean:,.0f} ± {deviation:,.0f}" if successes else "none", count]

    paper, costs = TABLE[problem, method], runs.evaluations[runs.solved]
    deviation = costs.std(ddof=1) if len(costs) > 1 else 0
    verdict = "-"
    if len(runs.solved) == RUNS:
        verdict = (
            "; ".join(_bands.misses(problem, method, runs)) or f"agrees in {_bands.checked(problem, method)}"
        )
    return [
        problem,
        method,
        *summary(paper.mean, paper.deviation, paper.successes, paper.won_by_ils),
        *summary(_bands.mean(runs), deviation, len(costs), _bands.won_by_ils(runs)),
        verdict,
        f"{runs.cpu.sum():.2f}",
    ]


def success_figure(cells: Cells) -> Figure:
    """The share of runs that have met the target, against evaluations."""
    figure = new_figure(height=4.2)
    *panels, spare = figure.subplots(2, 3, sharex=True, sharey=True).flat
    for axes, problem in zip(panels, PROBLEMS, strict=True):
        for method, colour, dashes in zip(
            methods(problem), COLOURS, (":", "-.", "--", (0, (1, 3)), "-"), strict=False
        ):
            runs = cells[problem, method]
            hits = np.sort(runs.to_hit[runs.solved])
            shares = np.arange(len(hits) + 1) / len(runs.solved)
            axes.step(
                [1, *hits, LIMIT], [*shares, shares[-1]], where="post", color=colour, ls=dashes, label=method
            )
        axes.set(title=problem, xscale="log", xlim=(100, LIMIT))
        axes.tick_params(labelbottom=True)
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False, handlelength=3)
    figure.supxlabel("Evaluations")
    figure.supylabel("Share of runs that met the target")
    return figure


def main(
    runs: Annotated[
        int, Option(min=1, help="Runs per cell. The check against the reference needs 20.")
    ] = RUNS,
    seed: Annotated[int, Option(min=0, help="The first run's seed.")] = 1,
    output: Path = Path("results/parameterless"),
) -> None:
    """Rerun Lima and Lobo's Table 1: five methods on five problems, beside the paper's figures."""
    output.mkdir(parents=True, exist_ok=True)
    cells = {cell: measure(*cell, range(seed, seed + runs)) for cell in TABLE}
    show(
        "Evaluations to the target in successful runs: mean ± standard deviation",
        [
            "Problem",
            "Method",
            "Paper",
            f"Solved of {RUNS}",
            "Evotune",
            f"Solved of {runs}",
            "Against the reference",
            "CPU s",
        ],
        (_row(*cell, solves) for cell, solves in cells.items()),
        output / "table.csv",
    )
    print(_NOTE)
    save(success_figure(cells), output / "success")
    print(f"{sum(solves.cpu.sum() for solves in cells.values()):.1f} s of CPU. Files are in {output}.")
