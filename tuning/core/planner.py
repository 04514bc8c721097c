"""Decides what a study does next, from its history alone, which is why a study resumes.

The phases are in order: the opening, the tuner's contests, the final race and validation. Each method gives
the next event, or None if it must first see another result.
"""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from tuning._base.errors import TuningError
from tuning.core import controls, final_race, gate
from tuning.core.contests import Contests
from tuning.core.history import Event, History
from tuning.core.ledger import Ledger
from tuning.core.pairs import Pairs
from tuning.core.protocols import Contest, Estimator, Progress, Search, Tuner, check_contest

_OPENING = 8  # tests that may fail before the study doubts the target, unless a batch or lookahead is larger
_PROBES = 12  # random vectors, each on a seed of its own, to try if all of those fail
_IDLE = 30  # contests in a row that need no test, after which the search is over
_SMALL_SHARE = 0.05  # of the search's tests: so few may be unseen, or left unspent, when it ends
_UNTRIED = 1_000  # random vectors among which to look for new ones once the tuner has stalled


class Planner:
    def __init__(self, history: History, tuner: Tuner, estimator: Estimator, ledger: Ledger) -> None:
        self._history, self._tuner, self._estimator, self._ledger = history, tuner, estimator, ledger
        self._pairs = Pairs(history)
        self._contests = Contests(history, self._pairs, estimator, ledger)
        self._cache: dict[str, object] = {}
        self._workers = self._demand = 0

    def first_cost(self) -> int:
        """The tests in the smallest first contest that the tuner will pose."""
        search = self._view(room=0)
        if (contest := self._propose(search)) is None:
            raise TuningError(f"{self._tuner!r} proposed no first contest.")
        return (len(contest.points) + len(contest.again)) * search.tests_per_vector

    def next_event(self, workers: int, demand: int) -> Event | None:
        """`demand` tests would find a worker soon. Under a lookahead it and `workers` choose no test."""
        history = self._history
        self._contests.parallelism = gate.parallelism(history, workers)
        self._workers, self._demand = workers, demand if history.lookahead is None else 0
        return gate.next_event(history, self._decide)

    def _decide(self) -> Event | None:
        history = self._history
        if not history.successes:
            return self._opening()
        if controls.suspects_outage(history, self._left_for_repeats):
            return self._outage_check()
        for step in history.open.values():
            if event := self._contests.advance(step):
                return event
        if history.stage.winner is not None:
            return self._validation()
        if any(step.kind != "tuner" or step.backlog for step in history.open.values()):
            return None
        return self._final_race() if history.stage.closing else self._search()

    # 1. The opening, until a test gives a value. It is short, so that a broken target costs little.

    def _opening(self) -> Event | None:
        history = self._history
        was_probed = bool(history.steps) and history.steps[-1].kind == "probe"
        if was_probed or (history.tests and not history.unseen):
            return None if history.unseen else self._probe(was_probed)
        size = max(_OPENING, getattr(self._tuner, "batch", None) or 0, (history.lookahead or 0) + 1)
        # Without a lookahead, every worker that asks gets a test until that many have failed.
        count = max(size - len(history.tests), history.lookahead is None and history.failures < size)
        if count <= 0:
            return None
        for step in history.open.values():
            if wanted := step.backlog or ([] if step.tests else self._contests.allot(step)):
                return self._contests.tests(step, wanted, count)
        return self._next_contest()[1] if self._may_pose() else None

    def _probe(self, was_probed: bool) -> Event:
        """Every test has failed: find out whether the vectors, the seeds or the target are to blame."""
        history, step, left = self._history, self._history.steps[-1], self._ledger.left_before_validation
        if was_probed:
            own = zip(step.entrants, itertools.cycle(self._pairs.window(step.first_pair, len(step.entrants))))
            wanted = [(n, pair) for n, pair in dict.fromkeys(own) if pair not in history.candidates[n].tests]
            wanted = wanted[:left]
            return self._pairs.tests(wanted, step) if wanted else controls.halt(history, self._workers)
        if not left:
            return controls.halt(history, self._workers)
        # After a halt, other vectors are tried: the target may work in a small part of the space.
        rng = np.random.default_rng([len(history.steps), history.setup.seed, history.halts])
        points = dataclasses.replace(self._view(room=0), rng=rng).hypercube(min(_PROBES, left))
        return self._contests.pose("probe", Contest(points), history.next_pair, 1, rng)

    # At any time after that: when many tests fail in a row, repeat some that worked.

    @property
    def _left_for_repeats(self) -> int:
        is_validating = self._history.stage.winner is not None
        return self._ledger.left if is_validating else self._ledger.left_before_validation

    def _outage_check(self) -> Event | None:
        history = self._history
        if not history.repeats.isdisjoint(history.unseen):
            return None
        if self._left_for_repeats and (test := controls.to_repeat(history)) is not None:
            return self._pairs.tests([(test.candidate, history.origins[test.number][1])]) | {"repeat": True}
        return None if history.unseen else controls.halt(history, self._workers)

    # 2. The tuner's contests.

    def _search(self) -> Event | None:
        history, contests = self._history, self._contests
        if not self._may_pose():
            return None
        few = contests.may_miss(_SMALL_SHARE * (len(history.tests) - history.stage.start))
        may_end = history.incumbent is not None and len(history.unseen) <= few and not contests.reserved()
        if not may_end and self._view(self._room()).room < 1:  # This spares the tuner a fit for each result.
            return None
        contest, event = self._next_contest()
        # A tuner that proposes nothing may only be waiting for a result.
        if event or not may_end or (contest is None and history.open):
            return event
        return self._final_race(contest.favourites if contest else ())

    def _may_pose(self) -> bool:
        return not self._history.open or getattr(self._tuner, "asynchronous", False)

    def _room(self) -> int:
        history = self._history
        screening = final_race.screening_need(history) if history.contests and self._ledger.final_share else 0
        room = self._ledger.left_for_contests(screening) - self._contests.reserved()
        # A contest on new pairs leaves less to screen, which would make room for one more vector each time.
        return 0 if screening and room < 2 * history.contests[-1].most else room

    def _next_contest(self) -> tuple[Contest | None, Event | None]:
        """What the tuner proposes, and its event if the budget has room for it, or for much of it."""
        history, room = self._history, self._room()
        search = self._view(room)
        if self._is_stalled() or (contest := self._propose(search)) is None:
            return None, None
        first, most = self._first_pair, search.tests_per_vector
        if (contest.fresh or len(contest.instances)) and history.steps:
            first = max(history.next_pair, first + most)
        event = self._contests.pose("tuner", contest, first, most, search.rng)
        if (cost := sum(self._contests.costs(event).values())) <= room:
            return contest, event
        if not history.tests:
            raise TuningError(
                f"The first contest of {self._tuner!r} takes {cost} tests; the budget leaves {room}."
            )
        is_much = room > _SMALL_SHARE * (history.stage.budget - history.stage.start)
        if is_much and self._ledger.final_share and not history.open:
            return contest, self._contests.truncated(event, room)
        return contest, None

    def _view(self, room: int) -> Search:
        """The study as the tuner sees it, with `room` tests to spend."""
        history, setup = self._history, self._history.setup
        progress = Progress(history.vectors, history.improvements, len(setup.instances), setup.quantile)
        most = len(self._pairs.window(0, max(1, int(self._estimator.tests(progress) + 0.5))))
        rng = np.random.default_rng([len(history.steps), setup.seed])
        return Search(history, rng, most, max(0, room) // most, self._cache, self._demand // most)

    def _propose(self, search: Search) -> Contest | None:
        if (contest := self._tuner.propose(search)) is not None:
            check_contest(contest, self._tuner, search)
        return contest

    def _is_stalled(self) -> bool:
        recent = self._history.contests[-_IDLE:]
        return len(recent) == _IDLE and not any(step.tests for step in recent)

    @property
    def _first_pair(self) -> int:
        """Where the last step's pairs began or, after a probe, the first that is known to work."""
        history = self._history
        if not history.steps:
            return 0
        if history.steps[-1].kind == "probe" and history.incumbent is not None:
            losses = history.candidates[history.incumbent].losses
            return min(pair for pair, loss in losses.items() if not np.isnan(loss))
        return history.steps[-1].first_pair

    # 3. The final race, which picks the winner.

    def _final_race(self, favourites: Sequence[int] = ()) -> Event:
        history, left, first = self._history, self._ledger.left_before_validation, self._first_pair
        if self._ledger.final_share:
            search = self._view(room=0)
            race = final_race.FinalRace(
                history, self._pairs, first, left, favourites, self._contests.parallelism
            )
            if (rung := race.next_rung()) is not None:
                contest = Contest([], again=rung.entrants, keep=rung.keep, favourites=race.favourites)
                event = self._contests.pose(rung.kind, contest, first, len(rung.pairs), search.rng)
                return event | {"pairs": rung.pairs, "weights": list((rung.weights or {}).items())}
            if history.setup.deterministic and self._is_stalled() and (untried := self._untried(search)):
                return untried
        assert history.incumbent is not None
        pairs = self._pairs.validation(
            [history.incumbent, *history.default_numbers], history.stage.validation
        )
        return {"event": "validation", "winner": history.incumbent, "pairs": pairs}

    def _untried(self, search: Search) -> Event | None:
        """The tuner keeps proposing vectors that are known, so random new ones challenge the winner."""
        space, every = search.space, list(self._pairs.onwards(0))
        points = {point.tobytes(): point for point in space.snap(search.sample(_UNTRIED))}
        new = [point for point in points.values() if not search.tested(space.repair(point, search.rng))]
        left = self._ledger.left_before_validation - len(self._pairs.missing([search.incumbent], every))
        if not new or left < len(every):
            return None
        contest = Contest(new[: left // len(every)], again=[search.incumbent])
        return self._contests.pose("final", contest, self._first_pair, len(every), search.rng) | {
            "pairs": every
        }

    # 4. Validation of the winner and the defaults, on pairs that had no say in the choice.

    def _validation(self) -> Event | None:
        history, stage = self._history, self._history.stage
        assert stage.winner is not None
        wanted = self._pairs.missing([stage.winner, *history.default_numbers], stage.validation_pairs)
        if wanted and self._ledger.left:
            return self._contests.tests(None, wanted, self._ledger.left)
        return None if history.unseen else {"event": "end"}
