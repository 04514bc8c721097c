"""The progress bar: the only thing that the library prints, and only to a terminal or a notebook."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_ROWS = 3  # of the terminal: the bar, and two for the line under it
_INTERVAL = 0.25  # seconds between redraws
# VT100 control sequences
_SAVE_CURSOR, _RESTORE_CURSOR, _DOWN, _SCROLL_ALL = "\x1b7", "\x1b8", "\x1bD", "\x1b[r"
_ERASE_ROW, _ERASE_BELOW = "\x1b[2K", "\x1b[J"
# Erases any earlier footer, and scrolls the text so that the cursor stands above the new one.
_MAKE_ROOM = (
    f"{_SAVE_CURSOR}{_SCROLL_ALL}{_RESTORE_CURSOR}{_DOWN}{_ERASE_BELOW}{_DOWN * (_ROWS - 1)}\x1b[{_ROWS}A"
)

_footer_taken = threading.Lock()


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str | None = None) -> None:
        """Count finished steps, and perhaps change the line under the bar."""


@contextmanager
def progress_bar(
    total: int | None,
    unit: str | None = "tests",
    *,
    done: int = 0,
    shown: bool = True,
    outlook: Callable[[], tuple[float, float]] = lambda: (0.0, math.inf),
) -> Iterator[Advance]:
    """Without a `total`, `outlook` gives the share that is done and the seconds that are left."""
    from rich import progress
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    console = Console(file=sys.stderr)
    if not shown or not (console.is_terminal or console.is_jupyter) or console.is_dumb_terminal:
        yield lambda steps=1, note=None: None
        return

    class Outlook(progress.ProgressColumn):
        def render(self, task: progress.Task) -> "RenderableType":
            share, seconds = outlook()
            left = timedelta(seconds=round(seconds)) if seconds < 1e9 else "-:--:--"
            words = Text(f"{task.completed:.0f} {unit}, {left}" if unit else str(left))
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(1, share, width=40), words)
            return row

    counting = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn(unit or "", markup=False),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *((Outlook(),) if total is None else counting),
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

    display = Group(bar, line)
    with (
        Live(display, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
        if console.is_jupyter or console.legacy_windows
        else _footer(console, display)
    ):
        yield advance


@contextmanager
def _footer(console: "Console", display: "RenderableType") -> Iterator[None]:
    """Keep a display in the terminal's last rows, and let only the rows above them scroll.

    So whatever the target prints, from Python, C or another process, needs no handling and is not overdrawn.
    """

    def send(codes: str) -> None:
        with suppress(OSError, ValueError):  # The terminal may be gone.
            console.file.write(codes)
            console.file.flush()

    def keep_drawn() -> None:
        size, is_last = None, False
        while not is_last:
            is_last = ended.is_set()
            before, size = size, console.size
            if size != before:
                send(_MAKE_ROOM)
            with console.capture() as drawn:
                console.print(display)
            top = size.height - _ROWS
            rows = enumerate((drawn.get().splitlines() + [""] * _ROWS)[:_ROWS], start=top + 1)
            footer = "".join(f"\x1b[{row};1H{_ERASE_ROW}{text}" for row, text in rows)
            send(f"{_SAVE_CURSOR}\x1b[1;{top}r{footer}{_RESTORE_CURSOR}")
            shown.set()
            ended.wait(_INTERVAL)
        send(f"{_SAVE_CURSOR}{_SCROLL_ALL}\x1b[{top + 1};1H{_ERASE_BELOW}{_RESTORE_CURSOR}")

    if console.height < 2 * _ROWS or not _footer_taken.acquire(blocking=False):  # as by an outer study
        yield
        return
    shown, ended = threading.Event(), threading.Event()
    drawer = threading.Thread(target=keep_drawn, daemon=True)
    try:
        drawer.start()
        shown.wait(1)
        yield
    finally:
        ended.set()
        _footer_taken.release()
        drawer.join()
