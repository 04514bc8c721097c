"""Budgets of time: how many tests each phase can still expect, and whether a test may start.

    |----------- search -----------|-- final race --|-- validation --|- allowance -|
                                                                                  total

The phases' ends are planned from the tests' mean lengths, and move as those become known. What guarantees the
total is that a test starts only if its limit fits. The *allowance* is the time that must be left for a test
of full length to start.

the study has                              the allowance is
    a timeout, with time tuned or reported     the whole timeout, so up to one timeout stays unused
    any other timeout                          three times the longest test so far, or the timeout if less
    no timeout                                 the winner's mean time, so running tests can overrun
"""

import itertools
import math
from abc import ABC, abstractmethod
from functools import cached_property
from statistics import fmean

from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning._base.text import duration
from tuning.core.budget import UNLIMITED, Stage
from tuning.core.history import History

_RECENT = 100  # tests from which a mean length is taken
_FEW = 20  # with fewer, the longest counts as the second longest, or as one such part of the time
_FEWEST_TO_REFUSE = 4  # tests that must all be too long, unless they have used up most of the time
_LONGEST = 3  # times the longest test so far stand for the worst case, where the timeout does not
_PARTS = 3  # unless the allowance is more, a test of the search may take one such part of the time left
_VALIDATION_SHARE = 0.1  # of the time, for the winner and again for the defaults
_FEWEST_CHECKS = 6  # tests of validation
_SAFETY = 1.3  # on the expected time of a validation whose size the user has fixed
_OVERHEAD = 0.0002, 0.02  # bounds on the seconds that the study itself needs for a test
_TIME_TO_CLOSE = 0.03, 5.0  # the share of a wall time, and the most seconds, kept for stopping the workers
_MOST_STRETCH = 3  # beyond this, it is the start of a very short test that takes the wall time
_MOST = 10**7  # tests that a forecast names


class TimeBudget(ABC):
    """One budget of time, as it stands for one decision. `workers` tests may run at once."""

    keyword: str
    _stretch = 1.0  # of this budget's time, for each unit of a limit

    def __init__(self, history: History, stage: Stage, final_share: float, workers: int) -> None:
        self._history, self._stage, self._final_share = history, stage, final_share
        self._workers = max(1, workers)
        self._timeout = history.settings.cutoff

    @property
    @abstractmethod
    def total(self) -> float: ...

    @property
    @abstractmethod
    def _committed(self) -> float:
        """What will have been spent when the next test starts."""

    @property
    @abstractmethod
    def _needs_timeout(self) -> bool:
        """Whether a test of full length needs all of the timeout, since it must not or cannot be cut off."""

    @abstractmethod
    def _length(self, test: Test) -> float: ...

    @abstractmethod
    def _cost(self, length: float) -> float:
        """What a test of that length takes from this budget."""

    def admit(self, limits: list[float]) -> list[float]:
        """The limits of as many of these tests as may be planned now."""
        return limits

    # The tests that each phase has left.

    @property
    def left(self) -> int:
        pair = self._pair_cost / len(self._history.to_validate)
        started = self._history.validated_before(len(self._history.tests))
        # However late it is, the study ends with an estimate.
        return max(self._count(self._last_start(started), pair), int(not started))

    def _last_start(self, started: int) -> float:
        """When the next test of validation must start. Without a timeout, the first few may run over."""
        is_needed = started < _FEWEST_CHECKS and self._timeout == math.inf
        return self._end - (0.0 if is_needed else self._allowance)

    @cached_property
    def _end(self) -> float:
        """When validation must be over. The last test may time out, and a check for an outage follows it."""
        if self._timeout == math.inf:
            return self.total
        return self.total - 2 * min(map(self._length, self._history.streaks.overall.worked.copy()), default=0)

    @property
    def left_before_validation(self) -> int:
        length = max(self._length_of(self._history.incumbent), self._mean(self._lengths[-20:]))
        return self._count(self._validation_start, self._cost(length))

    @property
    def left_for_open_contests(self) -> int:
        """A contest may take longer than expected, but it leaves the final race half of its time."""
        return self._count(self._validation_start - self._race_time / 2, self._cost(self._mean_length))

    @property
    def left_for_contests(self) -> int:
        return self._count(self._validation_start - self._race_time, self._cost(self._mean_length))

    @property
    def race_share(self) -> int:
        return int(min(self._race_time / self._cost(self._mean_length), _MOST))

    def _count(self, end: float, cost: float) -> int:
        if ("search" if self._stage.winner is None else "validation") in self._stage.late:
            return 0
        return math.ceil(min(max(0.0, end - self._committed) / cost, _MOST))

    # The phases' ends.

    @property
    def _span(self) -> float:
        return self.total - float(getattr(self._stage.began, self.keyword))

    @cached_property
    def _validation_time(self) -> float:
        history, stage, pair = self._history, self._stage, self._pair_cost
        if not stage.is_flexible:
            return min(_SAFETY * stage.validation * pair, self._span / 2)
        shares = history.settings.aim.validation_time_shares(len(history.to_validate))
        every_instance = len(history.settings.test_instances or history.settings.instances) * pair
        covering = every_instance if every_instance <= self._span / 4 else 0
        share = max(_VALIDATION_SHARE * self._span * shares, 2 * pair, covering)
        # However cheap its tests are, one slow test before it must not take all of its time.
        least = max(_VALIDATION_SHARE / 2 * self._span, 2 * self._length_of(history.incumbent))
        return min(max(min(share, stage.validation * pair), least), self._span / 2)

    @property
    def _search_deadline(self) -> float:
        """No test of the search or the race may run past this, so validation keeps half of its time."""
        return self._end - (self._allowance + self._validation_time / 2) * bool(self._stage.validation)

    @property
    def _validation_start(self) -> float:
        # A capped test teaches something, so when time is tuned a test needs no allowance of its own.
        history = self._history
        own = 0.0 if history.settings.timed and not history.times.ignore_limits else self._allowance
        return self._search_deadline - max(self._validation_time / 2, own)

    @property
    def _race_time(self) -> float:
        return self._final_share * max(0.0, self._span - self.total + self._validation_start)

    @cached_property
    def _allowance(self) -> float:
        if self._timeout == math.inf:
            return self._length_of(self._history.incumbent)
        if self._needs_timeout:
            return self._timeout * self._stretch
        return min(self._timeout, self._worst_case, self._span / 4)

    # The tests' lengths.

    @cached_property
    def _lengths(self) -> list[float]:
        history = self._history
        lengths = [self._length(history.tests[number]) for number in history.observations.seen[-_RECENT:]]
        if not 0 < len(lengths) < _FEW:
            return lengths
        # One slow vector among the first must not make the time look too short for a search.
        most = max([self._span / _FEW, *sorted(lengths)[:-1]])
        return [min(length, most) for length in lengths]

    @cached_property
    def _mean_length(self) -> float:
        return self._mean(self._lengths)

    def _mean(self, lengths: list[float]) -> float:
        return max(fmean(lengths or [0.0]), self.total / _MOST)

    def _length_of(self, candidate: int | None) -> float:
        """A vector's mean length without a cap. The search's mean counts as one test of its own."""
        history = self._history
        numbers = [] if candidate is None else reversed(history.candidates[candidate].tests.values())
        latest = itertools.islice(numbers, _RECENT)
        tests = [history.tests[number] for number in latest if number not in history.tests.unseen]
        lengths = [self._length(test) * (2 if test.status == "capped" else 1) for test in tests]
        return self._mean([*lengths, self._mean_length])

    @cached_property
    def _pair_cost(self) -> float:
        """Of validating the winner or the front, and the defaults, on one pair."""
        return sum(self._cost(self._length_of(number)) for number in self._history.to_validate)

    @property
    def _worst_case(self) -> float:
        return _LONGEST * self._history.times.longest[self.keyword]

    def _share_of(self, free: float, parts: int) -> float:
        """Under a generous timeout, one test that hangs must not take all the time that is `free`."""
        return max(self._allowance, free / parts)

    # Refusals.

    @property
    def fits_validation(self) -> bool:
        needed = self._allowance + self._pair_cost if self._stage.validation else 0
        return self._committed + needed < self.total

    def check(self) -> None:
        """Refuse a budget that cannot hold a test of the search and an honest estimate."""
        history, stage = self._history, self._stage
        tests = [history.tests[number] for number in history.observations.seen]
        shortest = min((self._length(test) for test in tests if test.value is not None), default=0.0)
        checks = min(2, stage.validation) * len(history.to_validate)
        timeouts = 2 if checks else 0 if history.settings.timed else 1  # A capped search needs no whole one.
        if self._needs_timeout and self._span < timeouts * self._timeout:
            raise self.refusal(
                f"a test may take the whole timeout of {self._timeout:g}, and the search and validation "
                "each need room for one. Lower the timeout"
            )
        if len(tests) < _FEWEST_TO_REFUSE and sum(map(self._length, tests)) < 0.75 * self._span:
            return
        if shortest and shortest + max(shortest * (checks > 0), checks * self._cost(shortest)) > self._span:
            raise self.refusal(
                f"the quickest test so far took {shortest:.3g}, and the search and validation need at least "
                f"{1 + checks}. Make the tests shorter"
            )

    def refusal(self, reason: str) -> TuningError:
        amount = getattr(self._stage.budget, self.keyword)
        shown = duration(amount) if self.keyword == "wall_time" else f"{amount:g}"
        return TuningError(
            f"A {self.keyword} of {shown} is too small: {reason}, or raise {self.keyword}. "
            "A stored study keeps its tests, and goes on from them."
        )


class ComputeTime(TimeBudget):
    """A test reserves its limit when it is planned. Only results that the gate has revealed are charged, so
    reported times give one history for one seed.
    """

    keyword = "compute_time"

    @property
    def total(self) -> float:
        # A measured test is stopped a moment after its limit.
        return self._stage.budget.compute_time * (1 if self._history.times.are_reported else 0.995)

    @property
    def _committed(self) -> float:
        # At any moment it is mostly long tests that run, so their expected length is the length-biased mean.
        out, lengths = len(self._history.tests.unseen), self._lengths
        running = min(out, self._workers - 1)
        biased = sum(length**2 for length in lengths) / (sum(lengths) or 1.0)
        return self._history.spent.compute_time + running * biased + (out - running) * self._mean_length

    @property
    def _needs_timeout(self) -> bool:
        return self._timeout < math.inf and (self._history.settings.timed or self._history.times.are_reported)

    def _length(self, test: Test) -> float:
        return self._history.times.charge(test)

    def _cost(self, length: float) -> float:
        return length

    @property
    def left_for_contests(self) -> int:
        if len(self._lengths) == _RECENT and not any(self._lengths) and self._stage.end == UNLIMITED:
            raise TuningError(
                f"The last {_RECENT} tests took a time of 0, so compute_time would never run out. "
                "Report a finer time, or give a budget of tests too."
            )
        return super().left_for_contests

    def admit(self, limits: list[float]) -> list[float]:
        """The limits of as many of these tests as fit now. The first is cut to fit if nothing is out."""
        history, is_validating = self._history, self._stage.winner is not None
        out = [history.tests[number].limit or math.inf for number in history.tests.unseen]
        free = (self._end if is_validating else self._search_deadline) - history.spent.compute_time
        free -= sum(self._worst_case if limit == math.inf else limit for limit in out)
        admitted: list[float] = []
        for limit in limits:
            count = len(out) + len(admitted)
            if limit == math.inf:  # Nothing can be guaranteed, so near the end each worker gets just one.
                free -= self._worst_case or math.inf
                if free < 0 and count >= self._workers:
                    break
            else:
                if not self._needs_timeout:
                    limit = min(limit, self._share_of(free, max(_PARTS, self._workers)))
                if limit > free and count:
                    break
                if limit > free > 0 and not (is_validating and self._needs_timeout):
                    limit = free
                free -= limit
            admitted.append(limit)
        return admitted


class WallTime(TimeBudget):
    """A test may wait in a queue, so it is checked against the deadline when it is handed out."""

    keyword = "wall_time"

    @property
    def total(self) -> float:
        share, most = _TIME_TO_CLOSE
        return self._stage.budget.wall_time - min(share * self._stage.budget.wall_time, most)

    @property
    def _committed(self) -> float:
        waiting = max(0, len(self._history.tests.pending) + 1 - self._workers)
        return self._history.wall_time + waiting * self._cost(self._mean_length)

    @cached_property
    def _stretch(self) -> float:  # type: ignore[override]
        """On a busy machine a second of CPU time takes longer than a second."""
        tests = (self._history.tests[number] for number in self._history.observations.seen[-_RECENT:])
        seconds, times = sum(self._lengths), sum(test.time for test in tests)
        return min(max(1.0, seconds / times), _MOST_STRETCH) if self._needs_timeout and times else 1.0

    @property
    def _limits_are_seconds(self) -> bool:
        history = self._history
        if history.settings.timed:
            return history.times.are_measured
        return not history.times.are_reported or self._stage.budget.compute_time == math.inf

    @property
    def _needs_timeout(self) -> bool:
        return self._timeout < math.inf and self._history.settings.timed and self._limits_are_seconds

    def _length(self, test: Test) -> float:
        return test.seconds

    def _cost(self, length: float) -> float:
        return length / self._workers + self._overhead

    @cached_property
    def _overhead(self) -> float:
        history, (least, most) = self._history, _OVERHEAD
        idle = history.wall_time - history.timing.test_seconds / self._workers
        return min(max(idle / max(1, len(history.tests.arrivals)), least), most)

    @property
    def is_overdue(self) -> bool:
        """Whether validation should have begun, so that no decision may wait for a slow test."""
        return self._history.wall_time > self._validation_start + self._validation_time / 2

    def limit(self, test: Test) -> float:
        """The limit of a test that starts now; 0 if it is too late for it."""
        history, limit = self._history, test.limit or math.inf
        if test.number in history.streaks.checks:  # Only its result can end the check.
            return limit
        if test.phase == "search":
            if history.wall_time >= self._validation_start:
                return 0.0
            free = self._search_deadline - history.wall_time
            free = free if history.settings.timed else min(free, self._share_of(free, _PARTS))
        else:
            free = self._end - history.wall_time
            started = history.validated_before(test.number)
            if started and history.wall_time >= self._last_start(started):
                return 0.0
            if self._needs_timeout:
                return limit
        can_be_cut = limit < math.inf and free > 0 and self._limits_are_seconds
        return min(limit, free / self._stretch) if can_be_cut else limit
