"""Checks a study's arguments, and fills in their defaults."""

import dataclasses
import glob
import inspect
import math
import os
import re
import secrets
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core.budget import UNLIMITED, Budget
from tuning.core.protocols import Estimator, Tuner, check_estimator
from tuning.estimators import Repeat
from tuning.estimators.widening import Widening
from tuning.execution import check_settings
from tuning.programs import Command
from tuning.space import Space
from tuning.storage import identity
from tuning.tuners import DEFAULT_TUNER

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


def space_of(space: Any) -> Space:
    if not isinstance(space, Space):
        raise TuningError(f"space must be a Space, such as Space(rate=Real(0, 1)), not {space!r}.")
    return space


class Method(NamedTuple):
    tuner: Tuner
    given: Estimator | None  # by the user
    default: Estimator  # the tuner's own

    @property
    def estimator(self) -> Estimator:
        return self.default if self.given is None else self.given

    @property
    def own_estimator(self) -> dict[str, Any]:
        return identity.of_settings(self.default)

    def describe(self) -> dict[str, Any]:
        """What a journal stores. The tuner's own estimator is left out: a later release may change it."""
        estimator = None if self.estimator is self.default else identity.of_settings(self.estimator)
        return {"tuner": identity.of_settings(self.tuner), "estimator": estimator}


def method_of(tuner: Any, estimator: Any, instances: Any) -> Method:
    tuner = DEFAULT_TUNER if tuner is None else tuner
    if isinstance(tuner, type) or not isinstance(tuner, Tuner):
        raise TuningError(f"tuner must be a tuner such as CMAES(), brackets included, not {tuner!r}.")
    default: Any = getattr(tuner, "estimator", Repeat(5))
    check_estimator("estimator", default if estimator is None else estimator)
    widens = instances is not None and getattr(tuner, "widens", False)
    return Method(tuner, estimator, Widening(default) if widens else default)


def budget_of(budget: Any, wall_time: Any, compute_time: Any) -> Budget:
    if budget is None and wall_time is None and compute_time is None:
        raise TuningError(
            'Give a budget: budget=500 (tests), wall_time="8h" or compute_time="100h", or several of them.'
        )
    tests = UNLIMITED if budget is None else min(checks.whole("budget", budget), UNLIMITED - 1)
    return Budget(tests, seconds_of("wall_time", wall_time), seconds_of("compute_time", compute_time))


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


def target_of(target: Any, objective: Any) -> Any:
    """With objective="time", a command that does not say what to measure has its wall time measured."""
    is_timed = objective in ("time", ["time"], ("time",))
    is_silent = type(target) is Command and target.measure == "output"
    return dataclasses.replace(target, measure="time") if is_silent and is_timed else target


def start_of(start: Any, space: Space) -> list[Params]:
    """One vector, or any number of them."""
    vectors = [] if start is None else [start] if isinstance(start, Mapping) else start
    if not isinstance(vectors, Iterable) or isinstance(vectors, str | bytes) or hasattr(vectors, "columns"):
        raise TuningError(f"start must be a list of dicts, such as [{{'rate': 0.1}}], not {start!r:.100}.")
    return [space.check(vector, f"start[{place}]") for place, vector in enumerate(vectors)]


def callback_of(callback: Any) -> Any:
    try:
        if callback is not None:
            inspect.signature(callback).bind("result")
    except TypeError:
        raise TuningError(f"callback must be a function of the result so far, not {callback!r}.") from None
    except ValueError:  # Compiled functions may not tell.
        pass
    return callback


def gate_of(reproducible: Any, lookahead: Any) -> tuple[bool | None, int | None]:
    reproducible = None if reproducible is None else checks.flag("reproducible", reproducible)
    if lookahead is not None and reproducible is False:
        raise TuningError(
            "lookahead is for reproducible studies, but reproducible is off. Drop one of the two."
        )
    return reproducible, None if lookahead is None else checks.whole("lookahead", lookahead, 0)


def seed_of(seed: Any) -> int:
    return 1 + secrets.randbelow(2**31 - 1) if seed is None else checks.whole("seed", seed, 0)


def timeout_of(timeout: Any) -> float | None:
    check_settings(1, timeout)
    return None if timeout is None else float(timeout)


def quantile_of(utility: Any) -> float | None:
    if utility in ("mean", "median"):
        return None if utility == "mean" else 0.5
    if not checks.is_number(utility) or not 0 < utility < 1:
        raise TuningError(f"utility must be 'mean', 'median' or a quantile between 0 and 1, not {utility!r}.")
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
