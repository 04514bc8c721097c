"""A study's tests as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.core import failures, scores
from tuning.core.history import History


@dataclass(frozen=True)
class Observations:
    """The first five arrays have an entry for each test. Vectors, slots and instances count from 0."""

    losses: np.ndarray  # a failure's price where a test failed, as in the search
    failed: np.ndarray
    vectors: np.ndarray
    slots: np.ndarray
    instances: np.ndarray
    points: np.ndarray  # a row for each vector
    params: list[Params]

    @classmethod
    def of(cls, history: History, tests: Sequence[Test]) -> Self:
        # Tests on held-out instances measure another utility than the one that was tuned.
        tests = [test for test in tests if test.phase == "search" or not history.setup.test_instances]
        if all(test.value is None for test in tests):
            raise TuningError("There is no landscape yet: no test of this study has given a value.")
        if history.failures and history.setup.price is None:  # leave out failures that strike anywhere
            failed = list({test.candidate for test in tests if test.value is None})
            excused = {
                n for n, blamed in zip(failed, scores.blamed(history, failed), strict=True) if not blamed
            }
            tests = [test for test in tests if test.value is not None or test.candidate not in excused]
        losses = [failures.price(history) if t.value is None else history.loss(t.value) for t in tests]
        numbers, vectors = np.unique([test.candidate for test in tests], return_inverse=True)
        candidates = [history.candidates[number] for number in numbers]
        return cls(
            np.array(losses),
            np.array([test.value is None for test in tests]),
            vectors,
            np.unique([test.seed for test in tests], return_inverse=True)[1],
            np.unique([test.instance_index or 0 for test in tests], return_inverse=True)[1],
            np.array([candidate.point for candidate in candidates]),
            [candidate.params for candidate in candidates],
        )

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.vectors)

    @property
    def first_slots(self) -> np.ndarray:
        """The slot of each vector's first test."""
        return self.slots[np.unique(self.vectors, return_index=True)[1]]

    @property
    def all_tied(self) -> bool:
        """Whether vectors that met on a slot always got the same value."""
        firsts = np.unique(self.slots, return_index=True)[1]
        return bool((self.losses == self.losses[firsts][self.slots]).all())

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each vector's mean of a figure that is given for each test."""
        return np.bincount(self.vectors, values) / self.counts
