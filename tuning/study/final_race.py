"""The race among the leaders that ends every search: heats of equal cost, each dropping the worse half."""

import math
from typing import NamedTuple

from tuning.history import History, scores
from tuning.study.slots import Slots

_MOST_LEADERS = 8
_RECENT = 50  # steps in which to look for leaders


class Heat(NamedTuple):
    entrants: list[int]
    keep: int
    tests: int  # that each entrant is to have


def next_heat(history: History, slots: Slots, first_slot: int, left: int) -> Heat | None:
    """The next heat that `left` tests allow, or None once there is a winner."""
    last = history.steps[-1]
    entrants = last.ranking[: last.keep] if history.stage.closing else _leaders(history, left)
    if len(entrants) < 2:
        return None
    while True:
        heats = math.ceil(math.log2(len(entrants)))
        tests = _affordable(slots, entrants, first_slot, left // heats)
        # A leader with fewer tests than the search gave the incumbent could win by luck alone.
        if history.stage.closing or tests >= last.most:
            break
        if len(entrants := entrants[:-1]) < 2:
            return None
    # The last heat is cut off by the budget, so that no test is left over.
    return Heat(entrants, math.ceil(len(entrants) / 2), tests + (heats == 1))


def _leaders(history: History, left: int) -> list[int]:
    """The incumbent, the best of the recent contests and past incumbents, and the defaults."""
    recent = [step for step in history.steps[-_RECENT:] if step.ranking]
    pool = [number for step in recent for number in (step.incumbent, *step.ranking[:_MOST_LEADERS])]
    ranking = scores.rank(history, [number for number in dict.fromkeys(pool) if number is not None])
    working = [n for n in ranking if not all(map(math.isnan, history.candidates[n].losses.values()))]
    # A good figure from a test or two is mostly luck, so the well tested go first.
    working.sort(key=lambda number: 3 * len(history.candidates[number].losses) < recent[-1].most)
    assert history.incumbent is not None
    first = [history.incumbent] + ([] if history.setup.defaults is None else [0])
    return list(dict.fromkeys(first + working))[: min(_MOST_LEADERS, max(2, len(first) + left // 12))]


def _affordable(slots: Slots, entrants: list[int], first_slot: int, quota: int) -> int:
    """The most slots in a row that `quota` tests can complete for all entrants."""
    count = 0
    while count != slots.limit:
        quota -= len(slots.missing(entrants, slots.window(first_slot + count, 1)))
        if quota < 0:
            break
        count += 1
    return count
