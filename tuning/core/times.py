"""The tests' times: reported in the target's own unit, or measured."""

import math
from dataclasses import dataclass, field
from typing import Any

from tuning._base.records import Test
from tuning.core.settings import Settings


class Times:
    """Of the tests that the search has seen."""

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


@dataclass
class Timing:
    """Of the results as they arrive, whether or not the search has seen them."""

    is_clock: bool  # whether it is known beforehand that times are measured
    reports_time: bool = False  # whether the target has given a time of its own
    clocked: list[int] = field(default_factory=list)  # the tests that gave a value but no such time
    gave_up: list[int] = field(default_factory=list)  # those, from a first report until they are failed
    test_seconds: float = 0.0
    busy_seconds: float = 0.0  # of the tests that Evotune's own workers ran
    worker_seconds: float = 0.0
    workers: int = 0  # the most that there have been

    def add(self, test: Test, event: dict[str, Any]) -> None:
        if event.get("fails_clocked"):
            self.gave_up, self.clocked = self.clocked, []
        if "time" in test.metrics and not self.is_clock:
            self.reports_time = True
        elif test.value is not None and not self.is_clock:
            self.clocked.append(test.number)
        self.test_seconds += test.seconds
        if "workers" in event:
            self.busy_seconds += test.seconds
            self.worker_seconds += event["workers"] * event["elapsed"]
            self.workers = max(self.workers, event["workers"])
