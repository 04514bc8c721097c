"""`python -m experiments compare`"""

import math
import tempfile
from pathlib import Path
from typing import Annotated, Any

from loky import cpu_count
from typer import Option

from experiments.studies.compare import claims, paper, timing
from experiments.studies.compare.design import FULL, QUICK, Problem, chosen, task_of
from tuning import Comparison, TuningError, compare
from tuning.report.plots import style


def main(
    quick: Annotated[bool, Option(help="A trial: 3 repeats of 120 short runs.")] = False,
    variant: Annotated[
        list[str] | None, Option(help="Such as spo or cmaes-rs. Give it once for each; the default is all.")
    ] = None,
    repeats: Annotated[int | None, Option(help="Searches by each variant; the default is 10.")] = None,
    problem: Problem = Problem.RASTRIGIN,
    speed: Annotated[
        float | None, Option(help="Tune for the evaluations needed to reach this fitness.")
    ] = None,
    seed: int = 1,
    workers: Annotated[int | None, Option(help="The default is one for each core.")] = None,
    output: Annotated[Path | None, Option(help="The default is a folder in results/compare.")] = None,
    timed: Annotated[bool, Option(help="Start afresh, then time the same EA runs bare.")] = False,
) -> None:
    """Rerun Smit and Eiben's comparison of tuners. Started again, it goes on where it stopped."""
    if speed is not None and not (math.isfinite(speed) and speed > 0):
        raise TuningError(f"--speed must be a fitness above the optimum, which is 0, not {speed}.")
    size = QUICK if quick else FULL
    task, variants = task_of(problem, speed, size), chosen(variant)
    name = problem.value + ("" if speed is None else f"-speed-{speed:g}") + ("-quick" if quick else "")
    output = output or Path("results", "compare", name + ("" if seed == 1 else f"-seed-{seed}"))
    repeats = size.repeats if repeats is None else repeats
    workers = cpu_count() if workers is None else workers
    settings: dict[str, Any] = {"budget": size.budget, "scoring": size.scoring, "defaults": task.defaults}

    def study(path: Path) -> Comparison:
        comparison = compare(
            task.target,
            task.space,
            variants,
            repeats=repeats,
            seed=seed,
            workers=workers,
            path=path,
            **settings,
        )
        _write(comparison, output / f"{repeats}-repeats", as_paper=name == Problem.RASTRIGIN)
        return comparison

    watch = timing.Stopwatch()
    if timed:
        with tempfile.TemporaryDirectory() as scratch:
            print(timing.beside_bare_runs(task, study(Path(scratch)), watch, workers))
    else:
        study(output / "studies")
        print("This call took {:.0f} s, and {:.0f} s of CPU.".format(*watch.read()))


def _write(comparison: Comparison, folder: Path, as_paper: bool) -> None:
    comparison.save(folder)
    tables = {
        "table-vii": paper.table_vii(comparison, as_paper),
        "table-viii": paper.table_viii(comparison, as_paper),
    }
    if as_paper:
        tables["claims"] = claims.table(comparison)
    for name, table in tables.items():
        table.save(folder / name)
    style.save(paper.figure_2(comparison, as_paper), folder / "figure-2")
    print(*tables.values(), *comparison.verdicts, f"The tables and figures are in {folder}.", sep="\n\n")
