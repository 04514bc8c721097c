"""The one table of tests. It alone says which tests count, and what each is worth by a given metric.

Rankings, the tuners, the landscape and the carrying over of earlier tests all read their tests from here.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tuning._base.records import Test
from tuning.core.candidate import Candidate
from tuning.core.capping import CappingRecord
from tuning.core.log import TestLog
from tuning.core.pairs import Pairs
from tuning.core.settings import Settings
from tuning.core.weights import Weights

T = TypeVar("T")

_SAMPLE = 2_000  # tests at most in a fit of failures or scales, so that its cost stays flat


class TestTable(NamedTuple):
    """Tests as columns, with an entry for each."""

    candidates: np.ndarray
    instances: np.ndarray  # places in the list; all 0 without instances
    seeds: np.ndarray
    losses: np.ndarray  # lower is better; NaN if the test failed or is out
    seconds: np.ndarray
    out: np.ndarray  # whether its result is yet to be seen
    capped: np.ndarray  # whether its loss is only a lower bound


class Observations:
    """What the tests show of one metric: the first objective, or another that `of` has been asked for.

    The attributes cover the search's tests that the gate has revealed, without the checks for an outage.
    """

    def __init__(
        self,
        settings: Settings,
        tests: TestLog,
        pairs: Pairs,
        candidates: list[Candidate],
        source: "Observations | None" = None,
    ) -> None:
        self.settings, self.tests, self.pairs, self.candidates = settings, tests, pairs, candidates
        self._source = source or self  # those of the first objective
        self.capping: CappingRecord = source.capping if source else CappingRecord()
        self.weights: Weights | None = None  # by which several metrics make one loss
        self.search_is_over = False
        self._clear()

    def _clear(self) -> None:
        self.seen: list[int] = []  # the tests' numbers, in the order in which they were revealed
        self.failures = 0
        self.lowest, self.highest = math.inf, -math.inf  # losses
        self._pair_tests, self._pair_failures = Counter[int](), Counter[int]()
        self._others: dict[tuple[str, bool | None], Observations] = {}
        self._taken = 0  # of the source's `seen`
        self._cache: dict[str, tuple[Any, Any]] = {}

    def add(self, number: int) -> None:
        test, pair = self.project(self.tests[number]), self.tests.pairs[number]
        candidate = self.candidates[test.candidate]
        candidate.rejected = self._source.candidates[test.candidate].rejected
        if test.status == "skipped":
            return
        self.seen.append(number)
        self._pair_tests[pair] += pair not in candidate.losses
        loss = candidate.losses[pair] = self._loss(test)
        candidate.capped.pop(pair, None)
        if test.status == "capped":
            candidate.capped[pair] = number
        elif test.failed:
            candidate.failures += 1
            self.failures += 1
            self._pair_failures[pair] += 1
        else:
            self.lowest, self.highest = min(self.lowest, loss), max(self.highest, loss)

    def revise(self, without: Iterable[int] = ()) -> None:
        """Count again, since some tests have been taken back or have turned out to be failures."""
        seen = dict.fromkeys(self.seen)
        for number in without:
            seen.pop(number, None)
        self._clear()
        for candidate in self.candidates:
            candidate.losses, candidate.capped, candidate.failures = {}, {}, 0
        for number in seen:
            self.add(number)

    # Other metrics.

    def of(self, metric: str, maximize: bool | None = None) -> "Observations":
        """The same tests, as if this metric were the study's only objective."""
        source = self._source
        if metric == source.settings.objective and source.weights is None:
            return source
        if (other := source._others.get((metric, maximize))) is None:
            other = Observations(source.settings.on(metric, maximize), self.tests, self.pairs, [], source)
            source._others[metric, maximize] = other
        new = source.candidates[len(other.candidates) :]
        other.candidates += [Candidate(one.params, one.space, one.tests) for one in new]
        for number in source.seen[other._taken :]:
            other.add(number)
        other._taken, other.search_is_over = len(source.seen), source.search_is_over
        return other

    def project(self, test: Test) -> Test:
        """The test with this metric as its value."""
        return self._source.settings.project(test, self.settings.objective)

    def combined(self, losses: Callable[["Observations"], np.ndarray]) -> np.ndarray:
        """The `losses` of each metric that steers the search, made one by the study's weights."""
        if self.weights is None:
            return losses(self)
        return self.weights.combine(self.settings, [losses(self.of(name)) for name in self.settings.needed])

    # Which tests count.

    def is_current(self, number: int) -> bool:
        """Whether this is its vector's latest usable test on its instance-seed pair.

        One that was skipped, cut off by a deadline, taken back or run again is not, and nor is a check.
        """
        candidate, pair = self._source.candidates[self.tests[number].candidate], self.tests.pairs[number]
        return number in (candidate.tests.get(pair), candidate.capped.get(pair))

    def finished(self) -> list[Test]:
        """The tests that a user is shown: all that were run within the budget, seen by the search or not."""
        hidden = self.tests.uncharged - self.tests.outage
        tests = (self.project(test) for test in self.tests.latest() if test.number not in hidden)
        return [test for test in tests if test.status not in ("pending", "skipped")]

    def telling(self, tests: Iterable[Test]) -> list[Test]:
        """Those of the finished tests that say something of their vectors."""
        return [one for one in tests if self.is_current(one.number) and one.number not in self.tests.outage]

    def sample(self, count: int | None = None) -> list[Test]:
        """The first `count` seen tests, or all. Of very many, it gives the first and the latest."""
        count, half = len(self.seen) if count is None else count, _SAMPLE // 2
        numbers = self.seen[: min(count, half)] + self.seen[max(half, count - half) : count]
        return [self.project(self.tests[number]) for number in numbers]

    # What they show.

    def columns(self, tests: Sequence[Test]) -> TestTable:
        """Of tests as the log has them, or as `finished` gives them."""
        whole = np.array([(t.candidate, t.instance_index or 0, t.seed) for t in tests], dtype=int)
        candidates, instances, seeds = whole.reshape(-1, 3).T
        losses = self.combined(lambda one: np.array([one._loss(one.project(t)) for t in tests], dtype=float))
        seconds = np.array([test.seconds for test in tests], dtype=float)
        status = np.array([test.status for test in tests], dtype=str)
        out, capped = status == "pending", status == "capped"
        return TestTable(candidates, instances, seeds, losses, seconds, out, capped)

    def _loss(self, test: Test) -> float:
        return self.settings.loss(test.limit if test.status == "capped" else test.value)

    def on_pair(self, pair: int) -> tuple[int, int]:
        """How many vectors have a test on a pair, and how many of those tests failed."""
        return self._pair_tests[pair], self._pair_failures[pair]

    def fails_for_all(self, pair: int) -> bool:
        """Whether several tests failed on a pair and none succeeded, which points to its seed or instance."""
        return self._pair_failures[pair] >= max(3, self._pair_tests[pair])

    def hopeless_pairs(self) -> set[int]:
        return set(filter(self.fails_for_all, self._pair_failures))

    def failing_pairs(self, candidate: int) -> list[int]:
        """The pairs on which a candidate has failed, but for those that fail for all."""
        record = self.candidates[candidate]
        failed = (pair for pair, loss in record.losses.items() if math.isnan(loss))
        return [pair for pair in failed if not self.fails_for_all(pair)] if record.failures else []

    def cached(self, name: str, version: object, compute: Callable[[], T]) -> T:
        """For what is derived from these tests, and costly. It is computed again for another `version`."""
        if name not in self._cache or self._cache[name][0] != version:
            self._cache[name] = version, compute()
        return self._cache[name][1]
