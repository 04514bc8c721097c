"""Tells whether a target has changed, by running stored tests again. See docs/reference/stored-studies.md."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

from tuning._base import checks, labels
from tuning._base.progress import progress_bar
from tuning._base.records import Test
from tuning._base.text import listed, printable, show
from tuning.core.history import History
from tuning.core.settings import Settings
from tuning.execution import Target, open_executor
from tuning.storage import targets
from tuning.storage.targets import Description

_TESTS = 3
_PATIENCE = 5.0  # seconds, for the reruns of a finished study, and for rounds beyond the second
_QUICK = 0.1  # seconds; a test this short counts as quick, however short the others are
_MOST_ROUNDS = 20  # of reruns, where values can be equal by chance
_ROUNDING = 1e-9  # the relative difference that another processor or order of summation may make


class TargetCheck(NamedTuple):
    changes: list[str]  # as clauses for a refusal
    checked: str = ""  # a sentence for the summary


class Runner(NamedTuple):
    """How a call runs its tests."""

    target: Target
    workers: Any
    timeout: float | None
    shown: bool


class Stored(NamedTuple):
    """The tests that may be run again."""

    settings: Settings
    tests: Iterable[Test]
    incumbent: int | None = None
    point: Callable[[int], Any] = lambda candidate: [candidate]  # by which to tell how unlike vectors are
    needs_own_process: bool = False

    @classmethod
    def of(cls, history: History) -> Self:
        """A study's, since a change was last accepted."""
        tests, candidates = history.tests.latest(history.changed_at), history.candidates
        return cls(
            history.settings,
            tests,
            history.incumbent,
            lambda n: candidates[n].point,
            history.needs_own_process,
        )


def check(
    old: Description | None,
    new: Description | None,
    stored: Stored | None,
    runner: Runner | None,
    is_finished: bool,
) -> TargetCheck:
    """Compare the files and the source, then the `stored` values, and failing that the data."""
    if changes := targets.changes(old, new):
        return TargetCheck(changes)
    data = targets.changed_data(old, new)
    valued = (test for test in (stored.tests if stored else ()) if test.value is not None)
    tests = sorted(valued, key=lambda test: test.seconds)
    if runner is None or stored is None or not tests:
        doubt = "no stored test could be run again"
    elif _is_clocked(stored.settings, tests[0]):
        doubt = "measured times do not repeat"
    elif is_finished and not checks.is_number(runner.workers) and not runner.workers.nthreads():
        doubt = "the cluster has no worker to run stored tests again"
    elif not (chosen := list(_choose(stored, tests, _PATIENCE if is_finished else math.inf))):
        doubt = "the stored tests are too slow to run again for a finished study"
    else:
        reruns = _rerun(stored, chosen, runner, _has_many_ties(tests), bool(data))
        settings, every = stored.settings, [run for runs in reruns.values() for run in runs]
        if _varies(settings, reruns):
            doubt = "the target does not repeat its values"
        elif changes := [
            _difference(settings, test, values[0])
            for test in chosen
            if len(values := _with_value(reruns[test.number])) > 1 and not _agree(settings, test, values[0])
        ]:
            return TargetCheck([changes[0], *(f"{name} has changed" for name in data)])
        elif all(_agree(settings, test, reruns[test.number][-1]) for test in chosen):
            count = "a stored test" if len(chosen) == 1 else f"{len(chosen)} stored tests"
            despite = f", although {listed(data[:5])} changed" if data else ""
            return TargetCheck([], f"The target was checked: it gave the same values in {count}{despite}.")
        else:
            cause = next(run.error or run.status for run in every if run.value is None).splitlines()[0]
            doubt = f"a stored test failed when it was run again ({printable(cause):.300})"
    if data:
        return TargetCheck([f"{listed(data[:5])} {'has' if len(data) == 1 else 'have'} changed, and {doubt}"])
    return TargetCheck([], f"The target was checked by its digests alone, since {doubt}.")


def _is_clocked(settings: Settings, test: Test) -> bool:
    is_unreported = "time" in settings.needed and "time" not in test.metrics
    return is_unreported or settings.is_measured or settings.needs_program_metric


def _has_many_ties(tests: list[Test]) -> bool:
    """Whether different vectors often give the same value, as with wins and losses."""
    return 2 * len({test.value for test in tests}) <= len({(test.candidate, test.value) for test in tests})


def _choose(stored: Stored, tests: list[Test], seconds: float) -> Iterator[Test]:
    """The incumbent's quickest test, then quick ones of vectors as unlike as possible, within `seconds`."""
    quick = max(_QUICK, statistics.median(test.seconds for test in tests))
    options = [test for test in tests if test.candidate == stored.incumbent and test.seconds <= seconds][:1]
    others = sorted((test for test in tests if test.seconds <= quick), key=lambda test: test.number)[:1_000]
    covered, points = set[tuple[str | None, Any]](), dict[int, Any]()

    def settings(test: Test) -> set[tuple[str | None, Any]]:
        return {
            *((name, labels.label(one)) for name, one in test.params.items()),
            (None, test.instance_index),
        }

    def novelty(test: Test) -> tuple[int, float]:
        point = stored.point(test.candidate)
        distance = min((math.dist(point, one) for one in points.values()), default=0)
        return len(settings(test) - covered), distance

    for _ in range(_TESTS):
        options = options or [one for one in others if one.candidate not in points and one.seconds <= seconds]
        if not options:
            return
        yield (test := max(options, key=novelty))
        covered |= settings(test)
        points[test.candidate] = stored.point(test.candidate)
        options, seconds = [], seconds - test.seconds


def _rerun(
    stored: Stored, tests: list[Test], runner: Runner, has_ties: bool, is_suspect: bool
) -> dict[int, list[Test]]:
    """Each test's new runs, by its number. One that differs gets a second.

    Where ties are common, equal values may be chance. Any doubt then calls for further rounds.
    """
    settings, reruns = stored.settings, {test.number: list[Test]() for test in tests}
    workers = min(runner.workers, len(tests)) if checks.is_number(runner.workers) else runner.workers
    instances = settings.all_instances or None
    options: Any = {"timeout": runner.timeout, "timed": settings.timed, "apart": stored.needs_own_process}
    with (
        open_executor(runner.target, instances=instances, workers=workers, **options) as executor,
        progress_bar(len(tests), "stored tests run again", shown=runner.shown) as advance,
    ):
        waiting, deadline = tests, time.monotonic() + _PATIENCE
        for turn in range(_MOST_ROUNDS):
            for test, outcome in executor.run(waiting):
                reruns[test.number].append(test.with_outcome(settings.judge(outcome)))
                advance(0 if turn else 1)
            waiting = [test for test in tests if not _agree(settings, test, reruns[test.number][-1])]
            is_working = all(runs[-1].value is not None for runs in reruns.values())
            if has_ties and is_working and (waiting or is_suspect) and time.monotonic() < deadline:
                waiting = tests
            elif turn:
                break
            if _varies(settings, reruns):
                break
    return reruns


def _with_value(runs: list[Test]) -> list[Test]:
    return [run for run in runs if run.value is not None]


def _varies(settings: Settings, reruns: dict[int, list[Test]]) -> bool:
    """Whether the new runs of some test differ among themselves."""
    return any(
        not _agree(settings, runs[0], run) for runs in map(_with_value, reruns.values()) for run in runs
    )


def _agree(settings: Settings, old: Test, new: Test) -> bool:
    return not any(_differing(settings, old, new))


def _differing(settings: Settings, old: Test, new: Test) -> Iterator[str]:
    """Only the metrics that steer the study count. Others may hold a measured time."""
    for name in settings.needed:
        before, now = settings.measure(old, name), settings.measure(new, name)
        if before is None or now is None or not math.isclose(before, now, rel_tol=_ROUNDING):
            yield name


def _difference(settings: Settings, old: Test, new: Test) -> str:
    name = next(_differing(settings, old, new))
    where = "" if old.instance_index is None else f" on instance {old.instance_index + 1}"
    return (
        f"the target has changed: with {old.params} and seed {old.seed}{where}, its {show(name)} was "
        f"{settings.measure(old, name)!r} and is now {settings.measure(new, name)!r}"
    )
