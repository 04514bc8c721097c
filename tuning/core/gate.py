"""The gate between a result's arrival and its use. It is the only difference between the two modes.

Without a lookahead, the search sees each result as soon as it arrives. With one, it sees results in the order
of their tests: test n is chosen from those below n - `lag`. Only a decision that cannot be made from
those, such as a generation's ranking, is shown more, one at a time. So the order of arrival cannot matter.
"""

from collections.abc import Callable

from tuning._base.errors import TuningError
from tuning.core.history import Event, Gate, History

_FEW_WORKERS = 4  # up to this many share one default, and little is lost if they all wait for a decision
_FEW_LOOKAHEAD = 7  # two tests for each of those
_PER_WORKER = 3  # keeps the workers 96% busy if the logarithms of the tests' lengths deviate by 0.5
_LONG, _PER_WORKER_IF_LONG = 1_000, 20  # the same if they deviate by 1, for a budget well above so many tests
_FIRST_LAG = 96


def choose(history: History, workers: int | None) -> Gate:
    """The gate for the user's settings. What those leave open is as stored, or follows from the call."""
    settings, reproducible = history.settings, history.settings.reproducible
    if settings.lookahead is not None:
        return Gate(True, settings.lookahead)
    stored, is_clocked = history.gates[-1] if history.gates else None, history.is_clocked
    # One worker loses no time to a lookahead, and with it `seed=result.seed` repeats an unseeded study.
    is_free_of_cost = reproducible is None and workers == 1 and not is_clocked
    if reproducible is None:
        reproducible = (stored.reproducible if stored else settings.is_seeded) and not is_clocked
    if not reproducible and not is_free_of_cost:
        return Gate(False, None)
    if stored and stored.lookahead is not None:
        return Gate(reproducible, stored.lookahead)
    # Stale knowledge costs quality, so the lookahead is a twentieth of the budget unless that idles workers.
    least = max(workers or 1, _FEW_WORKERS)
    budget = history.stage.budget
    if least == _FEW_WORKERS:
        return Gate(reproducible, max(least, min(budget.tests // 20, _FEW_LOOKAHEAD)))
    # A long search loses little by more, and can then keep its workers busy on very uneven tests.
    spare = 0 if budget.has_time else min((budget.tests - _LONG) // 8, _PER_WORKER_IF_LONG * least)
    return Gate(reproducible, max(least, min(budget.tests // 20, _PER_WORKER * least), spare))


def lag(history: History) -> int:
    """How many of the latest tests a decision does without: the lookahead, but less early in a long study."""
    lookahead = history.lookahead or 0
    return min(lookahead, max(_FIRST_LAG, lookahead // 5, len(history.tests) // 2))


def parallelism(history: History, workers: int) -> int:
    """The number of workers that decisions should keep busy, or 0 if it is better to wait for every result.

    A reproducible history must not depend on the real number, so there the lookahead stands in for it.
    """
    if (lookahead := history.lookahead) is None:
        return workers if workers > _FEW_WORKERS else 0
    return lookahead // _PER_WORKER if lookahead > _FEW_LOOKAHEAD else 0


def next_event(history: History, decide: Callable[[], Event | None]) -> Event | None:
    """What `decide` makes of the results that it may see; None if another must arrive first."""
    if history.lookahead is None:
        reveal_arrived(history)
        return _checked(history, decide())
    seen = len(history.tests) - lag(history)
    while _reveal_below(history, seen):
        seen = next(iter(history.tests.unseen), len(history.tests))
        if (event := _checked(history, decide())) is not None:
            return event | {"seen": seen}
        seen += 1
    return None


def _checked(history: History, event: Event | None) -> Event | None:
    if event is None and not history.tests.unseen:  # Nothing would ever change.
        raise TuningError("The tuner proposed no first contest with a test in it.")
    return event


def replay(history: History, decision: Event) -> None:
    """Reveal what a stored decision had seen."""
    if "seen" not in decision:
        reveal_arrived(history)
    elif not _reveal_below(history, decision["seen"]):
        raise ValueError(f"test {next(iter(history.tests.unseen))} has no result")


def reveal_arrived(history: History) -> None:
    for number in list(history.tests.arrived):
        history.reveal(number)


def _reveal_below(history: History, end: int) -> bool:
    """Reveal results in order, up to test `end`. False if one of them has not arrived."""
    while (number := next(iter(history.tests.unseen), end)) < end:
        if number not in history.tests.arrived:
            return False
        history.reveal(number)
    return True
