"""A parameter vector, with what its tests have shown."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuning._base.records import Params
from tuning.space import Space, stored


@dataclass
class Candidate:
    """A distinct parameter vector. Its number is its place in `Candidates`."""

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

    def to_rerun(self) -> list[int]:
        """The pairs on which it was capped, and is not being tested again."""
        return [pair for pair, number in self.capped.items() if self.tests[pair] == number]

    @cached_property
    def point(self) -> np.ndarray:
        return self.space.encode(self.params)


class Candidates(list[Candidate]):
    """A study's distinct vectors, in the order of their entry."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self._space = space
        self._numbers: dict[tuple[Any, ...], int] = {}

    def add(self, data: dict[str, Any]) -> None:
        """From a vector's stored form."""
        data = {sys.intern(name): value for name, value in data.items()}  # or each event has its own copies
        self._numbers[self._key(data)] = len(self)
        self.append(Candidate(stored.restore_params(self._space, data), self._space))

    def enter(self, vectors: list[Params]) -> tuple[list[int], list[dict[str, Any]]]:
        """The numbers that vectors have or will get, and the stored form of those that are new."""
        numbers = []
        new: dict[tuple[Any, ...], tuple[int, dict[str, Any]]] = {}
        for params in vectors:
            key = self._key(data := stored.dump_params(self._space, params))
            if (number := self._numbers.get(key)) is None:
                number, _ = new.setdefault(key, (len(self) + len(new), data))
            numbers.append(number)
        return numbers, [data for _, data in new.values()]

    def number_of(self, params: Params) -> int:
        return self.enter([params])[0][0]

    def _key(self, data: dict[str, Any]) -> tuple[Any, ...]:
        """A stored vector as a dict's key, with None for an inactive parameter."""
        return tuple(map(data.get, self._space))
