"""What an estimator is, and what it is shown. It keeps no state: all it needs is in its arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from tuning.errors import TuningError
from tuning.history.scores import Table


@dataclass(frozen=True)
class Progress:
    vectors: int  # that the tuner has proposed so far
    improvements: Sequence[int]  # what `vectors` was at each new incumbent
    instances: int = 0  # to tune on
    quantile: float | None = None  # the utility; None for the mean


@dataclass(frozen=True)
class Race:
    """A contest under way. Every entrant's k-th test has the same instance and seed."""

    counts: list[int]  # the tests that each entrant has
    most: int  # and may have
    keep: int  # how many of entrants and rivals together must be told from the rest
    table: Callable[[], Table]  # the losses so far: rows for the entrants, then for the rivals


@runtime_checkable
class Estimator(Protocol):
    def tests(self, progress: Progress) -> float:
        """The most tests that a vector gets in the next contest. It is rounded half up."""

    def allot(self, race: Race) -> Sequence[int]:
        """How many tests each entrant should have in all. The contest ends when none is to get more."""


def check_estimator(name: str, estimator: object) -> None:
    if isinstance(estimator, type) or not isinstance(estimator, Estimator):
        raise TuningError(f"{name} must be an estimator such as Repeat(5), not {estimator!r}.")
