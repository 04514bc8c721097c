"""Tells an outage, which is a trouble of the machine, from failures that are the vectors' own.

An outage that lasts shows in a *check*: a test that had worked is run again. One that is over shows only as a
*burst*: more failures close together than chance explains. A burst's validation tests run once more. Other
failures do not, since that would flatter a target that fails at random.

A check takes the place of another test. Only where none is left is it outside the budget, as are failures
that are taken back.
"""

import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from tuning._base.causes import kind_of
from tuning._base.records import Test

_SHORTEST_RUN, _LONGEST_RUN = 3, 12  # failures in a row that may, and must, start a check or show an outage
_UNLIKELY = 1e-3  # between those, a run does so if the failure rate so far gives it less than this chance
_RECENT = 20  # tests that worked, among which to choose one for a check
_QUICK = 0.1  # of the timeout; a test that took longer may time out by chance when it is run again
_BURST = 0.005  # the chance below which failures are too close together
_BURST_OF_KNOWN_KIND = 1e-4  # the same for a cause that also strikes at other times
_LONGEST_BURST = 30  # failures that are weighed together; a longer burst is found in parts


@dataclass(eq=False)
class Streak:
    """The failures since the last value, on one instance or, if that is None, on any."""

    instance: int | None = None
    failures: list[Test] = field(default_factory=list)
    checks: int = 0  # among those, and made for this streak
    last_success: int = -1  # the highest number of a test that gave a value
    worked: deque[Test] = field(default_factory=lambda: deque(maxlen=_RECENT))
    tests: int = 0
    successes: int = 0

    def add(self, test: Test) -> None:
        self.tests += 1
        if test.failed and test.number > self.last_success:
            self.failures.append(test)
        elif test.value is not None:
            self.successes += 1
            self.worked.append(test)
            if test.number > self.last_success:
                self.last_success = test.number
                self.failures = [later for later in self.failures if later.number > test.number]
                self.checks = self.checks if self.failures else 0

    def is_unlikely(self, length: int) -> bool:
        """Whether so many failures in a row are too many for the failure rate before the streak."""
        earlier = self.tests - len(self.failures)
        rate = (earlier - self.successes + 1) / (earlier + 2)
        return length >= _LONGEST_RUN or (length >= _SHORTEST_RUN and rate**length < _UNLIKELY)

    def repeatable(self) -> list[Test]:
        """Tests that should work again. On a hard instance, a slow one may time out by chance."""
        is_hard = self.instance is not None and any(test.status == "timeout" for test in self.failures)
        return [test for test in self.worked if not is_hard or test.time < _QUICK * (test.limit or math.inf)]


class Streaks:
    """Takes the results of a study, or of any list of tests, and says when a check is due."""

    def __init__(self) -> None:
        self.overall = Streak()
        self.by_instance: dict[int, Streak] = {}
        self.checks: dict[int, int | None] = {}  # each one's number, to the instance of its streak
        self.is_unchecked = False  # whether a test of an estimate has failed since a check last worked
        self.failing: dict[int, Streak] = {}  # of `by_instance`, so that a decision need not visit them all
        self._works = defaultdict[int, bool](bool)  # by candidate
        self._kinds = Counter[tuple[int, str]]()  # failures, by candidate and cause
        self.kinds_in_search = set[str]()

    def add(self, test: Test) -> None:
        streaks = [self.overall]
        if (index := test.instance_index) is not None:
            streaks.append(self.by_instance.setdefault(index, Streak(index)))
            self.failing[index] = streaks[-1]
        for streak in streaks:
            streak.checks += test.failed and self.checks.get(test.number, -1) == streak.instance
            streak.add(test)
        if index is not None and not streaks[-1].failures:
            del self.failing[index]
        self._works[test.candidate] |= test.value is not None
        if test.failed:
            self._kinds[test.candidate, kind := kind_of(test)] += 1
            if test.phase == "search":
                self.kinds_in_search.add(kind)
        if test.number in self.checks:
            is_telling = self.checks[test.number] is not None or self._longest() is self.overall
            self.is_unchecked &= test.value is None or not is_telling
        elif test.failed and test.phase == "validation":
            self.is_unchecked = True

    def suspect(self) -> Streak | None:
        """A streak whose check is under way, or that is long enough for one."""
        streaks = (self.overall, *self.failing.values())
        return next((one for one in streaks if (one.checks or self._is_long(one)) and one.repeatable()), None)

    def last_suspect(self, ended: Iterable[Test]) -> Streak | None:
        """The same once an estimate's tests have `ended` in this order, and one failure may be an outage.

        Such a check is outside the budget. So it is made only for a failure of a kind that is new.
        """
        if (streak := self.suspect()) or not (self.is_unchecked or self.overall.failures):
            return streak
        last, by_instance = list[Test](), dict[int | None, list[Test]]()
        for test in ended:
            if test.failed:
                last.append(test)
                by_instance.setdefault(test.instance_index, []).append(test)
            elif test.value is not None:
                last, by_instance[test.instance_index] = [], []
        last_on_instances = itertools.chain.from_iterable(by_instance.values())
        is_new = self._new_kinds(last) or self._new_kinds(last_on_instances) - self.kinds_in_search
        return streak if is_new and (streak := self._longest()).repeatable() else None

    def _new_kinds(self, failures: Iterable[Test]) -> set[str]:
        """The causes by which these tests' vectors have not failed in any other test."""
        counts = Counter((test.candidate, kind_of(test)) for test in failures)
        return {kind for (number, kind), count in counts.items() if self._kinds[number, kind] == count}

    def is_outage(self, streak: Streak) -> bool:
        """Whether enough checks have failed. One instance's few tests may understate its failure rate."""
        return streak.is_unlikely(streak.checks) and self.overall.is_unlikely(streak.checks)

    def next_check(self, streak: Streak, sign: int = 0, by_clock: bool = True) -> Test:
        """Quick tests with good values come first, as the least likely to time out or fail by chance."""

        def order(test: Test) -> tuple[float, float]:
            return test.seconds if by_clock else test.metrics.get("time", 0), sign * (test.value or 0)

        tests = streak.repeatable()
        if streak is self.overall:  # If any instance is spared, this is no outage of them all.
            spared = (one for one in self.by_instance.values() if one.worked and not one.failures)
            tests = [min(one.worked, key=order) for one in spared] or tests
        return sorted(tests, key=order)[streak.checks % len(tests)]

    def _longest(self) -> Streak:
        """Of the streaks that can be checked and have an estimate's tests; or else the overall one."""
        streaks = (one for one in self.failing.values() if one.repeatable())
        validated = (one for one in streaks if any(test.phase == "validation" for test in one.failures))
        return max(validated, key=lambda one: len(one.failures), default=self.overall)

    def _is_long(self, streak: Streak) -> bool:
        if len(streak.failures) < _SHORTEST_RUN:
            return False
        # A crash is often quicker than a success, so overall only failures with no test between make a run.
        ordered = enumerate(sorted(streak.failures, key=lambda test: test.number))
        runs = itertools.groupby(ordered, lambda item: streak is self.overall and item[1].number - item[0])
        return any(streak.is_unlikely(self._length([test for _, test in run])) for _, run in runs)

    def _length(self, run: list[Test]) -> int:
        """A vector that has never worked may be unable to, so its failures count once."""
        unable = [test.candidate for test in run if not self._works[test.candidate]]
        return len(run) - len(unable) + len(set(unable))

    def drop(self, test: Test) -> None:
        """Take a failure back."""
        self._kinds[test.candidate, kind_of(test)] -= 1
        for streak in filter(None, (self.overall, self.failing.get(test.instance_index))):  # type: ignore[arg-type]
            streak.failures = [other for other in streak.failures if other.number != test.number]
            streak.tests, streak.checks = streak.tests - 1, 0
        self.failing = {index: one for index, one in self.failing.items() if one.failures}


def burst(tests: Sequence[Test], others: Sequence[Test] = (), known: Container[str] = ()) -> list[Test]:
    """The failures among `tests`, in their order, that lie too close together for their vectors' rate.

    `others` are further tests of the same vectors. Each stretch from one failure to another is compared with
    all the rest, as in Fisher's exact test. Running every failed test again would instead hide failures that
    are random for a given seed, such as a measured time's. `known` has the kinds of earlier failures.
    """
    places = [place for place, test in enumerate(tests) if test.failed]
    total, failures = len(tests) + len(others), len(places) + sum(test.value is None for test in others)
    found, kinds = set[int](), [kind_of(tests[place]) for place in places]
    for first, start in enumerate(places):
        for count, end in enumerate(places[first : first + _LONGEST_BURST], start=1):
            width, outside = end - start + 1, failures - count
            ways = _log_comb(width, count) + _log_comb(total - width, outside)
            # Each failure outside could have begun such a stretch too.
            chance = (1 + outside) * math.exp(ways - _log_comb(total, failures))
            if count > 1 and count / width > failures / total and chance < _BURST:
                elsewhere = kinds[:first] + kinds[first + count :]
                if chance < _BURST_OF_KNOWN_KIND or not (kinds[first] in known or kinds[first] in elsewhere):
                    found.update(places[first : first + count])
    return [tests[place] for place in sorted(found)]


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
