"""The tests as a model sees them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

EARLIER = 2**40  # is added to the instances and seeds of another study's tests


@dataclass(frozen=True)
class Rows:
    """Each field has an entry for each test."""

    numbers: np.ndarray
    candidates: np.ndarray
    points: np.ndarray  # in the unit cube
    features: np.ndarray
    instances: np.ndarray  # places in the study's list
    seeds: np.ndarray
    losses: np.ndarray  # NaN if it failed; its limit if it was stopped
    capped: np.ndarray  # whether it was stopped before the timeout
    timed_out: np.ndarray  # whether it was stopped at the timeout; a failure unless time is modelled
    hardness: np.ndarray  # its instance's mean log time, standardised over the instances; else NaN

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    @property
    def failed(self) -> np.ndarray:
        return np.isnan(self.losses)

    @property
    def censored(self) -> np.ndarray:
        """Whether the loss is only a lower bound."""
        return self.capped | self.timed_out

    @property
    def is_earlier(self) -> np.ndarray:
        return self.instances >= EARLIER

    @cached_property
    def places(self) -> np.ndarray:
        """The instances, numbered from 0 without gaps. Those of earlier tests come last."""
        return np.unique(self.instances, return_inverse=True)[1]

    @cached_property
    def cells(self) -> np.ndarray:
        """Numbers that a vector's finished tests on one instance share."""
        return _numbered(self.candidates, self.places, np.where(self.censored, np.arange(len(self)), -1))

    @cached_property
    def runs(self) -> np.ndarray:
        """Numbers that tests share if they seem to have been the very same run.

        A solver often does just the same for two vectors on one seed, since it never reads the parameters in
        which they differ. The sign is an equal loss that no other seed has given.
        """
        _, firsts, runs = np.unique(
            _numbered(self.seeds, self.losses), return_index=True, return_inverse=True
        )
        _, values, seeds = np.unique(self.losses[firsts], return_inverse=True, return_counts=True)
        has_seeds = len(np.unique(self.seeds)) > self.places.max() + 1
        return np.where(
            (seeds[values] == 1)[runs] & ~self.censored & has_seeds, firsts[runs], np.arange(len(self))
        )

    @cached_property
    def indices(self) -> np.ndarray:
        """The study's own instances that have a row, by their places in its list."""
        return np.unique(self.instances[~self.is_earlier])


def group_means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of each group, the groups being numbered from 0 without gaps."""
    return np.bincount(groups, values) / np.bincount(groups)


def _numbered(*keys: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the distinct combinations. It is far quicker than `np.unique` along an axis."""
    order, numbers = np.lexsort(keys[::-1]), np.zeros(len(keys[0]), dtype=int)
    numbers[order[1:]] = np.cumsum(np.diff(np.array(keys, dtype=float)[:, order]).any(0))
    return numbers
