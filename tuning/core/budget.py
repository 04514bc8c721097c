"""A study's budget in tests and in time, and the stretch of a study that runs under one."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

UNLIMITED = 10**12  # tests, where only time is budgeted

# How far a stage has come. While it is winding up, the search waits for its open contests and poses no more.
State = Literal["search", "winding up", "race", "validation"]


class Budget(NamedTuple):
    """What may be spent, or what has been."""

    tests: int = UNLIMITED
    wall_time: float = math.inf  # seconds
    compute_time: float = math.inf  # the sum of the tests' times

    @property
    def has_time(self) -> bool:
        return min(self.wall_time, self.compute_time) < math.inf

    def exceeds(self, other: "Budget") -> bool:
        """Whether any of the three is larger."""
        return any(ours > theirs for ours, theirs in zip(self, other, strict=True))

    def share(self, spent: "Budget") -> float:
        """The share that is spent of whichever part is nearest to its end."""
        return max(amount / total for amount, total in zip(spent, self, strict=True))

    def time_left(self, done: "Budget", resumed_at: "Budget") -> float:
        """Seconds until any part runs out, at the pace since a resume, which may have changed the workers."""
        seconds, left = done.wall_time - resumed_at.wall_time, self.wall_time - done.wall_time
        for total, now, then, unlimited in zip(self, done, resumed_at, Budget(), strict=True):
            if total < unlimited and now > then:
                left = min(left, (total - now) * seconds / (now - then))
        return max(0.0, left)

    def keywords(self) -> dict[str, Any]:
        """Those of the three that are limited, under the names that `tune` and the journal have."""
        named = zip(("budget", "wall_time", "compute_time"), self, Budget(), strict=True)
        return {name: amount for name, amount, unlimited in named if amount < unlimited}

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> Self:
        times = {name: keywords[name] for name in ("wall_time", "compute_time") if name in keywords}
        return cls(keywords.get("budget", UNLIMITED), **times)


@dataclass
class Stage:
    """The stretch of a study under one budget."""

    budget: Budget
    validation: int  # tests for the winner, and as many for each other vector of the front and the defaults
    start: int  # the number of its first test
    began: Budget  # what was spent when its search began, which may be in an earlier stage
    is_flexible: bool = False  # whether validation gets as many tests as its time allows
    previous: int | None = None  # in an extension: the winner before it, if that is validated again
    wound_up_at: int | None = None  # if the search was ended early: the tests at which the study ends
    goal: float | None = None  # if that was the reason
    leader: int | None = None  # the vector that reached it
    closed_at: int | None = None  # the number of steps once the tuner has had its last turn
    front: list[int] = field(default_factory=list)  # the vectors that are validated, the winner first
    validation_start: int = 0  # the number of validation's first test
    validation_pairs: list[int] = field(default_factory=list)
    late: set[str] = field(default_factory=set)  # the phases in which the deadline has skipped a test
    finished: bool = False

    @property
    def winner(self) -> int | None:
        return self.front[0] if self.front else None

    @property
    def end(self) -> int:
        """The most tests that the study will have spent."""
        return self.budget.tests if self.wound_up_at is None else self.wound_up_at

    @property
    def state(self) -> State:
        if self.closing:
            return "validation" if self.front else "race"
        return "winding up" if self.is_wound_up else "search"

    @property
    def closing(self) -> bool:
        return self.closed_at is not None

    @property
    def is_wound_up(self) -> bool:
        return self.wound_up_at is not None
