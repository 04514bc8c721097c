"""Evotune beside real irace: whether they read files and call runners alike, and what each finds."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table

from experiments.bench.irace import agreement, calls, duel
from tuning import TuningError


def main(
    files: Annotated[
        Path | None, typer.Option(help="Compare the reading of every parameter file under this folder.")
    ] = None,
    samples: Annotated[
        int, typer.Option(min=1, help="Configurations that each side draws for a file.")
    ] = 1000,
    scenario: Annotated[Path | None, typer.Option(help="Tune this scenario with both.")] = None,
    arguments: Annotated[
        Path | None, typer.Option(help="Compare the runner's arguments for every scenario in this folder.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Studies for each side, with seeds 1 and up.")] = 5,
    alone: Annotated[bool, typer.Option("--alone", help="Tune with Evotune only, which needs no R.")] = False,
    rscript: Annotated[str, typer.Option(help="The Rscript of an R that has irace.")] = "Rscript",
) -> None:
    """Check Evotune against real irace. It needs R with irace, such as conda-forge's r-irace."""
    if files is None and scenario is None and arguments is None:
        raise TuningError("Give --files, --scenario or --arguments.")
    if shutil.which(rscript) is None and (files is not None or not alone):
        raise TuningError(f"There is no {rscript}. Install R and irace, or name its place with --rscript.")
    if scenario is not None:
        Console().print(duel.table(scenario.absolute(), repeats, None if alone else rscript))
    if arguments is not None and not calls.agree(arguments, None if alone else rscript):
        raise typer.Exit(1)
    if files is not None and not _agree(files, samples, rscript):
        raise typer.Exit(1)


def _agree(folder: Path, samples: int, rscript: str) -> bool:
    table = Table(
        "File", "Rows", "Forbidden", "Differences", caption="Differences: active, forbidden, command"
    )
    table.columns[0].overflow = "fold"
    if not (files := sorted(file for file in folder.rglob("parameters*") if file.is_file())):
        raise TuningError(f"There is no file named parameters* under {folder}.")
    faults = 0
    for file in track(files, "Comparing", transient=True):
        forbidden = file.with_name("forbidden.txt")
        counts = agreement.compare(file, samples, rscript, forbidden if forbidden.exists() else None)
        cells = (
            [*map(str, counts[:2]), ", ".join(map(str, counts[2:]))] if counts else ["", "", "both refuse"]
        )
        table.add_row(str(file.relative_to(folder)), *cells)
        faults += counts.differences if counts else 0
    Console().print(table)
    return faults == 0
