"""The times of the tests that the search has seen: reported in the target's own unit, or measured."""

import math

from tuning._base.records import Test
from tuning.core.settings import Settings


class Times:
    def __init__(self, settings: Settings) -> None:
        self._is_clock = settings.is_measured  # A command's CPU time comes as a metric, but is no report.
        self.are_reported = False  # whether a test has reported a time of the target's own
        self.are_measured = self._is_clock  # whether a test with a value has not
        self.ignore_limits = False  # whether a reported time was above its limit, so that caps save nothing
        self.longest = {"wall_time": 0.0, "compute_time": 0.0}  # a test's seconds, and its charge
        self.total = 0.0

    def charge(self, test: Test) -> float:
        """What a test takes from the compute time. Seconds are never mixed with a unit of the target's."""
        return test.metrics.get("time", 0.0) if self.are_reported else test.time

    def add(self, test: Test, timeout: float | None) -> None:
        is_reported = "time" in test.metrics and not self._is_clock
        if test.value is not None:
            self.are_measured |= not is_reported
            self.ignore_limits |= is_reported and test.time > (test.limit or math.inf)
        if is_reported and not self.are_reported:
            self.are_reported, self.total, self.longest["compute_time"] = True, 0.0, 0.0
        self.total += self.charge(test)
        # A test that a deadline stopped may have hung, and says nothing of how long a test needs.
        if test.status != "timeout" or test.limit == timeout:
            for keyword, length in (("wall_time", test.seconds), ("compute_time", self.charge(test))):
                self.longest[keyword] = max(self.longest[keyword], length)
