"""The progress bar: the only thing that the library prints, and only to a terminal or a notebook."""

import html
import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Protocol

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

_place_taken = threading.Lock()  # by the outer study, where a target runs a study of its own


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
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import Progress
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(file=sys.stderr)
    if not shown or not (console.is_terminal or console.is_jupyter) or console.is_dumb_terminal:
        yield lambda steps=1, note=None: None
        return

    # It only counts, and estimates the time that is left. A test can take hours.
    counter = Progress(console=console, speed_estimate_period=86_400)
    task, line = counter.add_task("", total=total, completed=done), ""

    def advance(steps: int = 1, note: str | None = None) -> None:
        nonlocal line
        counter.advance(task, steps)
        line = line if note is None else note

    def in_words() -> tuple[float, str, str]:
        (now,) = counter.tasks
        share, seconds = outlook() if total is None else (now.percentage / 100, now.time_remaining)
        count = f"{now.completed:.0f}{'' if total is None else f'/{total}'} {unit}, " if unit else ""
        return share, f"{count}{_clock(seconds)} left", line

    def display() -> "RenderableType":
        share, count, note = in_words()
        row = Table.grid(Column(), Column(no_wrap=True), padding=(0, 1))
        row.add_row(ProgressBar(1, share, width=40), Text(count))
        return Group(row, Text(note))

    if not _place_taken.acquire(blocking=False):
        yield advance
        return
    try:
        streams: dict[str, Any] = {"redirect_stdout": False, "redirect_stderr": False}
        with (
            _in_notebook(in_words)
            if console.is_jupyter
            else Live(console=console, get_renderable=display, transient=True, **streams)
            if console.legacy_windows
            else _footer(console, display)
        ):
            yield advance
    finally:
        _place_taken.release()


def _clock(seconds: float | None) -> str:
    return str(timedelta(seconds=round(seconds))) if seconds is not None and seconds < 1e9 else "-:--:--"


@contextmanager
def _in_notebook(in_words: Callable[[], tuple[float, str, str]]) -> Iterator[None]:
    """Keep one output of the cell up to date, and empty it at the end. It is plain HTML, with no widget."""
    from IPython.display import display

    def formats() -> dict[str, str]:
        share, count, note = in_words()
        bar = f'<progress value="{share:.3f}" style="width: 20em; max-width: 50%"></progress>'
        # The classes keep a notebook's MathJax from reading a user's dollar signs.
        content = f"{bar} {html.escape(count)}<br>{html.escape(note)}"
        return {
            "text/html": f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>',
            "text/plain": f"{count}\n{note}",
        }

    def keep_drawn() -> None:
        shown = None
        while not ended.wait(_INTERVAL):
            if (now := formats()) != shown:
                output.update(shown := now, raw=True)

    output, ended = display(formats(), raw=True, display_id=True), threading.Event()
    drawer = threading.Thread(target=keep_drawn, daemon=True)
    drawer.start()
    try:
        yield
    finally:
        ended.set()
        drawer.join()
        output.update({"text/html": "", "text/plain": ""}, raw=True)


@contextmanager
def _footer(console: "Console", display: "Callable[[], RenderableType]") -> Iterator[None]:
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
                console.print(display())
            top = size.height - _ROWS
            rows = enumerate((drawn.get().splitlines() + [""] * _ROWS)[:_ROWS], start=top + 1)
            footer = "".join(f"\x1b[{row};1H{_ERASE_ROW}{text}" for row, text in rows)
            send(f"{_SAVE_CURSOR}\x1b[1;{top}r{footer}{_RESTORE_CURSOR}")
            shown.set()
            ended.wait(_INTERVAL)
        send(f"{_SAVE_CURSOR}{_SCROLL_ALL}\x1b[{top + 1};1H{_ERASE_BELOW}{_RESTORE_CURSOR}")

    if console.height < 2 * _ROWS:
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
        drawer.join()
