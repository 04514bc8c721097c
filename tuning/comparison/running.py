"""`compare`: every variant searches under one budget, and fresh tests score what it found."""

import dataclasses
import math
from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta
from os import PathLike
from typing import Any

from tuning._base import checks
from tuning._base.errors import Interrupted, Outage, TuningError
from tuning._base.progress import progress_bar
from tuning._base.text import counted
from tuning.api import arguments
from tuning.comparison.comparison import Comparison
from tuning.comparison.dispatch import Dispatch, open_dispatch
from tuning.comparison.folder import Folder
from tuning.comparison.jobs import Job
from tuning.comparison.plan import Plan, check_variants, variants_of
from tuning.core.objectives import only_objective_of
from tuning.core.settings import KEYWORDS
from tuning.execution import Target, check_settings
from tuning.space import Space
from tuning.storage.reruns import Runner

_SCORING = 50  # as in Smit and Eiben's section V.C


@checks.spellchecked
def compare(
    target: Target,
    space: Space,
    variants: Any,
    *,
    budget: int | None = None,
    wall_time: float | str | timedelta | None = None,
    compute_time: float | str | timedelta | None = None,
    repeats: int = 10,
    seed: int | None = None,
    scoring: int | None = None,
    checkpoints: int = 9,
    objective: str | None = None,
    capping: bool = True,
    maximize: bool = False,
    defaults: Mapping[str, Any] | None = None,
    instances: Any = None,
    test_instances: Any = None,
    deterministic: bool = False,
    utility: str | float = "mean",
    penalty: float | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    path: str | PathLike[str] | None = None,
    accept_changed_target: bool = False,
    progress: bool = True,
) -> Comparison:
    """Tune `repeats` times with each of `variants`, a dict from names to a tuner or (tuner, estimator).

    Each search gets the whole budget, and each winner `scoring` tests on fresh seeds. With `path`, a later
    call runs only what is missing. docs/guides/comparing.md has the keywords.
    """
    shared = {name: value for name, value in locals().items() if name in KEYWORDS}
    methods = variants_of(variants, instances)
    repeats = _count("repeats", repeats, 2, 10_000)
    only_objective_of("compare", objective, maximize, penalty, arguments.target_of(target, objective))
    check_settings(workers, timeout)
    call = arguments.Call.of(space, target=target, **shared | {"timeout": timeout or math.inf})
    call.check_target(workers)
    target, settings = call.target, call.settings
    if scoring is None:
        visited = max(1, len(settings.test_instances or settings.instances))
        scoring = visited if settings.deterministic else max(_SCORING, visited)
    plan = Plan(
        target,
        settings,
        methods,
        settings.budget,
        _count("scoring", scoring, 1, 1_000_000),
        _count("checkpoints", checkpoints, 0, 1_000),
        timeout,
        call.given
        | dict.fromkeys(("instances", "test_instances")),  # They may be iterators, which are used up.
    )
    check_variants(plan)
    if path is None:
        return _run(plan, repeats, None, workers, progress)
    with closing(Folder(path)) as folder:
        plan = folder.adopt(plan, accept_changed_target, Runner(target, workers, timeout, progress), repeats)
        comparison = _run(plan, repeats, folder, workers, progress)
        return dataclasses.replace(comparison, target_check=folder.target_check)


def _count(name: str, value: Any, least: int, most: int) -> int:
    if (count := checks.whole(name, value, least)) > most:
        raise TuningError(f"{name} must be at most {most:,}, not {value!r}.")
    return count


def _run(plan: Plan, repeats: int, folder: Folder | None, workers: Any, shown: bool) -> Comparison:
    # Repeat by repeat, so that a comparison cut short has treated the variants alike.
    jobs = [
        Job(variant, number, folder.of_repeat(variant, number) if folder else None)
        for number in range(1, repeats + 1)
        for variant in plan.variants
    ]
    if plan.settings.defaults is not None:
        jobs.append(Job(None, 0, folder.of_defaults(plan) if folder else None))

    def so_far() -> Comparison:
        return Comparison.of(plan, jobs, folder.path if folder else None)

    try:
        with open_dispatch(plan, workers) as dispatch:
            _finish(plan, [job for job in jobs if job.variant is not None], dispatch, "repeats", shown)
            if jobs[-1].variant is None:
                jobs[-1].searched = next((job.sheet for job in jobs if job.sheet.worked), None)
                _finish(plan, jobs[-1:], dispatch, "scoring of the defaults", shown)
            chosen = {(repeat.variant, repeat.number) for repeat in so_far().best_found}
            best = [job for job in jobs if (job.variant, job.number) in chosen]
            for job in best:
                job.round = "second"
            _finish(plan, best, dispatch, "of the best scored again", shown)
    except KeyboardInterrupt:
        raise _interruption(so_far()) from None
    except Outage as outage:
        outage.result = so_far()
        raise
    comparison = so_far()
    if not comparison.best_found:
        first = comparison.failures[0]
        refusal = TuningError(f"Every repeat failed. The first, of {first.variant!r}:\n{first.error}")
        refusal.result = comparison
        raise refusal
    return comparison


def _finish(plan: Plan, jobs: list[Job], dispatch: Dispatch, unit: str, shown: bool) -> None:
    if waiting := [job for job in jobs if not job.sheet.is_complete(plan, job.round)]:
        with progress_bar(len(jobs), unit, done=len(jobs) - len(waiting), shown=shown) as advance:
            dispatch(waiting, advance)


def _interruption(comparison: Comparison) -> Interrupted:
    advice = (
        "They are in this exception's `result`. A comparison with path= can also be resumed."
        if comparison.path is None
        else f"Every finished test is stored in {comparison.path}. To go on, run the same call again."
    )
    interruption = Interrupted(f"Stopped after {counted(len(comparison.repeats), 'repeat')}. {advice}")
    interruption.result = comparison
    return interruption
