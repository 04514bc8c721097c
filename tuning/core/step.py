"""A contest as the history holds it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Wanted = list[tuple[int, int]]  # tests to run, each as its candidate and its pair


@dataclass
class Step:
    """A contest, and how it went. Its kind says who posed it:

    start      the study, to test the user's starting vectors and the best earlier ones
    pilot      the study, to learn how long tests take before the tuner sizes its first contest
    tuner      the tuner
    truncated  the tuner, but only some entrants fitted the budget, so the tuner never hears of it
    probe      the study, to find any test that works
    screening  the study, to take the leader to new seeds and instances
    final      the study, as a rung of the final race
    """

    number: int  # its place in `History.steps`
    kind: Literal["start", "pilot", "tuner", "truncated", "probe", "screening", "final"]
    entrants: list[int]  # the candidates at `points`, then those entered again; a number can repeat
    rivals: list[int]
    favourites: list[int]
    keep: int
    first_pair: int
    most: int  # tests for a vector at most
    state: Any  # the tuner's own
    points: np.ndarray  # as proposed, before any rounding or repair
    # In the final race every entrant gets all of `pairs`. In a tuner's contest each gets one, in turn.
    pairs: list[int]  # if empty, every entrant gets up to `most` in a row from `first_pair`
    weights: dict[int, float] | None  # for how many instances each one stands, if not for one
    best_time: float | None  # see `Contest`
    tests: list[int] = field(default_factory=list)
    unseen: int = 0  # among `tests`
    backlog: Wanted = field(default_factory=list)  # allotted by the estimator, and not yet in `tests`
    # Once it is over:
    ranking: list[int] = field(default_factory=list)  # best first
    incumbent: int | None = None
    end: int = 0  # the study's tests by then

    @property
    def is_racing(self) -> bool:
        """Whether it belongs to the final race, screening included."""
        return self.kind in ("screening", "final")
