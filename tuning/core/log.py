"""A study's tests, from their planning to the arrival of their results.

A test is *pending* until its result arrives, and *unseen* until the gate reveals that result to the search.
Only `arrived` holds the results in between, so no decision can use them.
"""

from collections import OrderedDict
from collections.abc import Iterator

from tuning._base.records import Test


class TestLog(list[Test]):
    """The tests by their numbers. An unseen one has the status "pending"."""

    __test__ = False  # keeps pytest from collecting it

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[int | None] = []  # each test's step
        self.pairs: list[int] = []  # and its instance-seed pair
        self.pending: dict[int, None] = {}  # an ordered set
        self.unseen: OrderedDict[int, None] = OrderedDict()
        self.arrived: dict[int, tuple[Test, bool]] = {}  # unseen results, and if they reject their vectors
        self.arrivals: list[tuple[int, int]] = []  # each result's test, and the number of tests by then
        self.valued = set[int]()  # the tests that were recorded with a value
        self.skipped = 0
        self.retracted = set[int]()  # failures that an outage caused, and that no longer count
        self.uncharged = set[int]()  # those, and the checks for an outage that are outside the budget
        self.outage = set[int]()  # while the study is halted: the failures that a resume will leave out

    def plan(self, test: Test, step: int | None, pair: int) -> None:
        self.append(test)
        self.steps.append(step)
        self.pairs.append(pair)
        self.pending[test.number] = self.unseen[test.number] = None

    def arrive(self, test: Test, rejects: bool) -> None:
        self.skipped += test.status == "skipped"
        self.arrivals.append((test.number, len(self)))
        if test.value is not None:
            self.valued.add(test.number)
        self.arrived[test.number] = test, rejects
        del self.pending[test.number]

    def reveal(self, test: Test) -> None:
        self[test.number] = test
        del self.arrived[test.number], self.unseen[test.number]

    @property
    def charged(self) -> int:
        """The tests that count against the budget, which they do once they are planned."""
        return len(self) - self.skipped - len(self.uncharged)

    def latest(self, start: int = 0) -> Iterator[Test]:
        """The tests from `start` on, each as `with_result` gives it."""
        return map(self.with_result, range(start, len(self)))

    def with_result(self, number: int) -> Test:
        """A test with its result if that has arrived, seen or not. This is for users, never for decisions."""
        arrived = self.arrived.get(number)
        return self[number] if arrived is None else arrived[0]
