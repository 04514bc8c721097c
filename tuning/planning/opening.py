"""A study's first tests, until one gives a value. They are few, so that a broken target costs little."""

import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np

from tuning._base.errors import TuningError
from tuning.core.history import Event
from tuning.core.pairs import Pairs
from tuning.planning import controls
from tuning.planning.contests import Contests
from tuning.planning.ledger import Ledger
from tuning.planning.protocols import Contest, Search

FIRST_TESTS = (
    8  # tests that may fail before the study doubts the target, unless a batch or lookahead is larger
)
_PILOT = 4  # random vectors
_PROBES = 12  # random vectors, each on a seed of its own, to try if all of those fail


class Opening:
    """The opening as it stands for one decision."""

    def __init__(
        self, search: Search, pairs: Pairs, contests: Contests, ledger: Ledger, workers: int
    ) -> None:
        self._search, self._history, self._pairs = search, search.history, pairs
        self._contests, self._ledger, self._workers = contests, ledger, workers

    def next_event(self, batch: int, tuners_contest: Callable[[], Event | None]) -> Event | None:
        """`batch` is the tuner's own, or 0. None if a result must arrive first."""
        history = self._history
        last = history.steps[-1] if history.steps else None
        is_timing = history.settings.caps or history.stage.budget.has_time
        if last is None and is_timing:
            return self._pilot()
        if last is not None and last.kind in ("start", "pilot") and is_timing:
            if wanted := self._contests.allot(last)[: self._ledger.left_for_open_contests]:
                return self._contests.admitted(wanted, last, capped=True)
            if history.unseen:
                return None
            if any(history.tests[number].status == "capped" for number in last.tests):
                return self._pilot()
        was_probed = last is not None and last.kind == "probe"
        if was_probed or (history.tests and not history.unseen):
            return None if history.unseen else self._probe(was_probed)
        size = max(FIRST_TESTS, batch, (history.lookahead or 0) + 1)
        # Without a lookahead, every worker that asks gets a test until that many have failed.
        count = max(size - len(history.tests), history.lookahead is None and history.failures < size)
        if count <= 0:
            return None
        for step in history.open.values():
            if wanted := step.backlog or ([] if step.tests else self._contests.allot(step)):
                return self._contests.tests(step, wanted, count)
        return tuners_contest()

    def _pilot(self) -> Event:
        """A few random vectors and the defaults. Under capping, each pilot has twice the last one's limit."""
        history, settings, left = self._history, self._history.settings, self._ledger.left_for_open_contests
        if not left:
            raise TuningError(
                f"The budget ran out before any of {len(history.tests)} tests had finished within its limit. "
                "Raise the budget, give defaults= that finish, or set capping=False."
            )
        size = max(_PILOT, self._workers if self._ledger.deadline else self._contests.parallelism)
        if settings.caps and settings.cutoff == math.inf:  # Nothing bounds the first test.
            size = 1 - len(history.default_numbers)
        size, search = min(size, max(1, left // 8)), self._search
        starts = [number for step in history.starts for number in step.entrants][:_PILOT]
        again = list(dict.fromkeys([*history.default_numbers, *starts]))
        count = size + len(again)
        instances = [self._pairs.instance(history.next_pair + turn) or 0 for turn in range(count)]
        contest = Contest(search.hypercube(size) if size else [], again, instances=instances)
        return self._contests.pose("pilot", contest, history.next_pair, 1, search.rng)

    def _probe(self, was_probed: bool) -> Event:
        """Every test has failed: find out whether the vectors, the seeds or the target are to blame."""
        history, step, left = self._history, self._history.steps[-1], self._ledger.left_before_validation
        if was_probed:
            own = zip(step.entrants, itertools.cycle(self._pairs.window(step.first_pair, len(step.entrants))))
            wanted = [(n, pair) for n, pair in dict.fromkeys(own) if pair not in history.candidates[n].tests]
            wanted = wanted[:left]
            return self._contests.admitted(wanted, step) if wanted else controls.halt(history, self._workers)
        if not left:
            return controls.halt(history, self._workers)
        # After a halt, other vectors are tried: the target may work in a small part of the space.
        rng = np.random.default_rng([len(history.steps), history.settings.seed, history.halts])
        points = dataclasses.replace(self._search, rng=rng).hypercube(min(_PROBES, left))
        return self._contests.pose("probe", Contest(points), history.next_pair, 1, rng)
