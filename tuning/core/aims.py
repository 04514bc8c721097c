"""What a study is after: quality, speed, or trade-offs among several metrics.

An aim holds no data. `Settings.aim` chooses one, and the rest of the study asks it instead of testing flags.
"""

import math
from collections.abc import Sequence
from typing import Any

from tuning._base.records import Outcome
from tuning.core.objectives import Objective, Requirement


class Quality:
    """The best value of one metric. The other aims are told by how they differ from it."""

    timed = False  # whether a test's value is its time
    value_name = "value"  # the metric that a plain number measures
    cut_gives_bound = False  # whether a test that was stopped early gives a lower bound on its value
    fails_by_chance = True  # whether failures that strike all vectors alike may be overlooked
    race_share = 0.1  # of the search goes to the final race, unless the tuner has a `final_share`
    most_validation = 50  # tests for each vector, unless the user asks for more

    def price(self, penalty: float | None, timeout: float) -> float | None:
        """The value that a failed test counts as in every figure, if there is one."""
        return penalty

    def longest_value(self, timeout: float) -> float:
        """The highest value that a test can give."""
        return math.inf

    def told(self, answer: Any, seconds: float, limit: float) -> Outcome:
        """The outcome of an answer that is a number or a dict."""
        return Outcome.of(answer, seconds)

    def validation_share(self, vectors: int) -> int:
        """Each of the `vectors` that are validated gets one in this many tests of the budget."""
        return 10

    def validation_time_shares(self, vectors: int) -> int:
        """The tenths of a budget of time that validation gets in all."""
        return vectors


class Speed(Quality):
    """The shortest time."""

    timed = True
    value_name = "time"
    cut_gives_bound = True
    fails_by_chance = False  # A timeout is the slowest of times.
    race_share = 0.2  # Without a model, a rare timeout shows only in many tests.

    def price(self, penalty: float | None, timeout: float) -> float | None:
        """Without a penalty it is ten times the timeout (PAR10)."""
        return 10 * timeout if penalty is None and timeout < math.inf else penalty

    def longest_value(self, timeout: float) -> float:
        return timeout

    def told(self, answer: Any, seconds: float, limit: float) -> Outcome:
        return Outcome.timed(answer, seconds, limit, knows_limit=True)


class CappedSpeed(Speed):
    """Tests that are far slower than the incumbent are stopped early: see `planning.capping`."""


class TradeOffs(Quality):
    """Several objectives, or requirements beside one. Validation gets a fifth of the budget in all."""

    def validation_share(self, vectors: int) -> int:
        return 5 * vectors

    def validation_time_shares(self, vectors: int) -> int:
        return 2


class Requirements(TradeOffs):
    most_validation = 100  # A bound is confirmed only by a narrow interval.


class SpeedWithRequirements(Requirements, Speed):
    """It caps no test: a fast vector that misses a requirement would set the limits of those that meet it."""


def aim_of(
    objectives: Sequence[Objective], requirements: Sequence[Requirement] = (), capping: bool = False
) -> Quality:
    if [objective.name for objective in objectives] == ["time"]:
        return SpeedWithRequirements() if requirements else CappedSpeed() if capping else Speed()
    return Requirements() if requirements else TradeOffs() if len(objectives) > 1 else Quality()


Aim = Quality
