"""The progress bar: the only thing that the library prints, and only to a terminal or a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str | None = None) -> None:
        """Count finished steps, and perhaps change the line under the bar."""


@contextmanager
def progress_bar(total: int, unit: str = "tests", *, done: int = 0, shown: bool = True) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console, Group
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    if not shown or not (console.is_terminal or console.is_jupyter):
        yield lambda steps=1, note=None: None
        return
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn(unit, markup=False),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console,
        speed_estimate_period=86_400,  # a test can take hours
    )
    task = bar.add_task("", total=total, completed=done)
    line = Text()

    def advance(steps: int = 1, note: str | None = None) -> None:
        bar.advance(task, steps)
        if note is not None:
            line.plain = note

    # Rich would send the target's prints through the bar's console, even where they are piped to a file.
    with Live(Group(bar, line), console=console, transient=True, redirect_stdout=Console().is_terminal):
        yield advance
