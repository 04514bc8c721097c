"""A contest's course: it is posed, gets its tests in rounds, and ends with a ranking. Several may be open."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params, Phase
from tuning.core import scores
from tuning.core.budget import UNLIMITED
from tuning.core.history import Event
from tuning.core.pairs import Pairs
from tuning.core.step import Step, Wanted
from tuning.planning import capping, controls
from tuning.planning.ledger import Ledger
from tuning.planning.protocols import Contest, Estimator, Race

# With many workers, waiting for a rung's slowest tests would idle the rest. So it ends with this share out.
_STRAGGLERS = 0.25
# The tests that are late may be those that hang, so the winner must have all but this share of its own.
_WINNERS_STRAGGLERS = 0.05
_FEWEST_TO_DECIDE = 3  # shared pairs


class Contests:
    """The contests as they stand for one decision. `gate.parallelism` gives `parallelism`."""

    def __init__(self, pairs: Pairs, estimator: Estimator, ledger: Ledger, parallelism: int) -> None:
        self._history, self._pairs, self._estimator, self._ledger = ledger.history, pairs, estimator, ledger
        self.parallelism = parallelism
        self.at_once = UNLIMITED  # the most tests to plan in one event

    def may_miss(self, tests: float) -> int:
        """How many unseen tests a decision may do without: `tests`, if there are workers to keep busy."""
        # A deterministic target's last results are exact, and one of them may be the best.
        return int(tests) if self.parallelism and not self._history.settings.deterministic else 0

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
        space = self._history.settings.space
        points = np.array(contest.points, dtype=float).reshape(-1, len(space)).clip(0, 1)
        numbers, new = self._history.enter([*vectors, *(space.repair(point, rng) for point in points)])
        chosen = self._pairs.on_instances(contest.instances, first) if most == 1 else []
        optional = {"pairs": chosen, "best_time": contest.best_time}
        return {key: value for key, value in optional.items() if value} | {
            "event": "contest",
            "contest": len(self._history.steps),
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
        history, window = self._history, self._pairs.window(posed["first_pair"], posed["most"])
        if "pairs" in posed:
            return dict(Counter(number for number, _ in self._in_turn(posed["entrants"], posed["pairs"])))
        return {
            number: len(self._pairs.missing([number], window) if number < len(history.candidates) else window)
            for number in posed["entrants"]
            if number != history.incumbent
        }

    def truncated(self, posed: Event, room: int) -> Event | None:
        """The contest with as many entrants as `room` tests allow, but for those that had such a turn."""
        earlier = itertools.takewhile(lambda step: step.kind == "truncated", reversed(self._history.steps))
        done = {number for step in earlier for number in step.entrants}
        entrants, known = [], len(self._history.candidates)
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
        return sum(
            len(
                self.allot(step)
                if _is_split(step)
                else self._pairs.missing(step.entrants, self._window(step))
            )
            for step in self._history.open.values()
        )

    def tests(self, step: Step | None, wanted: Wanted, count: int, phase: Phase = "search") -> Event:
        """The first `count` of the wanted tests, or fewer. The others become the step's backlog."""
        count = min(count, self.at_once)
        event = self.admitted(wanted[:count], step, phase, capped=phase == "search")
        rest = wanted[len(event["tests"]) :]
        if step is None or step.is_racing or step.backlog or not rest:  # A rung knows what it lacks.
            return event
        return event | {"backlog": rest}

    def admitted(
        self, wanted: Wanted, step: Step | None, phase: Phase = "search", capped: bool = False
    ) -> Event:
        """The event for as many of the tests as the time budgets admit now, with their limits."""
        timeout = self._history.settings.cutoff
        limits = [timeout] * len(wanted)
        if capped:
            caps = capping.Limits(self._history)
            limits = [caps.of(number, pair, self._pairs.instance(pair) or 0) for number, pair in wanted]
        limits = self._ledger.admit(limits)
        event = self._pairs.tests(wanted[: len(limits)], step, phase)
        if self._history.spent.compute_time < (total := self._history.stage.budget.compute_time) < math.inf:
            event["until"] = total
        if set(limits) == {timeout}:
            return event
        return event | {"limits": [None if limit == math.inf else limit for limit in limits]}

    def advance(self, step: Step) -> Event | None:
        """An open contest's next tests, or its ranking; None while it waits for results."""
        if step.is_racing:
            return self._advance_rung(step)
        if wanted := self._affordable(step, step.backlog):
            return self.tests(step, wanted, len(wanted))
        may_wait = not self._ledger.is_overdue
        if step.unseen and may_wait:
            return None
        history, window, holder = self._history, self._window(step), self._holder(step)
        entrants = list(dict.fromkeys(step.entrants))
        is_waiting = may_wait and self._unseen([*entrants, *holder], window)  # for tests of other contests
        if step.kind != "probe" and not (is_waiting and step.tests):
            wanted = self.allot(step) or ([] if is_waiting else self._controls(step, [*entrants, *holder]))
            # The first contest enters the defaults whether or not they are any good.
            if not step.tests and len(history.contests) > 1:
                wanted = capping.retries(history, [*step.entrants[len(step.points) :], *holder]) + wanted
                wanted = list(dict.fromkeys([*capping.outgrown(history, entrants, window), *wanted]))
            if wanted := self._affordable(step, wanted):
                return self.tests(step, wanted, len(wanted))
        if is_waiting:
            return None
        ranking = scores.rank(history, list(dict.fromkeys([*entrants, *step.rivals])))
        if self._is_superseded(step):
            return _ranking(step, ranking, history.incumbent)
        if step.favourites or _is_split(step):
            working = [number for number in step.favourites if history.candidates[number].works]
            return _ranking(step, ranking, (working or [self._or_incumbent(ranking[0])])[0])
        # The best entrant takes over only if it beats the incumbent on the full window of pairs.
        best = next((number for number in ranking if number in entrants and number not in holder), ranking[0])
        if holder:
            shared = history.candidates[best].losses.keys() & history.candidates[holder[0]].losses.keys()
            best = scores.rank(history, [*holder, best], sorted(shared))[0]
        best = self._or_incumbent(best)
        if step.kind != "probe" and (wanted := self._pairs.missing([best], window)):
            if wanted == self._affordable(step, wanted):
                return self.tests(step, wanted, len(wanted))
            best = [*holder, best][0]
        return _ranking(step, ranking, best)

    def _or_incumbent(self, best: int) -> int:
        """All entrants may have been capped, or have had no time for a test."""
        history = self._history
        candidate = history.candidates[best]
        if candidate.works or (candidate.failures and history.incumbent is not None):
            return best
        return self._or_any_that_works(best if history.incumbent is None else history.incumbent)

    def allot(self, step: Step) -> Wanted:
        """The tests that the estimator asks for, and those that the incumbent needs to be compared."""
        if _is_split(step):
            return self._in_turn(step.entrants, step.pairs)
        history, window = self._history, self._window(step)
        entrants = list(dict.fromkeys(step.entrants))
        everyone = list(dict.fromkeys([*entrants, *step.rivals]))
        records = [history.candidates[number] for number in entrants]
        counts = [
            next(
                (k for k, pair in enumerate(window) if pair not in one.losses and not one.rejected),
                len(window),
            )
            for one in records
        ]
        race = Race(counts, len(window), step.keep, lambda: scores.weighted_table(history, everyone, window))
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
        known = self._history.candidates
        wanted = dict.fromkeys(zip(entrants, itertools.cycle(pairs)))
        return [(n, pair) for n, pair in wanted if n >= len(known) or pair not in known[n].tests]

    def _advance_rung(self, step: Step) -> Event | None:
        """A part of the final race. All its entrants get all its pairs, so no estimator is asked."""
        history, everyone = self._history, list(dict.fromkeys(step.entrants))
        entrants = [n for n in everyone if not capping.is_hopeless(history, n)] or everyone
        unseen = self._unseen(entrants, step.pairs)
        wanted = self._affordable(step, self._pairs.missing(entrants, step.pairs))
        if not (wanted or unseen or step.unseen):
            wanted = self._affordable(step, self._controls(step, entrants))
        if wanted:
            return self.tests(step, wanted, len(wanted))
        may_wait = not self._ledger.is_overdue
        if may_wait and max(unseen, step.unseen) > self.may_miss(_STRAGGLERS * len(step.tests)):
            return None
        # A vector may be slow and yet the best, so none is judged on less than half of its tests.
        if may_wait and unseen and any(2 * self._unseen([n], step.pairs) > len(step.pairs) for n in entrants):
            return None
        records = [history.candidates[number] for number in entrants]
        shared = [pair for pair in step.pairs if all(pair in one.losses or one.rejected for one in records)]
        if wanted := self._affordable(step, self._misleading_bounds(entrants, shared, step)):
            return self.tests(step, wanted, len(wanted))
        if may_wait and any(one.tests[pair] in history.unseen for one in records for pair in one.capped):
            return None
        if step.kind == "screening":
            return _ranking(step, entrants, self._or_any_that_works(entrants[0]))
        if unseen and step.keep > 1:  # Few pairs are complete, so their effects are estimated and removed.
            shared = step.pairs
        ranking = scores.rank(history, entrants, shared, step.weights)
        is_thin = len(shared) < _FEWEST_TO_DECIDE and history.stage.budget.has_time
        if is_thin and not history.settings.deterministic and not scores.blamed(history, entrants[:1])[0]:
            ranking = entrants  # The time has run out, so the order of entry stands.
        if step.keep == 1 and may_wait:
            own = history.candidates[ranking[0]].tests
            if self._unseen(ranking[:1], own) > self.may_miss(_WINNERS_STRAGGLERS * len(own)):
                return None
            if unseen and 2 * len(shared) < len(step.pairs):
                return None
        ranking += [number for number in everyone if number not in entrants]
        return _ranking(step, ranking, self._or_any_that_works(ranking[0]))

    def _misleading_bounds(self, entrants: list[int], pairs: list[int], step: Step) -> Wanted:
        """The capped tests of the entrant that leads if each counts as its limit. Only those can matter."""
        history = self._history
        if not any(history.candidates[number].capped for number in entrants):
            return []
        leader = entrants[int(scores.lower_bounds(history, entrants, pairs, step.weights).argmin())]
        capped = [(leader, pair) for pair in history.candidates[leader].to_retry() if pair in pairs]
        return capped[: max(1, self.parallelism)]

    def _or_any_that_works(self, leader: int) -> int:
        history = self._history
        others = [] if history.candidates[leader].works else scores.pool(history)
        return scores.rank(history, others)[0] if others else leader

    def _window(self, step: Step) -> Sequence[int]:
        return step.pairs or self._pairs.window(step.first_pair, step.most)

    def _unseen(self, candidates: Sequence[int], pairs: Iterable[int]) -> int:
        history = self._history
        met = [history.candidates[number].tests for number in candidates] if history.unseen else []
        return sum(tests.get(pair) in history.unseen for pair in pairs for tests in met)

    def _is_superseded(self, step: Step) -> bool:
        """Whether a model or the final race has named an incumbent with more knowledge than this step has."""
        later = self._history.steps[step.number + 1 :]
        is_named = any(one.ranking and (one.favourites or step.kind in ("start", "pilot")) for one in later)
        return is_named or self._history.stage.closing

    def _holder(self, step: Step) -> list[int]:
        """The incumbent, if the step's best entrant is to challenge it."""
        incumbent = self._history.incumbent
        if incumbent is None or step.favourites or _is_split(step) or self._is_superseded(step):
            return []
        return [incumbent]

    def _controls(self, step: Step, entrants: list[int]) -> Wanted:
        history = self._history
        if not history.failures or not self._ledger.final_share:
            return []
        rng = np.random.default_rng([len(history.tests), history.settings.seed])
        return controls.for_failed_pairs(history, self._window(step), list(dict.fromkeys(entrants)), rng)

    def _affordable(self, step: Step, wanted: Wanted) -> Wanted:
        """Those of the tests that are still needed, as far as the budget goes."""
        history = self._history
        is_race = step.is_racing
        if not wanted or (not is_race and (history.stage.closing or history.stage.is_wound_up)):
            return []
        records = ((history.candidates[number], number, pair) for number, pair in wanted)
        needed = [
            (number, pair)
            for one, number, pair in records
            if not one.rejected and one.tests.get(pair) == one.capped.get(pair)  # no test, or a capped one
        ]
        return needed[
            : self._ledger.left_before_validation if is_race else self._ledger.left_for_open_contests
        ]


def _is_split(step: Step) -> bool:
    """Whether the tuner has split the entrants among instances, so that each gets one test."""
    return step.kind in ("pilot", "tuner", "truncated") and bool(step.pairs)


def _ranking(step: Step, ranking: list[int], incumbent: int | None) -> Event:
    return {"event": "ranking", "contest": step.number, "ranking": ranking, "incumbent": incumbent}
