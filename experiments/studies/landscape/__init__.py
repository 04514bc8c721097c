"""`python -m experiments landscape`"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import tuning
from experiments import tasks
from experiments.paper_vectors import BEST_FOUND
from tuning import Scan, ablation, scan, survey
from tuning._base.display import Table, as_text
from tuning._base.progress import progress_bar
from tuning.landscape import Region
from tuning.landscape.region import RANGE_TITLES, worded

# The valley around Table VIII's vectors, with its walls.
_GRID = {"mutation_probability": np.linspace(0.01, 0.23, 12), "mutation_size": np.linspace(0.12, 1, 12)}


def main(
    tuner: Annotated[str, Option(help="A tuner's class name.")] = "SPO",
    budget: Annotated[int, Option(help="EA runs in the tuning, and as many again in the survey.")] = 1_000,
    tolerance: Annotated[float, Option(help="Of the good region, in units of fitness.")] = 0.05,
    vectors: Annotated[int, Option(min=1, help="Drawn from the good region to be really run.")] = 40,
    runs: Annotated[int, Option(min=1, help="For each of them. Scans and ablations get a tenth.")] = 100,
    seed: int = 1,
    workers: int = 1,
    output: Annotated[Path, Option(help="For studies, the report and figures.")] = Path("results/landscape"),
    docs: Annotated[Path | None, Option(help="Also write the manual's figures to this folder.")] = None,
) -> None:
    """Study the utility landscape of Smit and Eiben's EA, and check the model against real runs."""
    from experiments.studies.landscape import figures

    task, folder = tasks.rastrigin(), output / f"{tuner}-{budget}-{runs}-{seed}"
    if not isinstance(kind := getattr(tuning, tuner, None), type):
        raise tuning.TuningError(f"There is no tuner {tuner!r}. Give a class name, such as SPO.")

    def stored(name: str, stream: int) -> dict[str, Any]:
        return {"path": folder / name, "seed": 10 * seed + stream, "workers": workers}

    target, space, tests = task.target, task.space, max(2, runs // 10)
    result = tuning.tune(
        target, space, defaults=task.defaults, budget=budget, tuner=kind(), **stored("tuning", 0)
    )
    landscape = result.landscape()
    region = landscape.good_region(tolerance)
    print(result, landscape, region, _beside_the_paper(region), sep="\n\n", end="\n\n")
    print(_really_run(task, region, vectors, runs, seed, workers), end="\n\n")

    measured = scan(
        target, space, *_GRID, through=result.best, points=_GRID, tests=tests, **stored("scan", 1)
    )
    predicted = np.array(
        [
            [
                landscape.predict(result.best | dict(zip(_GRID, (x, y), strict=True))).mean
                for y in measured.values[1]
            ]
            for x in measured.values[0]
        ]
    )
    print(_agreement(measured, predicted), end="\n\n")
    path = ablation(target, space, task.defaults, result.best, tests=tests, **stored("ablation", 2))
    print(path, end="\n\n")
    print("A survey:", survey(target, space, budget=budget, **stored("survey", 3)).landscape(), end="\n\n")

    figures.write(result, region, measured, predicted, path, output, docs)
    print(f"The report is {result.report(output / 'report.html')}; the figures lie beside it.")


def _beside_the_paper(region: Region) -> str:
    rows = [["Parameter", "Table VIII", *RANGE_TITLES]]
    for name, extent in region.extent.items():
        found = [row.params[name] for row in BEST_FOUND]
        rows.append([name, worded((min(found), max(found))), worded(region.ranges[name]), worded(extent)])
    inside = sum(row.params in region for row in BEST_FOUND)
    words = f"{inside} of Table VIII's {len(BEST_FOUND)} vectors lie in the region."
    return as_text([Table.of(*rows), words])


def _really_run(task: tasks.Task, region: Region, vectors: int, runs: int, seed: int, workers: int) -> str:
    """Measure the best vector and a sample of the region on fresh seeds, each vector on its own."""
    means = []
    with progress_bar(vectors + 1, "vectors") as advance:
        for place, params in enumerate([region.best, *region.sample(vectors, seed)]):
            options: Any = {
                "tests": runs if place else 4 * runs,
                "seed": 1_000 * seed + place,
                "workers": workers,
            }
            means.append(tuning.estimate(task.target, params, progress=False, **options).mean)
            advance()
    best, *others = means
    good = sum(mean <= best + region.tolerance for mean in others)
    return (
        f"A check with new runs: {good} of {vectors} vectors drawn from the good region "
        f"({good / vectors:.0%}) have a mean within {region.tolerance:g} of the best vector's {best:.4f}. "
        f"The median of their means is {np.median(others):.4f}."
    )


def _agreement(measured: Scan, predicted: np.ndarray) -> str:
    from scipy.stats import spearmanr

    correlation = spearmanr(predicted.ravel(), measured.utility.ravel()).statistic
    factors = np.maximum(predicted / measured.utility, measured.utility / predicted)
    return (
        f"Over the scan's {factors.size} vectors, predictions and measured means have a rank correlation of "
        f"{correlation:.2f}. "
        f"They differ by a median factor of {np.median(factors):.2f}, and by at most {factors.max():.1f}."
    )
