"""Repeated runs to a target: making them, summing them up and showing them."""

import csv
import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from tuning.api.break_even import expected_cost


class Solves(NamedTuple):
    """One entry for each run."""

    solved: NDArray[np.bool_]
    evaluations: NDArray[np.int64]
    to_hit: NDArray[np.int64]
    """Evaluations to the first hit, or all of them in a failed run."""
    found_by: NDArray[np.str_]
    values: NDArray[np.float64]
    cpu: NDArray[np.float64]


def repeat(label: str, run: Callable[[int], Any], seeds: Sequence[int]) -> Solves:
    """Call `run` with each seed. It returns a `Run` or an `Evolution`."""
    rows = []
    for seed in track(seeds, label, transient=True, disable=not sys.stdout.isatty()):
        began = time.process_time()
        result = run(seed)
        cpu = time.process_time() - began
        to_hit = getattr(result, "first_hit", None) or result.evaluations
        rows.append(
            (result.solved, result.evaluations, to_hit, getattr(result, "found_by", ""), result.value, cpu)
        )
    return Solves(*map(np.array, zip(*rows, strict=True)))


def expected(costs: NDArray[Any], solved: NDArray[np.bool_]) -> tuple[float, float]:
    """The expected cost of a solve, with the standard error of that ratio."""
    cost = expected_cost(costs, solved)
    if math.isinf(cost) or len(costs) < 2:
        return cost, math.inf
    return cost, float(np.std(costs - cost * solved, ddof=1) / math.sqrt(len(costs)) / solved.mean())


def in_words(costs: NDArray[Any], solved: NDArray[np.bool_]) -> str:
    """Such as `1,250 ± 40`, with the successes in brackets where runs failed."""
    cost, error = expected(costs, solved)
    figure = f"{cost:,.0f} ± {error:,.0f}" if solved.any() else "unsolved"
    return figure if solved.all() else f"{figure} ({solved.sum()}/{len(solved)})"


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], file: Path) -> None:
    """Print a table, and write it to a CSV file."""
    rows = list(rows)
    table = Table(*header, title=title, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 250).print(table)
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
