"""Evotune's own tuners on the benchmark's tasks."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits

import tuning
from experiments import clock
from experiments.bench.tuners import records
from experiments.bench.tuners.records import Tuning
from experiments.suite import Task
from experiments.suite.speed.task import TimedTask
from tuning._base.progress import progress_bar
from tuning._base.records import Params
from tuning.tuners import DEFAULT_TUNER

_SIGMA = 1.0  # of the logarithm of a test's length, on the simulated clock


class Job(NamedTuple):
    task: Task
    budget: int
    repeat: int
    workers: int = 1  # tests out at once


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


def label(tuner: Any, workers: int = 1) -> str:
    """The tuner's class, and the settings that differ from their defaults."""
    fields = [
        field.name for field in dataclasses.fields(tuner) if getattr(tuner, field.name) != field.default
    ]
    settings = ", ".join(f"{name}={getattr(tuner, name)!r}" for name in fields)
    name = type(tuner).__name__ + (f"({settings})" if settings else "")
    return name if workers == 1 else f"{name} with {workers} workers"


def tuned(tuner: tuning.Tuner, job: Job, **options: Any) -> tuning.Result:
    """Tune with what the peers are told, and with `options`."""
    task, budget, repeat, workers = job
    options |= {"tuner": tuner, "budget": budget, "seed": repeat} | task.settings
    with threadpool_limits(1):
        if isinstance(task, TimedTask):
            return timed(task, task.time, **options)
        if workers == 1:
            return tuning.tune(task.target, task.space, progress=False, **options)
        study = tuning.Study(task.space, reproducible=False, **options)
        return clock.simulate(study, task.target, workers, _SIGMA, repeat).result


def timed(task: TimedTask, time: Callable[[Params, int, int, float], float], **options: Any) -> tuning.Result:
    """Tune one test at a time, with `time` in the place of `task.time`.

    `tune` would start a process to enforce the timeout, which a target that counts its work keeps by itself.
    """
    study = tuning.Study(task.space, **options)
    while test := study.next():
        steps = time(test.params, test.seed, test.instance_index or 0, test.limit or task.cutoff)
        study.tell(test, {"time": steps})
    return study.result()


def identity(tuner: tuning.Tuner, job: Job) -> tuple[str, str, str, int, int]:
    """The first fields of a tuning's record."""
    return label(tuner, job.workers), _SOURCE, job.task.name, job.budget, job.repeat


def run(tuner: tuning.Tuner, job: Job, validation: int | None = 0) -> Tuning:
    """Tune, and score the winner. With None for `validation`, the budget pays for the default validation."""
    best = tuned(tuner, job, validation=validation).best or None  # There is no winner if every test failed.
    return Tuning(*identity(tuner, job), job.task.score(best, job.repeat) if best else job.task.worst, best)


def cached(
    tuner: tuning.Tuner,
    jobs: Sequence[Job],
    cache: Path,
    recompute: bool = False,
    processes: int = 1,
    kind: type[Tuning] = Tuning,
    run: Callable[[tuning.Tuner, Job], Tuning] = run,
) -> list[Any]:
    """A tuning for each job: from `cache` if it has one by this tuner, else run now and added to it.

    With `recompute`, those made before the last change to the `tuning` package are run again. Another
    benchmark passes its own `kind` of record, and the `run` that makes one.
    """
    wanted = {(label(tuner, job.workers), job.task.name, job.budget, job.repeat): job for job in jobs}
    known = {old.key: old for old in records.read_as(kind, cache)}
    if recompute:
        known = {key: old for key, old in known.items() if old.version == _SOURCE}
    missing = [joblib.delayed(run)(tuner, job) for key, job in wanted.items() if key not in known]
    with progress_bar(len(missing), f"tunings with {label(tuner)}") as advance:
        for made in joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)(missing):
            records.append(cache, [made])
            known[made.key] = made
            advance()
    return [known[key] for key in wanted]


def outdated(tunings: Sequence[Tuning]) -> int:
    """How many were made before the last change to the `tuning` package."""
    return sum(made.version != _SOURCE for made in tunings)


def warning(tunings: Sequence[Tuning]) -> str:
    """A paragraph for a report, or nothing if no tuning is outdated."""
    count = outdated(tunings)
    return f"\n**{count} tunings are older than the `tuning` package. Add --recompute.**\n" if count else ""


def _source_digest() -> str:
    files = sorted(Path(tuning.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


_SOURCE = _source_digest()
