"""The race among the leaders that ends every search: heats of equal cost, each dropping the worse half."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tuning.history import History, scores
from tuning.study.slots import Slots

_MOST_LEADERS = 8
_RECENT = 50  # steps in which to look for leaders


class Heat(NamedTuple):
    entrants: list[int]
    keep: int
    tests: int  # that each entrant is to have


def next_heat(
    history: History, slots: Slots, first_slot: int, left: int, favourites: Sequence[int]
) -> Heat | None:
    """The next heat that `left` tests allow, or None once there is a winner."""
    last = history.steps[-1]
    # An earlier stage's winner holds its place until it is beaten in a race.
    holder = [stage.winner for stage in history.stages if stage.winner is not None][-1:]
    if history.stage.closing:
        entrants = last.ranking[: last.keep]
    else:
        entrants = list(dict.fromkeys(holder + _leaders(history, left, favourites or last.favourites)))
    while len(entrants) > 1:
        heats = math.ceil(math.log2(len(entrants)))
        tests = _affordable(slots, entrants, first_slot, left // heats)
        # A leader with fewer tests than the search gave the incumbent could win by luck alone.
        if history.stage.closing or tests >= last.most:
            # The last heat is cut off by the budget, so that no test is left over.
            return Heat(entrants, math.ceil(len(entrants) / 2), tests + (heats == 1))
        entrants = entrants[:-1]
    return Heat(holder, 1, 0) if holder and not history.stage.closing else None


def _leaders(history: History, left: int, favourites: Sequence[int]) -> list[int]:
    """The tuner's favourites or else the best by their own tests, with the defaults in second place."""
    first, *others = favourites or _best_tested(history)
    defaults = [] if history.setup.defaults is None else [0]
    leaders = list(dict.fromkeys([first, *defaults, *others]))
    return leaders[: min(_MOST_LEADERS, len(defaults) + max(2, 1 + left // 12))]


def _best_tested(history: History) -> list[int]:
    """The incumbent, then the best of the recent contests and of past incumbents."""
    recent = [step for step in history.steps[-_RECENT:] if step.ranking]
    pool = [number for step in recent for number in (step.incumbent, *step.ranking[:_MOST_LEADERS])]
    ranking = scores.rank(history, [number for number in dict.fromkeys(pool) if number is not None])
    working = [number for number in ranking if history.candidates[number].works]
    # A good figure from a test or two is mostly luck, so the well tested go first.
    working.sort(key=lambda number: 3 * len(history.candidates[number].losses) < recent[-1].most)
    assert history.incumbent is not None
    return [history.incumbent, *working]


def _affordable(slots: Slots, entrants: list[int], first_slot: int, quota: int) -> int:
    """The most slots in a row that `quota` tests can complete for all entrants."""
    count = 0
    while count != slots.limit:
        quota -= len(slots.missing(entrants, slots.window(first_slot + count, 1)))
        if quota < 0:
            break
        count += 1
    return count
