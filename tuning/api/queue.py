"""The planned tests that wait to be handed out. A budget of time may skip them, or shorten their limits."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable

from tuning._base.records import Test
from tuning.core.history import Event, History
from tuning.planning.time_budgets import WallTime


class Queue:
    """`deadline` gives the wall time's budget as it stands now, if there is one, and `record` an event."""

    def __init__(
        self, history: History, deadline: Callable[[], WallTime | None], record: Callable[[Event], None]
    ) -> None:
        self._history, self._deadline, self._record = history, deadline, record
        self.numbers = deque(history.tests.pending)
        self._out: dict[int, tuple[Test, float]] = {}  # each test as it was handed out, and when

    def take(self, now: float) -> Test | None:
        """The next test that the deadline still allows."""
        limit = self.skip_late()
        if not self.numbers:
            return None
        test = self._history.tests[self.numbers.popleft()]
        self._out[test.number] = (test if limit is None else dataclasses.replace(test, limit=limit)), now
        return self._out[test.number][0]

    def skip_late(self) -> float | None:
        """Skip the tests for which it is too late, and give the limit that the deadline sets for the next."""
        while self.numbers:
            if self._history.is_too_late(self.numbers[0]):
                self._skip_next()
            elif (deadline := self._deadline()) is None:
                break
            elif limit := deadline.limit(self._history.tests[self.numbers[0]]):
                return None if limit == math.inf else limit
            else:
                self._skip_next(late=True)
        return None

    def skip_all(self) -> None:
        while self.numbers:
            self._skip_next()

    def _skip_next(self, **reason: bool) -> None:
        event = {"event": "result", "test": self.numbers.popleft(), "value": None, "status": "skipped"}
        self._record(event | {"seconds": 0, **reason})

    def handed_out(self, number: int, now: float) -> tuple[Test, float]:
        """A test as it was handed out, and when. If that was before a resume, it counts as `now`."""
        if number not in self._out:
            self.numbers.remove(number)
            self._out[number] = self._history.tests[number], now
        return self._out[number]

    def forget(self, number: int) -> None:
        del self._out[number]
