"""Evotune's own tuners on the benchmark's tasks."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tuning
from experiments.bench.tuners import records
from experiments.bench.tuners.records import Tuning
from experiments.suite import Task
from tuning._base.progress import progress_bar
from tuning.tuners import DEFAULT_TUNER

Job = tuple[Task, int, int]  # with a budget and a repeat


def named(name: str | None) -> tuning.Tuner:
    """The tuner of that class with its default settings or, for None, the default tuner."""
    known: dict[str, Any] = {
        public.lower(): kind
        for public in tuning.__all__
        if dataclasses.is_dataclass(kind := getattr(tuning, public)) and hasattr(kind, "propose")
    }
    if name is None:
        return DEFAULT_TUNER
    if name.lower() not in known:
        raise tuning.TuningError(f"--tuner is {name}, but must be one of: {', '.join(known)}.")
    return known[name.lower()]()


def label(tuner: Any) -> str:
    """The tuner's class, and the settings that differ from their defaults."""
    fields = [
        field.name for field in dataclasses.fields(tuner) if getattr(tuner, field.name) != field.default
    ]
    settings = ", ".join(f"{name}={getattr(tuner, name)!r}" for name in fields)
    return type(tuner).__name__ + (f"({settings})" if settings else "")


def run(tuner: tuning.Tuner, task: Task, budget: int, repeat: int) -> Tuning:
    """Tune with what the peers are told and no validation, and score the winner."""
    best = tuning.tune(
        task.target,
        task.space,
        tuner=tuner,
        budget=budget,
        seed=repeat,
        instances=task.instances,
        penalty=task.penalty,
        validation=0,
        progress=False,
    ).best
    score = task.score(best, repeat) if best else task.penalty  # There is no winner if every test failed.
    return Tuning(label(tuner), _SOURCE, task.name, budget, repeat, score, best or None)


def cached(tuner: tuning.Tuner, jobs: Sequence[Job], cache: Path, recompute: bool = False) -> list[Tuning]:
    """A tuning for each job: from `cache` if it has one by this tuner, else run now and added to it.

    With `recompute`, those made before the last change to the `tuning` package are run again.
    """
    known = {(old.tuner, old.task, old.budget, old.repeat): old for old in records.read(cache)}
    tunings = []
    with progress_bar(len(jobs), f"tunings with {label(tuner)}") as advance:
        for task, budget, repeat in jobs:
            found = known.get((label(tuner), task.name, budget, repeat))
            if found is None or (recompute and found.version != _SOURCE):
                records.append(cache, [found := run(tuner, task, budget, repeat)])
            tunings.append(found)
            advance()
    return tunings


def outdated(tunings: Sequence[Tuning]) -> int:
    """How many were made before the last change to the `tuning` package."""
    return sum(made.version != _SOURCE for made in tunings)


def _source_digest() -> str:
    files = sorted(Path(tuning.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


_SOURCE = _source_digest()
