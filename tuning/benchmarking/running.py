"""`benchmark`: every algorithm is tuned several times alike, and all winners meet the same tests."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tuning._base import checks
from tuning._base.errors import Interrupted, TuningError, at
from tuning._base.progress import Advance, progress_bar
from tuning._base.records import Outcome, Params
from tuning._base.text import counted, show
from tuning.api.arguments import Call
from tuning.api.evaluator import Evaluator, check_size, task_of
from tuning.api.result import Result
from tuning.api.running import tune
from tuning.benchmarking.algorithm import Algorithm, Tuning
from tuning.benchmarking.outcome import Benchmark
from tuning.benchmarking.scores import Entry
from tuning.comparison.dispatch import Performer, performed, result_of
from tuning.comparison.folder import folder_name
from tuning.comparison.jobs import PATIENCE
from tuning.core import keywords, pairs
from tuning.core.history import Event
from tuning.core.settings import KEYWORDS, MAY_CHANGE, Settings
from tuning.execution import open_executor
from tuning.planning.protocols import Estimator, Tuner
from tuning.storage import resuming
from tuning.storage.journal import FORMAT, Journal, exists

_MOST_TUNINGS = 10_000
_OF_THE_SEARCH = ("budget", "wall_time", "compute_time")


class _Job(NamedTuple):
    algorithm: str
    number: int  # from 1
    seed: int
    path: Path | None
    accept_changed_target: bool


@checks.spellchecked
def benchmark(
    algorithms: Mapping[str, Algorithm],
    *,
    budget: int | None = None,
    wall_time: float | str | timedelta | None = None,
    compute_time: float | str | timedelta | None = None,
    tunings: int = 5,
    runs: int = 15,
    seed: int | None = None,
    instances: Any = None,
    test_instances: Any = None,
    tuner: Tuner | None = None,
    estimator: Estimator | None = None,
    objective: str | None = None,
    capping: bool = True,
    maximize: bool = False,
    utility: str | float = "mean",
    penalty: float | None = None,
    deterministic: bool = False,
    workers: Any = 1,
    timeout: float | None = None,
    path: str | PathLike[str] | None = None,
    accept_changed_target: bool = False,
    progress: bool = True,
) -> Benchmark:
    """Compare `algorithms`, a dict from names to `Algorithm`s, after tuning each of them alike.

    Each is tuned `tunings` times on `instances`, with `budget` tests every time. Every winner then gets
    `runs` runs on each of the `test_instances`. With `path`, a later call runs only what is missing.
    """
    shared = {name: value for name, value in locals().items() if name in KEYWORDS}
    _check_names(algorithms)
    if (tunings := checks.whole("tunings", tunings, 1)) > _MOST_TUNINGS:
        raise TuningError(f"tunings must be at most {_MOST_TUNINGS:,}, not {tunings!r}.")
    runs = 1 if checks.flag("deterministic", deterministic) else checks.whole("runs", runs, 1)
    for key in ("instances", "test_instances"):  # They may be iterators, which are used up.
        shared[key] = keywords.instances_of(key, shared[key]) or None
    count = runs * len(shared["test_instances"] or shared["instances"] or [None])
    check_size(count * sum(1 if one.space is None else tunings + 1 for one in algorithms.values()))
    searching = shared | {"tuner": tuner, "estimator": estimator, "validation": 0}
    tasks, calls = {}, {}
    for name, algorithm in algorithms.items():
        with at(f"Algorithm {name!r}"):
            tasks[name] = task_of("benchmark", algorithm.target, workers, progress, **shared)
            if algorithm.space is not None:
                calls[name] = _checked(algorithm, searching)

    with ExitStack() as stack:
        journal = None if path is None else stack.enter_context(closing(Journal(path)))
        seed, root = _seed(journal, seed), journal.folder if journal else None
        jobs, found, evaluators = list[_Job](), dict[tuple[str, int], Tuning](), dict[str, Evaluator]()
        for name, (settings, runner) in tasks.items():
            folder, settings = (
                root and root / folder_name(name),
                dataclasses.replace(settings, seed=seed, is_seeded=True),
            )
            opened = Evaluator(settings, runner, folder, _described(calls.get(name)), f"algorithm {name!r}")
            evaluators[name] = stack.enter_context(opened)
            # Stored runs show once, for all tunings, whether the target has changed. Until there are some,
            # each search checks that itself.
            is_accepted = accept_changed_target or opened.has_value
            for number in range(1, tunings + 1) if name in calls else ():
                place = folder and folder / f"tuning-{number}"
                if is_accepted and (finished := _finished(place, calls[name].settings)):
                    found[name, number] = finished
                else:
                    jobs.append(
                        _Job(name, number, pairs.derived_seed(seed, name, number), place, is_accepted)
                    )
            opened.check_target(_vectors(name, algorithms[name], found), accept_changed_target)

        work = functools.partial(_tuned, dict(algorithms), searching)
        found |= _tune(Performer(work), jobs, len(found), workers, progress, root)
        entries, settings = {}, next(iter(evaluators.values())).settings
        tests = pairs.validation_tests(settings, count, pairs.derived_seed(seed, "runs"))
        for name, evaluator in evaluators.items():
            with at(f"Algorithm {name!r}"):
                ended = evaluator.run(_vectors(name, algorithms[name], found), tests, f"runs of {show(name)}")
            evaluator.stop_workers()
            own = [
                one for (owner, _), one in sorted(found.items(), key=lambda item: item[0][1]) if owner == name
            ]
            defaults = ended.pop("defaults", None) if own else None
            entries[name] = Entry(own, list(ended.values()), defaults, calls[name].settings if own else None)
        checked = {name: one.target_check for name, one in evaluators.items() if one.target_check}
        return Benchmark(entries, settings, root, checked)


def _check_names(algorithms: Any) -> None:
    example = "{'mine': Algorithm(target, space), 'other': Algorithm(other_target)}"
    if not isinstance(algorithms, Mapping) or not algorithms:
        raise TuningError(f"algorithms must be a dict such as {example}, not {algorithms!r:.200}.")
    for name, algorithm in algorithms.items():
        if not isinstance(name, str) or not name.strip():
            raise TuningError(f"An algorithm's name must be text, not {name!r}.")
        if not isinstance(algorithm, Algorithm):
            raise TuningError(f"{name!r} must be an Algorithm, as in {example}, not {algorithm!r:.200}.")


def _checked(algorithm: Algorithm, searching: dict[str, Any]) -> Call:
    """Refuse, before any test, what one of its searches would refuse."""
    own = {
        "target": algorithm.target,
        "defaults": algorithm.defaults,
        "timeout": searching["timeout"] or math.inf,
    }
    call = Call.of(algorithm.space, **searching | own)
    call.check_target(workers=1)
    call.check_budget()
    return call


def _described(call: Call | None) -> Event:
    """What must stay the same for an algorithm's stored tunings to count."""
    if call is None:
        return {"space": None}
    settings = {key: value for key, value in call.settings.dump().items() if key not in MAY_CHANGE}
    return (
        settings
        | dict.fromkeys(_OF_THE_SEARCH)
        | call.settings.budget.keywords()
        | {"capping": call.settings.caps}
    )


def _seed(journal: Journal | None, given: int | None) -> int:
    """A stored benchmark keeps its seed."""
    seed = keywords.seed_of("seed", given)
    if journal is None:
        return seed
    events = list(journal.reader) if journal.reader.file.exists() else []
    if not events:
        journal.append({"event": "benchmark", "format": FORMAT, "seed": seed})
    elif events[0]["event"] != "benchmark":
        raise TuningError(f"{journal.folder} holds something else. Give the benchmark a new path.")
    elif given is not None and (changed := resuming.changed_settings(events[0], {"seed": seed})):
        raise resuming.changed_refusal("benchmark", journal.folder, changed)
    return events[0]["seed"] if events else seed


def _finished(path: Path | None, live: Settings) -> Tuning | None:
    if path is None or not exists(path):
        return None
    history, folder = resuming.read(path, live)
    return Tuning.of(Result.of(history, folder)) if history.stages and history.stage.finished else None


def _vectors(name: str, algorithm: Algorithm, found: dict[tuple[str, int], Tuning]) -> dict[str, Params]:
    """The winners in order, then any defaults. An algorithm that is not tuned has only those."""
    numbers = sorted(number for owner, number in found if owner == name)
    vectors = {f"tuning {number}": found[name, number].best for number in numbers}
    if algorithm.space is None:
        return {"defaults": dict(algorithm.defaults or {})}
    return vectors | (
        {} if algorithm.defaults is None else {"defaults": algorithm.space.check(algorithm.defaults)}
    )


def _tuned(algorithms: dict[str, Algorithm], searching: dict[str, Any], job: _Job) -> Tuning:
    algorithm = algorithms[job.algorithm]
    assert algorithm.space is not None
    if job.path is not None:  # A cluster retries the job of a lost worker, whose process may have yet to end.
        Journal(job.path, PATIENCE).close()
    own: Any = {
        "seed": job.seed,
        "path": job.path,
        "accept_changed_target": job.accept_changed_target,
        "defaults": algorithm.defaults,
        "progress": False,
    }
    return Tuning.of(tune(algorithm.target, algorithm.space, **searching | own))


def _tune(
    performer: Performer, jobs: list[_Job], done: int, workers: Any, shown: bool, root: Path | None
) -> dict[tuple[str, int], Tuning]:
    """Each worker runs whole searches, so the winners do not depend on the number of workers."""
    found: dict[tuple[str, int], Tuning] = {}
    if not jobs:
        return found
    jobs = sorted(jobs, key=lambda job: job.number)  # A broken algorithm then shows early.
    try:
        with ExitStack() as stack:
            advance = stack.enter_context(progress_bar(done + len(jobs), "tunings", done=done, shown=shown))
            if workers == 1:
                outcomes = _in_turn(performer, jobs, advance)
            else:
                outcomes = performed(stack.enter_context(open_executor(performer, workers=workers)), jobs)
            for job, outcome in outcomes:
                found[job.algorithm, job.number], error = result_of(outcome)
                if error is not None:
                    raise TuningError(f"Algorithm {job.algorithm!r}, tuning {job.number}: {error}")
                advance()
    except KeyboardInterrupt:
        advice = "With path=, the same call would go on from here."
        if root is not None:
            advice = f"Every finished test is stored in {root}. To go on, run the same call again."
        raise Interrupted(f"Stopped after {counted(done + len(found), 'tuning')}. {advice}") from None
    return found


def _in_turn(performer: Performer, jobs: list[_Job], advance: Advance) -> Iterator[tuple[_Job, Outcome]]:
    for job in jobs:
        advance(0, f"{show(job.algorithm)}, tuning {job.number}")
        yield job, performer(job)
