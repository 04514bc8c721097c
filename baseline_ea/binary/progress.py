"""A run's progress bar."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from baseline_ea.binary.search import Search

_QUIET_SECONDS = 0.5  # Most runs are over by then, and never load rich.


@contextmanager
def progress_bar(search: Search, title: str, wanted: bool) -> Iterator[Callable[[], None]]:
    """Give a function that updates the bar. It shows only in a terminal or notebook."""
    bar: Any = None
    draw: Any = None
    due = _QUIET_SECONDS if wanted else math.inf

    def update() -> None:
        nonlocal bar, draw, due
        if search.seconds < due:
            return
        due = search.seconds + 0.1
        done = max(search.evaluations / search.limit, search.seconds / search.time_limit)
        status = f"{search.evaluations:,} evaluations, best {search.sign * search.state['best']:.6g}"
        if bar is None:
            bar = _new_bar()
            bar.add_task(title, total=1 if done else None, status=status)
            draw = _show(bar, stack)
        bar.update(bar.task_ids[0], completed=done, status=status)
        draw()

    with ExitStack() as stack:
        yield update


def _show(bar: Any, stack: ExitStack) -> Callable[[], None]:
    """Show the bar until `stack` closes, and give a function that redraws it."""
    if bar.console.is_jupyter:  # rich's own display would need ipywidgets.
        from IPython.display import display

        output = display(bar, display_id=True)
        stack.callback(output.update, {"text/html": "", "text/plain": ""}, raw=True)
        return lambda: output.update(bar)
    return stack.enter_context(bar).refresh if bar.console.is_terminal else lambda: None


def _new_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}"),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
