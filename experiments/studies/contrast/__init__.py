"""`python -m experiments contrast`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from experiments.studies._lima_lobo import PROBLEMS
from experiments.studies.contrast import report
from experiments.studies.contrast.measuring import binary_contrast, real_contrast
from experiments.variants import TunerName, variant
from tuning.report.plots.style import save


def main(
    tuner: Annotated[TunerName | None, Option(help="Another tuner than the default.")] = None,
    budget: Annotated[int, Option(min=1, help="Tests in each tuning.")] = 250,
    tunings: Annotated[int, Option(min=1, help="Tunings of each problem; the median one is reported.")] = 3,
    runs: Annotated[int, Option(min=2, help="Fresh runs of each algorithm.")] = 50,
    seed: Annotated[int, Option(min=0, help="The benchmarks' seed.")] = 1,
    workers: Annotated[int, Option(min=1, help="Processes.")] = 1,
    output: Path = Path("results/contrast"),
) -> None:
    """Does tuning pay? Set a standard EA, the same EA tuned, and the parameter-less methods side by side."""
    output.mkdir(parents=True, exist_ok=True)
    effort = {"budget": budget, "tunings": tunings, "runs": runs, "seed": seed, "workers": workers}
    method = {"tuner": variant(tuner, False, False)[0] if tuner else None}
    binary = [binary_contrast(problem, effort | method, output) for problem in PROBLEMS]
    real, at_equal_evaluations = real_contrast(effort | method, output)
    contrasts = [*binary, real]
    report.costs(contrasts, output / "costs.csv")
    report.break_evens(contrasts, output / "break_even.csv")
    report.winners(contrasts, output / "winners.csv")
    at_equal_evaluations.to_csv(output / "equal_evaluations.csv")
    print(at_equal_evaluations.tables["summary"])
    save(report.figure(contrasts), output / "total_cost")
    print(f"Files are in {output}.")
