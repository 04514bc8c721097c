"""Decides what a study does next, from its history alone, which is why a study resumes.

The phases are in order: the opening, the tuner's contests, the final race and validation. Each method gives
the next event, or None if it must first see another result.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core import gate
from tuning.core.history import Event, History
from tuning.core.outages import Streak
from tuning.core.pairs import Pairs
from tuning.core.step import Step
from tuning.planning import capping, controls, final_race, goal, selection
from tuning.planning.contests import Contests
from tuning.planning.ledger import Ledger
from tuning.planning.opening import FIRST_TESTS, Opening
from tuning.planning.protocols import Contest, Estimator, Progress, Search, Tuner, check_contest

_EARLIER_LEADERS = 4  # of the earlier vectors are tested afresh, and fewer under a small budget
_IDLE = 30  # contests in a row that need no test, after which the search is over
_SMALL_SHARE = 0.05  # of the search's tests: so few may be unseen, or left unspent, when it ends
_RETRY_SHARE = 0.1  # of the final race is kept for running capped tests again
_UNTRIED = 1_000  # random vectors among which to look for new ones once the tuner has stalled


class Planner:
    def __init__(self, history: History, tuner: Tuner, estimator: Estimator) -> None:
        self._history, self._tuner, self._estimator = history, tuner, estimator
        self._goal, self._start = history.settings.goal, history.settings.start or []
        self._untested: list[Params] | None = None  # starting vectors
        self._pairs = Pairs(history)
        self._cache: dict[str, object] = {}
        self._workers = self._demand = 0
        self._renew()

    def ledger(self, workers: int = 1) -> Ledger:
        """The accounts as they stand now."""
        history, share = self._history, getattr(self._tuner, "final_share", 0.1)
        return Ledger(history, share, workers, gate.parallelism(history, workers))

    def _renew(self) -> None:
        self._ledger = self.ledger(self._workers)
        parallelism = gate.parallelism(self._history, self._workers)
        self._contests = Contests(self._pairs, self._estimator, self._ledger, parallelism)
        # A large contest is planned in parts where the goal's check, or the limits, need its first results.
        if self._goal is not None or self._history.settings.caps:
            self._contests.at_once = max(FIRST_TESTS, parallelism)

    def check_budget(self) -> None:
        """Refuse a budget that cannot hold the smallest first contest that the tuner will pose."""
        search = self._view(room=0)
        if (contest := self._propose(search)) is None:
            raise TuningError(f"{self._tuner!r} proposed no first contest.")
        vectors = len(self._start) + len(contest.points) + len(contest.again)
        self.ledger().require(self._history.settings.budget, vectors * search.tests_per_vector)

    def next_event(self, workers: int, demand: int) -> Event | None:
        """`demand` tests would find a worker soon. Under a lookahead it and `workers` choose no test."""
        history = self._history
        self._workers, self._demand = workers, demand if history.lookahead is None else 0
        return gate.next_event(history, self._decide)

    def _decide(self) -> Event | None:
        history = self._history
        self._renew()
        if not history.contests and not history.stage.closing:
            self._ledger.check_times()
        if self._ledger.must_wait:
            return None
        if event := self._starting():
            return event
        if not history.successes:
            return self._opening()
        if streak := history.streaks.suspect():
            return self._outage_check(streak)
        if event := self._weighting() or self._goal_check() or self._incumbent_check():
            return event
        for step in history.open.values():
            if event := self._contests.advance(step):
                return event
        if history.stage.winner is not None:
            return self._validation()
        if any(self._holds_up(step) for step in history.open.values()):
            return None
        return self._final_race() if history.stage.closing else self._search()

    def _holds_up(self, step: Step) -> bool:
        """Whether nothing new may be posed while this step is open."""
        is_timing = step.kind == "pilot" or (step.kind == "start" and self._history.stage.budget.has_time)
        if is_timing:  # The first tests to end are the shortest, and would mislead.
            return 2 * step.unseen > len(step.tests)
        return step.kind not in ("start", "tuner") or bool(step.backlog and not self._history.stage.closing)

    def _starting(self) -> Event | None:
        """A contest of the starting vectors and the best earlier ones, as far as they have no test yet."""
        history, settings = self._history, self._history.settings
        if self._untested == [] or history.stage.closing or history.stage.is_wound_up:
            return None
        if any(step.kind == "start" for step in history.open.values()):
            return None
        if history.steps and not history.successes:  # The opening has yet to find anything that works.
            return None
        search = self._view(self._room())
        if self._untested is None:
            count = min(_EARLIER_LEADERS, 1 + search.room // 40)
            self._untested = [*self._start, *history.earlier.leaders(settings.space, settings.sign, count)]
        self._untested = [params for params in self._untested if not search.tested(params)]
        if not self._untested or search.room < 1:
            return None
        vectors, first = self._untested[: search.room], self._first_pair
        return self._contests.pose("start", Contest([]), first, search.tests_per_vector, search.rng, vectors)

    # 1. The opening, until a test gives a value.

    def _opening(self) -> Event | None:
        opening = Opening(self._view(room=0), self._pairs, self._contests, self._ledger, self._workers)
        batch = getattr(self._tuner, "batch", None) or 0
        return opening.next_event(batch, lambda: self._next_contest()[1] if self._may_pose() else None)

    # At any time after that: when many tests fail in a row, repeat some that worked.

    def _outage_check(self, streak: Streak) -> Event | None:
        """A check takes the place of another test. Only where none is left is it outside the budget."""
        history, is_validating = self._history, self._history.stage.winner is not None
        is_outage = history.streaks.is_outage(streak)
        if any(is_validating or is_outage or number in history.streaks.checks for number in history.unseen):
            return None
        if is_outage:
            return controls.halt(history, self._workers, streak)
        test = history.streaks.next_check(streak, history.settings.sign, by_clock=history.is_clocked)
        event = self._pairs.tests([(test.candidate, history.origins[test.number][1])])
        is_free = not (self._ledger.left if is_validating else self._ledger.left_before_validation)
        return event | {"repeat": True, "instance": streak.instance, "free": is_free}

    def _weighting(self) -> Event | None:
        history = self._history
        if not history.settings.has_trade_offs or history.stage.closing:
            return None
        spent = history.spent.tests - history.stage.began.tests
        return selection.new_weights(history, spent / max(1, spent + self._ledger.left_for_contests(0)))

    # During the search: when the incumbent seems to have reached the goal, make sure and wind up.

    def _goal_check(self) -> Event | None:
        stage = self._history.stage
        if self._goal is None or stage.closing or stage.is_wound_up:
            return None
        leader, wanted = goal.check(self._history, self._pairs, self._goal)
        if leader is not None:
            return {"event": "goal", "goal": self._goal, "leader": leader, **self._ledger.winding_up()}
        wanted = wanted[: max(0, self._room())]
        return self._contests.admitted(wanted, None) if wanted else None

    def _incumbent_check(self) -> Event | None:
        history = self._history
        if not history.settings.caps or history.stage.closing or history.times.ignore_limits:
            return None
        wanted = capping.incumbent_check(history, self._pairs)
        return self._contests.admitted(wanted, None) if wanted and self._room() > 0 else None

    # 2. The tuner's contests.

    def _search(self) -> Event | None:
        history, contests = self._history, self._contests
        if not self._may_pose():
            return None
        few = contests.may_miss(_SMALL_SHARE * (len(history.tests) - history.stage.start))
        is_complete = len(history.unseen) <= few and not (
            contests.reserved() and not history.stage.is_wound_up
        )
        may_end = history.incumbent is not None and (is_complete or self._ledger.is_overdue)
        if not may_end and self._view(self._room()).room < 1:  # This spares the tuner a fit for each result.
            return None
        contest, event = self._next_contest()
        # A tuner that proposes nothing may only be waiting for a result.
        if event or not may_end or (contest is None and history.open):
            return event
        return self._final_race(contest.favourites if contest else ())

    def _may_pose(self) -> bool:
        is_free = all(step.kind == "pilot" for step in self._history.open.values())
        return is_free or getattr(self._tuner, "asynchronous", False)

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
        is_much = room > _SMALL_SHARE * self._ledger.size
        if is_much and self._ledger.final_share and not history.open:
            return contest, self._contests.truncated(event, room)
        return contest, None

    def _view(self, room: int) -> Search:
        """The study as the tuner sees it, with `room` tests to spend."""
        history, settings = self._history, self._history.settings
        progress = Progress(history.vectors, history.improvements, len(settings.instances), settings.quantile)
        most = len(self._pairs.window(0, max(1, int(self._estimator.tests(progress) + 0.5))))
        rng = np.random.default_rng([len(history.steps), settings.seed])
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
        if history.steps[-1].kind == "pilot":
            return history.next_pair
        if history.steps[-1].kind == "probe" and history.incumbent is not None:
            losses = history.candidates[history.incumbent].losses
            return min(pair for pair, loss in losses.items() if not np.isnan(loss))
        # Contests move on to a pair where the incumbent has timed out, or they would never see that.
        timed_out = [history.origins[number][1] for number in history.incumbent_timeouts[-1:]]
        return max([history.steps[-1].first_pair, *timed_out])

    # 3. The final race, which picks the winner.

    def _final_race(self, favourites: Sequence[int] = ()) -> Event:
        history, left, first = self._history, self._ledger.left_before_validation, self._first_pair
        if history.settings.has_trade_offs:
            return self._final_selection()
        if self._ledger.final_share:
            search = self._view(room=0)
            left -= int(_RETRY_SHARE * left) if history.settings.caps else 0
            race = final_race.FinalRace(
                history, self._pairs, first, left, favourites, self._contests.parallelism
            )
            if (rung := race.next_rung()) is not None:
                contest = Contest([], again=rung.entrants, keep=rung.keep, favourites=race.favourites)
                event = self._contests.pose(rung.kind, contest, first, len(rung.pairs), search.rng)
                return event | {"pairs": rung.pairs, "weights": list((rung.weights or {}).items())}
            if history.settings.deterministic and self._is_stalled() and (untried := self._untried(search)):
                return untried
        assert history.incumbent is not None
        return self._validation_event([history.incumbent], history.stage.validation)

    def _final_selection(self) -> Event:
        history, search = self._history, self._view(room=0)
        predict = partial(selection.Predictions.of_tests, history)
        if hasattr(self._tuner, "predict"):
            predict = partial(self._tuner.predict, search)
        final = selection.FinalSelection(history, self._pairs, self._ledger.left_before_validation, predict)
        if (rung := final.next_rung()) is not None:
            contest = Contest([], again=rung.entrants)
            event = self._contests.pose(rung.kind, contest, rung.pairs[0], len(rung.pairs), search.rng)
            return event | {"pairs": rung.pairs}
        front = final.front()
        return self._validation_event(front, self._ledger.validation_of(front))

    def _validation_event(self, front: list[int], count: int) -> Event:
        pairs = self._pairs.validation([*front, *self._history.default_numbers], count)
        event = {"event": "validation", "winner": front[0], "pairs": pairs}
        return event | {"front": front} if len(front) > 1 else event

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
        vectors = [*stage.front, *history.default_numbers]
        wanted = self._pairs.missing(vectors, stage.validation_pairs)
        if self._pairs.limit:  # A deterministic target's search counts, but not where it was capped.
            capped = ((number, pair) for number in vectors for pair in history.candidates[number].to_retry())
            wanted += [
                (number, pair) for number, pair in dict.fromkeys(capped) if pair in stage.validation_pairs
            ]
        count = 0 if wanted or self._pairs.limit else self._ledger.more_validation
        if (count or not history.unseen) and (event := controls.retraction(history)):
            return event
        if wanted and self._ledger.left > 0:
            return self._contests.tests(None, wanted, self._ledger.left, "validation")
        if count:
            return self._validation_event(stage.front, count)
        if history.unseen:
            return None
        return self._outage_check(streak) if (streak := history.last_suspect()) else {"event": "end"}
