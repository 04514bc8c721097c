"""Checks of single keywords. Each takes its name and the user's value, and gives the value to use."""

import glob
import math
import os
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core.budget import UNLIMITED
from tuning.execution import check_settings
from tuning.space import Space

Check = Callable[[str, Any], Any]

_UNITS = {
    name: seconds
    for names, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3_600),
        ("d day days", 86_400),
    )
    for name in names.split()
}
_AMOUNT = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*"


def optional(check: Callable[..., Any], *arguments: Any) -> Check:
    return lambda name, value: None if value is None else check(name, value, *arguments)


def tests_of(name: str, budget: Any) -> int:
    return UNLIMITED if budget is None else min(checks.whole(name, budget), UNLIMITED - 1)


def seconds_of(name: str, time: Any) -> float:
    """From a number, a timedelta, or text such as "90m", "1h 30min" or "08:00:00". None is no limit."""
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if isinstance(time, str):
        text = time.strip().lower()
        if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", text):  # as Slurm writes it
            text = "{}d{}h{}m{}s".format(*clock.groups("0"))
        if re.fullmatch(r"\d+(\.\d*)?(e\+?\d+)?", text):
            seconds = float(text)
        elif re.fullmatch(f"(?:{_AMOUNT})+", text):
            seconds = sum(float(n) * _UNITS.get(unit, math.nan) for n, unit in re.findall(_AMOUNT, text))
    if time is not None and not (checks.is_number(seconds) and 0 < seconds < 1e300):
        raise TuningError(
            f'{name} must be a time above 0, such as 3600 (seconds), "90m", "1.5h", "2d 12h" or "08:00:00", '
            f"not {time!r}."
        )
    return math.inf if time is None else float(seconds)


def start_of(start: Any, space: Space) -> list[Params]:
    """One vector, or any number of them."""
    vectors = [] if start is None else [start] if isinstance(start, Mapping) else start
    if not isinstance(vectors, Iterable) or isinstance(vectors, str | bytes) or hasattr(vectors, "columns"):
        raise TuningError(f"start must be a list of dicts, such as [{{'rate': 0.1}}], not {start!r:.100}.")
    return [space.check(vector, f"start[{place}]") for place, vector in enumerate(vectors)]


def seed_of(name: str, seed: Any) -> int:
    return 1 + secrets.randbelow(2**31 - 1) if seed is None else checks.whole(name, seed, 0)


def timeout_of(name: str, timeout: Any) -> float | None:
    check_settings(1, timeout)
    return None if timeout is None else float(timeout)


def quantile_of(name: str, utility: Any) -> float | None:
    if utility in ("mean", "geometric", "median"):
        return 0.5 if utility == "median" else None
    if not checks.is_number(utility) or not 0 < utility < 1:
        raise TuningError(
            f"{name} must be 'mean', 'geometric', 'median' or a quantile between 0 and 1, not {utility!r}."
        )
    return float(utility)


def instances_of(name: str, instances: Any) -> tuple[Any, ...]:
    """A list as it is. A text or path is a pattern, or a folder, and gives the names of its files."""
    if instances is None:
        return ()
    if isinstance(instances, str | os.PathLike):
        path = Path(instances)
        if path.exists():  # then brackets in its name are no pattern
            found = list(path.glob("[!.]*")) if path.is_dir() else [path]
        else:
            found = [Path(file) for file in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        if not (files := sorted(str(file) for file in found if file.is_file())):
            raise TuningError(f"{name}={str(instances)!r} matches no file. For a single value, give a list.")
        return tuple(files)
    # A set's order differs from one process to the next; a dict could mean its keys or its values.
    if not isinstance(instances, Iterable) or isinstance(instances, set | frozenset | Mapping | bytes):
        raise TuningError(f"{name} must be a list or a file pattern, not {type(instances).__name__}.")
    if hasattr(instances, "columns"):  # a table iterates over its column names
        raise TuningError(f"{name} is a table. Give its rows as a list, or one of its columns.")
    if not (listed := tuple(instances)):
        raise TuningError(f"{name} is empty: list at least one, or leave it out.")
    return listed
