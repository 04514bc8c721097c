"""A contest's course: it is posed, gets its tests in rounds, and ends with a ranking. Several may be open."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params, TestPhase
from tuning.core import scores
from tuning.core.budget import UNLIMITED
from tuning.core.candidate import Candidate
from tuning.core.history import Event
from tuning.core.step import Step, Wanted
from tuning.planning import capping, controls
from tuning.planning.ledger import Ledger
from tuning.planning.protocols import Contest, Estimator, Race


class Contests:
    """The contests as they stand for one decision. `gate.parallelism` gives `parallelism`."""

    def __init__(
        self, estimator: Estimator, ledger: Ledger, limits: capping.Limits, parallelism: int
    ) -> None:
        self.history, self.ledger = ledger.history, ledger
        self._pairs, self._estimator, self._limits = ledger.history.pairs, estimator, limits
        self.parallelism = parallelism
        self.at_once = UNLIMITED  # the most tests to plan in one event

    def may_miss(self, tests: float) -> int:
        """How many unseen tests a decision may do without: `tests`, if there are workers to keep busy."""
        # Where means can be exact, each of the last results may be the best.
        return int(tests) if self.parallelism and self._pairs.is_random else 0

    def pose(
        self,
        kind: str,
        contest: Contest,
        first: int,
        most: int,
        rng: np.random.Generator,
        vectors: Sequence[Params] = (),
    ) -> Event:
        """`vectors` enter exactly as they are, which a point of the unit cube could not ensure."""
        space = self.history.settings.space
        points = np.array(contest.points, dtype=float).reshape(-1, len(space)).clip(0, 1)
        repaired = [space.repair(point, rng) for point in points]
        numbers, new = self.history.candidates.enter([*vectors, *repaired])
        chosen = self._pairs.on_instances(contest.instances, first) if most == 1 else []
        optional = {"pairs": chosen, "best_time": contest.best_time}
        return {key: value for key, value in optional.items() if value} | {
            "event": "contest",
            "contest": len(self.history.steps),
            "kind": kind,
            "new": new,
            "points": points.tolist(),
            "entrants": [*numbers, *map(int, contest.again)],
            "rivals": list(map(int, contest.rivals)),
            "favourites": list(map(int, contest.favourites)),
            "keep": int(contest.keep),
            "first_pair": first,
            "most": most,
            "state": json.loads(json.dumps(contest.state)),  # as a resumed study would read it
        }

    def costs(self, posed: Event) -> dict[int, int]:
        """The tests that each entrant but the incumbent needs, at the contest's largest count."""
        history, window = self.history, self._pairs.window(posed["first_pair"], posed["most"])
        if "pairs" in posed:
            return dict(Counter(number for number, _ in self._in_turn(posed["entrants"], posed["pairs"])))
        return {
            number: len(self._pairs.missing([number], window) if number < len(history.candidates) else window)
            for number in posed["entrants"]
            if number != history.incumbent
        }

    def truncated(self, posed: Event, room: int) -> Event | None:
        """The contest with as many entrants as `room` tests allow, but for those that had such a turn."""
        earlier = itertools.takewhile(lambda step: step.kind == "truncated", reversed(self.history.steps))
        done = {number for step in earlier for number in step.entrants}
        entrants, known = [], len(self.history.candidates)
        for number, cost in self.costs(posed).items():
            if cost and number not in done:
                if (room := room - cost) < 0:
                    break
                entrants.append(number)
        # New candidates are numbered in the order of entry, so those that are kept keep their numbers.
        new = posed["new"][: sum(number >= known for number in entrants)]
        cut: dict[str, Any] = {"kind": "truncated", "points": [], "rivals": [], "keep": 1, "state": None}
        return posed | cut | {"entrants": entrants, "new": new} if entrants else None

    def reserved(self) -> int:
        """The tests that the open contests may still take."""
        return sum(len(self._to_come(step)) for step in self.history.open.values())

    def _to_come(self, step: Step) -> Wanted:
        return self.allot(step) if _is_split(step) else self._pairs.missing(step.entrants, self._window(step))

    def tests(self, step: Step | None, wanted: Wanted, count: int, phase: TestPhase = "search") -> Event:
        """The first `count` of the wanted tests, or fewer. The others become the step's backlog."""
        count = min(count, self.at_once)
        event = self.admitted(wanted[:count], step, phase, capped=phase == "search")
        rest = wanted[len(event["tests"]) :]
        if step is None or step.is_racing or step.backlog or not rest:  # A rung knows what it lacks.
            return event
        return event | {"backlog": rest}

    def admitted(
        self, wanted: Wanted, step: Step | None, phase: TestPhase = "search", capped: bool = False
    ) -> Event:
        """The event for as many of the tests as the time budgets admit now, with their limits."""
        timeout = self.history.settings.cutoff
        limits = self.ledger.admit([self._limits.of(*test) if capped else timeout for test in wanted])
        event = self.planned(wanted[: len(limits)], step, phase)
        if self.history.spent.compute_time < (total := self.history.stage.budget.compute_time) < math.inf:
            event["until"] = total
        if set(limits) == {timeout}:
            return event
        return event | {"limits": [None if limit == math.inf else limit for limit in limits]}

    def planned(self, wanted: Wanted, step: Step | None = None, phase: TestPhase = "search") -> Event:
        """The event that adds tests to the table, whatever the budget."""
        contest, first = None if step is None else step.number, len(self.history.tests)
        tests = self._pairs.drawn(wanted)
        return {"event": "tests", "contest": contest, "first": first, "phase": phase, "tests": tests}

    def advance(self, step: Step) -> Event | None:
        """An open contest's next tests, or its ranking; None while it waits for results."""
        if event := self.offer(step, step.backlog):
            return event
        may_wait = not self.ledger.is_overdue
        if step.unseen and may_wait:
            return None
        entrants, holder = list(dict.fromkeys(step.entrants)), self._holder(step)
        is_waiting = may_wait and self.unseen([*entrants, *holder], self._window(step))  # for other contests
        if step.kind != "probe" and not (is_waiting and step.tests):
            wanted = self.allot(step) or ([] if is_waiting else self.controls(step, [*entrants, *holder]))
            wanted = list(dict.fromkeys([*self._reruns(step, entrants, holder), *wanted]))
            if event := self.offer(step, wanted):
                return event
        return None if is_waiting else self._conclude(step, entrants, holder)

    def _reruns(self, step: Step, entrants: list[int], holder: list[int]) -> Wanted:
        """Capped tests to run again as a contest begins. The first enters the defaults, however slow."""
        history = self.history
        if step.tests or len(history.contests) < 2:
            return []
        outgrown = capping.outgrown(history, entrants, self._window(step))
        return outgrown + capping.reruns(history, [*step.entrants[len(step.points) :], *holder])

    def _conclude(self, step: Step, entrants: list[int], holder: list[int]) -> Event:
        """The ranking, or the tests that its best entrant needs before it can become the incumbent."""
        history, observations = self.history, self.history.observations
        ranking = scores.rank(observations, list(dict.fromkeys([*entrants, *step.rivals])))
        if self._is_superseded(step):
            return ranked(step, ranking, history.incumbent)
        if step.favourites or _is_split(step):
            working = [number for number in step.favourites if history.candidates[number].works]
            return ranked(step, ranking, (working or [self._or_incumbent(ranking[0])])[0])
        # The best entrant takes over only if it beats the incumbent on the full window of pairs.
        best = next((number for number in ranking if number in entrants and number not in holder), ranking[0])
        if holder:
            shared = history.candidates[best].losses.keys() & history.candidates[holder[0]].losses.keys()
            best = scores.rank(observations, [*holder, best], sorted(shared))[0]
        best = self._or_incumbent(best)
        if step.kind != "probe" and (wanted := self._pairs.missing([best], self._window(step))):
            if wanted == self._affordable(step, wanted):
                return self.tests(step, wanted, len(wanted))
            best = [*holder, best][0]
        return ranked(step, ranking, best)

    def offer(self, step: Step, wanted: Wanted) -> Event | None:
        """The event for those of the tests that are still needed and affordable, if there are any."""
        wanted = self._affordable(step, wanted)
        return self.tests(step, wanted, len(wanted)) if wanted else None

    def _or_incumbent(self, best: int) -> int:
        """All entrants may have been capped, or have had no time for a test."""
        history = self.history
        candidate = history.candidates[best]
        if candidate.works or (candidate.failures and history.incumbent is not None):
            return best
        return self.or_any_that_works(best if history.incumbent is None else history.incumbent)

    def allot(self, step: Step) -> Wanted:
        """The tests that the estimator asks for, and those that the incumbent needs to be compared."""
        if _is_split(step):
            return self._in_turn(step.entrants, step.pairs)
        history, window = self.history, self._window(step)
        entrants = list(dict.fromkeys(step.entrants))
        everyone = list(dict.fromkeys([*entrants, *step.rivals]))
        records = [history.candidates[number] for number in entrants]
        counts = [_pairs_done(one, window) for one in records]
        table = partial(scores.weighted_table, history.observations, everyone, window)
        race = Race(counts, len(window), step.keep, table)
        if len(allotted := list(self._estimator.allot(race))) != len(entrants):
            raise TuningError(
                f"{self._estimator!r} allotted {len(allotted)} counts to {len(entrants)} entrants."
            )
        wanted = [
            (number, pair)
            for k, pair in enumerate(window)
            for number, one, count in zip(entrants, records, allotted, strict=True)
            if k < max(1, count) and pair not in one.tests and not one.rejected
        ]
        return list(dict.fromkeys(wanted + self._pairs.missing(self._holder(step), window)))

    def _in_turn(self, entrants: list[int], pairs: list[int]) -> Wanted:
        """One pair for each entrant, less the tests that exist."""
        known = self.history.candidates
        wanted = dict.fromkeys(zip(entrants, itertools.cycle(pairs)))
        return [(n, pair) for n, pair in wanted if n >= len(known) or pair not in known[n].tests]

    def or_any_that_works(self, leader: int) -> int:
        history = self.history
        others = [] if history.candidates[leader].works else scores.pool(history.observations)
        return scores.rank(history.observations, others)[0] if others else leader

    def _window(self, step: Step) -> Sequence[int]:
        return step.pairs or self._pairs.window(step.first_pair, step.most)

    def unseen(self, candidates: Sequence[int], pairs: Iterable[int]) -> int:
        history = self.history
        met = [history.candidates[number].tests for number in candidates] if history.tests.unseen else []
        return sum(tests.get(pair) in history.tests.unseen for pair in pairs for tests in met)

    def _is_superseded(self, step: Step) -> bool:
        """Whether a model or the final race has named an incumbent with more knowledge than this step has."""
        later = self.history.steps[step.number + 1 :]
        is_named = any(one.ranking and (one.favourites or step.kind in ("start", "pilot")) for one in later)
        return is_named or self.history.stage.closing

    def _holder(self, step: Step) -> list[int]:
        """The incumbent, if the step's best entrant is to challenge it."""
        incumbent = self.history.incumbent
        if incumbent is None or step.favourites or _is_split(step) or self._is_superseded(step):
            return []
        return [incumbent]

    def controls(self, step: Step, entrants: list[int]) -> Wanted:
        history = self.history
        if not history.observations.failures or not self.ledger.final_share:
            return []
        rng = np.random.default_rng([len(history.tests), history.settings.seed])
        distinct = list(dict.fromkeys(entrants))
        return controls.for_failed_pairs(history.observations, self._window(step), distinct, rng)

    def _affordable(self, step: Step, wanted: Wanted) -> Wanted:
        """Those of the tests that are still needed, as far as the budget goes."""
        history = self.history
        is_race = step.is_racing
        if not wanted or (not is_race and history.stage.state != "search"):
            return []
        records = ((history.candidates[number], number, pair) for number, pair in wanted)
        needed = [
            (number, pair)
            for one, number, pair in records
            if not one.rejected and one.tests.get(pair) == one.capped.get(pair)  # no test, or a capped one
        ]
        return needed[: self.ledger.left_before_validation if is_race else self.ledger.left_for_open_contests]


def _pairs_done(candidate: Candidate, window: Sequence[int]) -> int:
    """How many pairs at the start of the window need no more tests."""
    lacking = (place for place, pair in enumerate(window) if pair not in candidate.losses)
    return len(window) if candidate.rejected else next(lacking, len(window))


def _is_split(step: Step) -> bool:
    """Whether the tuner has split the entrants among instances, so that each gets one test."""
    return step.kind in ("pilot", "tuner", "truncated") and bool(step.pairs)


def ranked(step: Step, ranking: list[int], incumbent: int | None) -> Event:
    return {"event": "ranking", "contest": step.number, "ranking": ranking, "incumbent": incumbent}
