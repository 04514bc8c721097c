"""`solve` and `ils_ecga`: from checked arguments to a `Run`."""

import math
import secrets
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from baseline_ea.binary.ecga import ECGA
from baseline_ea.binary.ils import ILS
from baseline_ea.binary.progress import progress_bar
from baseline_ea.binary.run import Interrupted, Run, Stop
from baseline_ea.binary.scheduler import Scheduler, Track
from baseline_ea.binary.search import Halted, Method, Search
from problems._checks import real_number, whole_number
from problems._packed import unpack
from problems.binary import Binary
from problems.binary_encoding import Encoded
from problems.continuous import Continuous
from problems.errors import FitnessError

Share = Literal["evaluations", "time"]


def ils_ecga(
    problem: Binary | Continuous,
    *,
    evaluations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    share: Share = "evaluations",
    take_optima: bool = False,
    from_champion: bool = False,
    progress: bool = True,
) -> Run:
    """Solve a problem with Lima and Lobo's ILS+ECGA, which has no parameters to set.

    With `take_optima`, ILS's local optima enter ECGA's populations. With `from_champion`, ILS goes on from
    ECGA's best string whenever that improves. The other arguments are those of `solve`.
    """
    return solve(
        problem,
        [ILS(from_champion=from_champion), ECGA(take_optima=take_optima)],
        evaluations=evaluations,
        seconds=seconds,
        target=target,
        seed=seed,
        share=share,
        progress=progress,
    )


def solve(
    problem: Binary | Continuous,
    methods: Method | Sequence[Method],
    *,
    evaluations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    share: Share = "evaluations",
    progress: bool = True,
) -> Run:
    """Solve a problem with one method, or with several that take turns.

    The run ends at `target` (by default the problem's own), after `evaluations` or after `seconds`, whichever
    comes first. A `Continuous` problem gets 16 bits to a variable; for another precision, pass an `Encoded`.
    With `share="time"` the methods get equal time, and the seed does not fix the result.

    A failing fitness function raises `FitnessError`, and Ctrl-C raises `Interrupted`. Both have the best so
    far as `.run`.
    """
    problem, methods = _checked_problem(problem), _checked_methods(methods)
    target = problem.target if target is None else real_number("target", target)
    if target is None and evaluations is None and seconds is None:
        raise ValueError("Nothing would end this run. Give evaluations, seconds or a target.")
    if share not in ("evaluations", "time"):
        raise ValueError(f'share must be "evaluations" or "time", but it is {share!r}.')
    seed = secrets.randbits(31) if seed is None else whole_number("seed", seed, 0)
    search = Search(
        problem,
        target,
        math.inf if evaluations is None else whole_number("evaluations", evaluations, 1, 2**53),
        math.inf if seconds is None else real_number("seconds", seconds, 1e-6),
    )
    tracks = [Track(method.name, method.steps(search, _stream(seed, method.name))) for method in methods]
    scheduler = Scheduler(search, tracks, by_time=share == "time")

    try:
        with progress_bar(search, "+".join(track.name for track in tracks), progress) as update:
            search.watch(update)
            with suppress(Halted):
                scheduler.run()
    except KeyboardInterrupt as interrupt:
        search.errors.append(interrupt)
    return _conclude(scheduler, seed)


def _stream(seed: int, name: str) -> int:
    """A method's own seed, the same whoever runs beside it."""
    return int(np.random.SeedSequence([zlib.crc32(name.encode()), seed]).generate_state(1, np.uint64)[0])


def _checked_problem(problem: Binary | Continuous) -> Binary:
    if isinstance(problem, Continuous):
        return Encoded(problem)
    if not isinstance(problem, Binary):
        raise TypeError(
            f"problem must be a problems.Binary or problems.Continuous, but it is {problem!r}. "
            "Wrap a function of bits as problems.Binary(function, bits)."
        )
    return problem


def _checked_methods(methods: Method | Sequence[Method]) -> list[Method]:
    listed = list(methods) if isinstance(methods, Sequence) else [methods]
    if not listed or any(
        isinstance(method, type) or not (hasattr(method, "steps") and hasattr(method, "name"))
        for method in listed
    ):
        raise TypeError(
            f"methods must be objects with a name and steps, as in [ILS(), ECGA()], but it is {methods!r}."
        )
    names = [method.name for method in listed]
    if len(set(names)) < len(names):
        raise ValueError(f"Each method needs its own name, but the names are {names}. Set name= on one.")
    return listed


def _conclude(scheduler: Scheduler, seed: int) -> Run:
    """Return the run, or raise what cut it short."""
    search = scheduler.search
    if not search.errors and not search.state["failed"]:
        if run := _report(scheduler, seed, _ordinary_stop(search)):
            return run
        raise ValueError("The methods ended without an evaluation.")
    error = search.errors[0] if search.errors else _compiled_failure(search)
    if isinstance(error, KeyboardInterrupt) and (run := _report(scheduler, seed, "interrupt")):
        raise Interrupted(run) from None
    if isinstance(error, FitnessError):
        error.run = _report(scheduler, seed, "error")
    raise error


def _compiled_failure(search: Search) -> FitnessError:
    """A kernel knows only that the function failed. Calling it again from Python shows how."""
    string = unpack(search.ledger.culprit, search.bits)
    try:
        search.problem(string)
    except FitnessError as error:
        return error
    return FitnessError("raised or returned NaN", search.problem.decode(string))


def _ordinary_stop(search: Search) -> Stop:
    if search.state["first_hit"]:
        return "target"
    if search.evaluations >= search.limit:
        return "evaluations"
    return "seconds" if search.state["halted"] else "exhausted"


def _report(scheduler: Scheduler, seed: int, stop: Stop) -> Run | None:
    search = scheduler.search
    if (string := search.best) is None:
        return None
    search.collect_improvements()
    first_hit = int(search.state["first_hit"]) or None
    return Run(
        solution=search.problem.decode(string),
        value=search.sign * float(search.state["best"]),
        solved=first_hit is not None,
        evaluations=search.evaluations,
        first_hit=first_hit,
        found_by=scheduler.found_by,
        stopped_by=stop,
        seconds=search.seconds,
        seed=seed,
        shares={track.name: track.evaluations for track in scheduler.tracks},
        string=string,
        curve=np.array(search.improvements) * [1, search.sign],
        linkage={name: groups() for name, groups in search.linkage.items()},
    )
