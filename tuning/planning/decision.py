"""What a phase is, and what it has at hand for one decision."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tuning._base.errors import TuningError
from tuning.core import gate
from tuning.core.budget import State
from tuning.core.history import Event, History
from tuning.planning.capping import limits_of
from tuning.planning.contests import Contests
from tuning.planning.ledger import Ledger
from tuning.planning.protocols import Contest, Estimator, Progress, Search, Tuner, check_contest

WAIT: Event = {"event": "wait"}  # A result must be seen before anything else is done. It is never stored.
SEARCHING: tuple[State, ...] = ("search", "winding up")

# Tests that may fail before the study doubts the target, unless a batch or the lookahead is larger.
FIRST_TESTS = 8
SMALL_SHARE = 0.05  # of the search's tests: so few may be unseen, or left unspent, when it ends
_IDLE = 30  # contests in a row that need no test, after which the search is over
# Seeds that a study should meet, by its budget. With 15, a failure on 30% of seeds shows in 99.5% of studies;
# with 30, one on 10% of seeds shows in 96%.
_SCREENED = 15, 30


class Phase(ABC):
    """A part of a study's course. `planner.phases_of` lists them in order."""

    during: ClassVar[tuple[State, ...]] = (*SEARCHING, "race", "validation")  # when it is asked

    @abstractmethod
    def next_event(self, now: "Decision") -> Event | None:
        """An event, or `WAIT`, or None to leave the decision to the next phase."""


class Decision:
    """The study as it stands for one decision. `demand` tests would soon find a worker."""

    def __init__(
        self,
        history: History,
        tuner: Tuner,
        estimator: Estimator,
        cache: dict[str, Any],
        workers: int = 1,
        demand: int = 0,
    ) -> None:
        self.history, self.tuner, self.workers = history, tuner, workers
        self._estimator, self._cache, self._demand = estimator, cache, demand
        self.parallelism = gate.parallelism(history, workers)
        final_share = getattr(tuner, "final_share", history.settings.aim.race_share)
        self.ledger = Ledger(history, final_share, workers, self.parallelism)
        self.limits = limits_of(history)
        self.contests = Contests(estimator, self.ledger, self.limits, self.parallelism)
        # A large contest is planned in parts where the goal's check, or the limits, need its first results.
        if history.settings.goal is not None or self.limits.adapts:
            self.contests.at_once = max(FIRST_TESTS, self.parallelism)
        self.favourites: Sequence[int] = ()  # the tuner's last, once its search has ended

    @cached_property
    def room(self) -> int:
        """The tests that are left for new contests."""
        history = self.history
        screening = self.screening_need if history.contests and self.ledger.final_share else 0
        room = self.ledger.left_for_contests(screening) - self.contests.reserved()
        # Stop when fewer than two vectors fit. Each contest shrinks the screening reserve, so the search
        # would otherwise go on one vector at a time.
        return 0 if screening and room < 2 * history.contests[-1].most else room

    @property
    def screening_need(self) -> int:
        """The pairs that the search has yet to meet."""
        return self.history.pairs.to_meet(min(max(self.history.stage.end // 10, _SCREENED[0]), _SCREENED[1]))

    def search(self, room: int) -> Search:
        """The study as the tuner sees it, with `room` tests to spend."""
        history, settings = self.history, self.history.settings
        progress = Progress(history.vectors, history.improvements, len(settings.instances), settings.quantile)
        most = len(history.pairs.window(0, max(1, int(self._estimator.tests(progress) + 0.5))))
        rng = np.random.default_rng([len(history.steps), settings.seed])
        return Search(history, rng, most, max(0, room) // most, self._cache, self._demand // most)

    def proposal(self, search: Search) -> Contest | None:
        if (contest := self.tuner.propose(search)) is not None:
            check_contest(contest, self.tuner, search)
        return contest

    @property
    def may_ask_tuner(self) -> bool:
        is_free = all(step.kind == "pilot" for step in self.history.open.values())
        return is_free or getattr(self.tuner, "asynchronous", False)

    @property
    def is_stalled(self) -> bool:
        recent = self.history.contests[-_IDLE:]
        return len(recent) == _IDLE and not any(step.tests for step in recent)

    def next_contest(self) -> tuple[Contest | None, Event | None]:
        """What the tuner proposes, and its event if the budget has room for it, or for much of it."""
        history, room, search = self.history, self.room, self.search(self.room)
        if self.is_stalled or (contest := self.proposal(search)) is None:
            return None, None
        first, most = self.first_pair, search.tests_per_vector
        if (contest.fresh or len(contest.instances)) and history.steps:
            first = max(history.pairs.next, first + most)
        event = self.contests.pose("tuner", contest, first, most, search.rng)
        if (cost := sum(self.contests.costs(event).values())) <= room:
            return contest, event
        if not history.tests:
            raise TuningError(
                f"The first contest of {self.tuner!r} takes {cost} tests; the budget leaves {room}."
            )
        if room > SMALL_SHARE * self.ledger.size and self.ledger.final_share and not history.open:
            return contest, self.contests.truncated(event, room)
        return contest, None

    @property
    def first_pair(self) -> int:
        """Where the last step's pairs began or, after a probe, the first that is known to work."""
        history = self.history
        if not history.steps:
            return 0
        if history.steps[-1].kind == "pilot":
            return history.pairs.next
        if history.steps[-1].kind == "probe" and history.incumbent is not None:
            losses = history.candidates[history.incumbent].losses
            return min(pair for pair, loss in losses.items() if not np.isnan(loss))
        # Contests move on to a pair where the incumbent has timed out, or they would never see that.
        timed_out = history.observations.capping.incumbent_timeouts[-1:]
        return max([history.steps[-1].first_pair, *(history.tests.pairs[number] for number in timed_out)])

    def validating(self, front: list[int], count: int) -> Event:
        """The event that gives these vectors, the winner first, `count` tests each."""
        pairs = self.history.pairs.validation([*front, *self.history.references(self.history.stage)], count)
        event = {"event": "validation", "winner": front[0], "pairs": pairs}
        return event | {"front": front} if len(front) > 1 else event
