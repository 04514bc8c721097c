"""The command-line options that several benchmarks share."""

from pathlib import Path
from typing import Annotated

import typer

TunerOption = Annotated[str | None, typer.Option(help="A class of `tuning`; else the default tuner.")]
TaskOption = Annotated[list[str] | None, typer.Option(help="Only these tasks.")]
FirstRepeatOption = Annotated[int, typer.Option(min=1, help="The first tuning's seed.")]
WorkersOption = Annotated[int, typer.Option(min=1, help="Tests out at once, on a simulated clock.")]
SetAsideOption = Annotated[bool, typer.Option(help="Take in the tasks set aside: only to report.")]
RecomputeOption = Annotated[bool, typer.Option(help="Redo cached tunings older than `tuning`.")]
ProcessesOption = Annotated[int, typer.Option(min=1, help="Tunings of ours to run at once.")]
StoreOption = Annotated[Path, typer.Option(help="The peers' results.", show_default=False)]
