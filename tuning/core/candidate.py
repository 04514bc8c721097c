"""A parameter vector, with what its tests have shown."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tuning._base.records import Params
from tuning.space import Space


@dataclass
class Candidate:
    """A distinct parameter vector. Its number is its place in `History.candidates`."""

    params: Params
    space: Space = field(repr=False)
    tests: dict[int, int] = field(default_factory=dict)  # pair to test number, unseen tests included
    losses: dict[int, float] = field(default_factory=dict)  # search pair to loss; NaN for a failure
    failures: int = 0  # among `losses`
    capped: dict[int, int] = field(default_factory=dict)  # pair to test, where the loss is a lower bound
    rejected: bool = False

    @property
    def works(self) -> bool:
        return not self.rejected and self.failures + len(self.capped) < len(self.losses)

    def to_retry(self) -> list[int]:
        """The pairs on which it was capped, and is not being tested again."""
        return [pair for pair, number in self.capped.items() if self.tests[pair] == number]

    @cached_property
    def point(self) -> np.ndarray:
        return self.space.encode(self.params)
