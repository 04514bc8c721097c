"""A study's first tests, until one gives a value. They are few, so that a broken target costs little."""

import dataclasses
import itertools
import math

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.core import gate
from tuning.core.history import Event
from tuning.planning.decision import FIRST_TESTS, SEARCHING, WAIT, Decision, Phase
from tuning.planning.outages import halt
from tuning.planning.protocols import Contest

_EARLIER_LEADERS = 4  # of the earlier vectors are tested afresh, and fewer under a small budget
_PILOT = 4  # random vectors
_PROBES = 12  # random vectors, each on a seed of its own, to try if all of those fail


class Starting(Phase):
    """A contest of the starting vectors and the best earlier ones, as far as they have no test yet."""

    during = ("search",)

    def __init__(self) -> None:
        self._untested: list[Params] | None = None

    def next_event(self, now: Decision) -> Event | None:
        history, settings = now.history, now.history.settings
        if self._untested == [] or any(step.kind == "start" for step in history.open.values()):
            return None
        if history.steps and not history.successes:  # The opening has yet to find anything that works.
            return None
        search = now.search(now.room)
        if self._untested is None:
            count = min(_EARLIER_LEADERS, 1 + search.room // 40)
            leaders = history.earlier.leaders(settings.space, settings.sign, count)
            self._untested = [*(settings.start or ()), *leaders]
        self._untested = [params for params in self._untested if not search.tested(params)]
        if not self._untested or search.room < 1:
            return None
        vectors, most = self._untested[: search.room], search.tests_per_vector
        return now.contests.pose("start", Contest([]), now.first_pair, most, search.rng, vectors)


class Opening(Phase):
    during = SEARCHING

    def next_event(self, now: Decision) -> Event | None:
        return None if now.history.successes else self._first_tests(now) or WAIT

    def _first_tests(self, now: Decision) -> Event | None:
        history, unseen = now.history, now.history.tests.unseen
        last = history.steps[-1] if history.steps else None
        needs_times = now.limits.adapts or history.stage.budget.has_time
        if last is None and needs_times:
            return self._pilot(now)
        if last is not None and last.kind in ("start", "pilot") and needs_times:
            if wanted := now.contests.allot(last)[: now.ledger.left_for_open_contests]:
                return now.contests.admitted(wanted, last, capped=True)
            if unseen:
                return None
            if any(history.tests[number].status == "capped" for number in last.tests):
                return self._pilot(now)
        was_probed = last is not None and last.kind == "probe"
        if was_probed or (history.tests and not unseen):
            return None if unseen else self._probe(now, was_probed)
        size = max(FIRST_TESTS, getattr(now.tuner, "batch", None) or 0, gate.lag(history) + 1)
        # Without a lookahead, every worker that asks gets a test until that many have failed.
        is_hopeful = history.lookahead is None and history.observations.failures < size
        count = max(size - len(history.tests), is_hopeful)
        if count <= 0:
            return None
        for step in history.open.values():
            if wanted := step.backlog or ([] if step.tests else now.contests.allot(step)):
                return now.contests.tests(step, wanted, count)
        return now.next_contest()[1] if now.may_ask_tuner else None

    def _pilot(self, now: Decision) -> Event:
        """A few random vectors and the defaults. Under capping, each pilot has twice the last one's limit."""
        history, left = now.history, now.ledger.left_for_open_contests
        defaults = history.settings.default_numbers
        if not left:
            raise TuningError(
                f"The budget ran out before any of {len(history.tests)} tests had finished within its limit. "
                "Raise the budget, give defaults= that finish, or set capping=False."
            )
        size = max(_PILOT, now.workers if now.ledger.deadline else now.parallelism)
        if now.limits.adapts and history.settings.cutoff == math.inf:  # Nothing bounds the first test.
            size = 1 - len(defaults)
        size, search, first = min(size, max(1, left // 8)), now.search(room=0), history.pairs.next
        starts = [number for step in history.starts for number in step.entrants][:_PILOT]
        again = list(dict.fromkeys([*defaults, *starts]))
        instances = [history.pairs.instance(first + turn) or 0 for turn in range(size + len(again))]
        contest = Contest(search.hypercube(size) if size else [], again, instances=instances)
        return now.contests.pose("pilot", contest, first, 1, search.rng)

    def _probe(self, now: Decision, was_probed: bool) -> Event:
        """Every test has failed: find out whether the vectors, the seeds or the target are to blame."""
        history, step, left = now.history, now.history.steps[-1], now.ledger.left_before_validation
        if was_probed:
            window = history.pairs.window(step.first_pair, len(step.entrants))
            own = zip(step.entrants, itertools.cycle(window))
            wanted = [(n, pair) for n, pair in dict.fromkeys(own) if pair not in history.candidates[n].tests]
            return now.contests.admitted(wanted[:left], step) if wanted[:left] else halt(history, now.workers)
        if not left:
            return halt(history, now.workers)
        # After a halt, other vectors are tried: the target may work in a small part of the space.
        rng = np.random.default_rng([len(history.steps), history.settings.seed, history.halts])
        points = dataclasses.replace(now.search(room=0), rng=rng).hypercube(min(_PROBES, left))
        return now.contests.pose("probe", Contest(points), history.pairs.next, 1, rng)
