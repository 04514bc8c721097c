"""`evotune report`."""

from pathlib import Path
from typing import Annotated

import typer

from tuning.cli.scenario import DEFAULT_FILE
from tuning.cli.show import StudyArgument, find_study


def main(
    study: StudyArgument = DEFAULT_FILE,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("report.html"),
) -> None:
    """Write a finished or running study as one HTML page that works offline."""
    typer.echo(find_study(study).report(output))
