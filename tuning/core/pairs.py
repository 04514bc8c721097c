"""Instance-seed pairs: which instance and seed each number stands for, and who has yet to meet which.

Pairs from 0 up serve the search, and take the instances in turn. Negative ones serve validation alone.
"""

import hashlib
import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tuning._base import labels
from tuning._base.records import Params, Test
from tuning.core.candidate import Candidate
from tuning.core.settings import Settings
from tuning.core.step import Wanted


def _hash(*parts: object) -> int:
    """Randomness that no library's version can change."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest())


def _seed(key: tuple[object, ...], *used: Container[int]) -> int:
    """A test seed in 1..2^31-1 that is not among `used`."""
    seeds = (1 + _hash(*key, attempt) % (2**31 - 1) for attempt in itertools.count())
    return next(seed for seed in seeds if not any(seed in taken for taken in used))


def _shuffled(count: int, seed: int) -> list[int]:
    """An order for instances. Lists often run from small to large, so the first few are a poor sample."""
    return sorted(range(count), key=lambda index: _hash(seed, "order", index))


def in_proportion(shares: np.ndarray, counts: np.ndarray, step: float = 1) -> Iterator[int]:
    """Again and again, the place whose count is furthest behind its share. That count grows by `step`."""
    while True:
        yield (place := int(np.argmax(shares / shares.sum() * (counts.sum() + step) - counts)))
        counts[place] += step


def fresh_tests(
    params: Params, count: int, seed: int, instances: Sequence[Any], first: int = 0
) -> list[Test]:
    """Tests of one vector outside any study. `first` is the `instance_index` of the first instance."""
    order = _shuffled(len(instances), seed)
    tests, used = [], set[int]()
    for number in range(count):
        used.add(drawn := _seed((seed, "estimate", number), used))
        index = order[number % len(order)] if order else None
        instance = None if index is None else instances[index]
        tests.append(
            Test(number, 0, params, drawn, instance, None if index is None else first + index, "validation")
        )
    return tests


def derived_seed(seed: int, *purpose: object) -> int:
    """A seed for one purpose, which depends on nothing else."""
    return int(labels.digest(repr((seed, *purpose)).encode()), 16) % 2**48


def validation_tests(settings: Settings, count: int, seed: int) -> list[Test]:
    """Tests without params, on the test instances or, if there are none, on the training ones."""
    skipped = len(settings.instances) if settings.test_instances else 0
    return fresh_tests({}, count, seed, settings.test_instances or settings.instances, skipped)


class Pairs(ABC):
    """The pairs of a study. A target that uses its seed has `FreshSeeds`, and any other `FixedInstances`."""

    is_random: bool  # whether a vector's tests on one instance can differ
    fewest_to_decide: int  # shared pairs on which a race may change the order of its entrants

    def __init__(self, settings: Settings, candidates: Sequence[Candidate]) -> None:
        self._settings, self._candidates = settings, candidates
        shuffled = _shuffled(len(settings.all_instances), settings.seed)
        self._training = [index for index in shuffled if index < len(settings.instances)]
        self._turns = {instance: turn for turn, instance in enumerate(self._training)}
        self._validating = [index for index in shuffled if index >= len(settings.instances)] or self._training
        self.known: dict[int, tuple[int, int | None]] = {}  # the seed and instance of each that has a test
        self.seeds = set[int]()  # that no new pair may get
        self.next = self._lowest = 0  # the first search pair after all known ones; the last for validation
        self._searched = 0  # how many search pairs are known; there may be gaps below `next`
        self.instance_tests = Counter[int]()  # the search's, unseen ones included

    @staticmethod
    def of(settings: Settings, candidates: Sequence[Candidate]) -> "Pairs":
        return (FixedInstances if settings.deterministic else FreshSeeds)(settings, candidates)

    @abstractmethod
    def window(self, first: int, count: int) -> Sequence[int]:
        """`count` search pairs in a row, or all that there are."""

    @abstractmethod
    def onwards(self, first: int) -> Iterable[int]:
        """Every search pair from `first` on."""

    @abstractmethod
    def validation(self, candidates: list[int], count: int) -> list[int]:
        """The pairs for these vectors, the winner first, at no more than `count` new tests each."""

    @abstractmethod
    def untested(self, counts: Any) -> Any:
        """How many more tests would make a vector's mean exact, once it has `counts` (one, or an array)."""

    @abstractmethod
    def useful(self, count: int, instances: int = 0) -> int:
        """How many of `count` more tests say something new of a vector that lacks `instances`."""

    @property
    def every(self) -> list[int]:
        """All the search's pairs; empty if there is no end of them."""
        return []

    def is_exact(self, counts: Any) -> Any:
        return self.untested(counts) <= 0

    def note(self, pair: int, seed: int, instance: int | None) -> None:
        """A test on this pair has been planned."""
        self._searched += pair >= 0 and pair not in self.known
        if pair >= 0 and instance is not None:
            self.instance_tests[instance] += 1
        self.known[pair] = seed, instance
        self.seeds.add(seed)
        self.next, self._lowest = max(self.next, pair + 1), min(self._lowest, pair)

    def to_meet(self, count: int) -> int:
        """The pairs that the search lacks to have met `count` seeds and every instance."""
        return max(self.useful(count) - self._searched, len(self._training) - len(self.instance_tests))

    def by_shares(self, first: int, shares: np.ndarray) -> Iterator[int]:
        """Every search pair from `first` on, so ordered that the instances come in proportion to `shares`."""
        turn = list(itertools.islice(self.onwards(first), len(shares)))
        shares, rounds = shares[[self.instance(pair) or 0 for pair in turn]], Counter[int]()
        if not self.is_random:
            yield from (turn[place] for place in np.argsort(-shares, kind="stable"))
            return
        for place in in_proportion(shares, np.zeros(len(turn))):
            yield turn[place] + rounds[place] * len(turn)
            rounds[place] += 1

    def on_instances(self, instances: Iterable[int], first: int) -> list[int]:
        """A search pair of each instance, from `first` on. An instance that comes again gets another."""
        pairs: list[int] = []
        for instance in instances:
            first += (self._turns[instance] - first) % len(self._training) if self._training else 0
            pairs += self.window(first, 1)
            first += 1
        return pairs

    def further(self, candidate: int, count: int) -> Wanted:
        """Tests of a candidate on the next `count` pairs that it has not met, or on all that are left."""
        met = self._candidates[candidate].tests
        untested = (pair for pair in self.onwards(self.next) if pair not in met)
        return [(candidate, pair) for pair in itertools.islice(untested, count)]

    def unused(self, count: int) -> list[int]:
        """Search pairs that no test has had, those of the instances that no test has had first."""
        ahead = self.window(self.next, max(count, len(self._training)))
        return sorted(ahead, key=lambda pair: self.instance(pair) in self.instance_tests)[:count]

    def instance(self, pair: int) -> int | None:
        order = self._training if pair >= 0 else self._validating
        return order[max(pair, -1 - pair) % len(order)] if order else None

    def missing(self, candidates: Iterable[int], pairs: Iterable[int]) -> Wanted:
        """Pair by pair, so that a round cut short still treats the candidates alike."""
        met = {number: self._candidates[number].tests for number in candidates}
        return [(number, pair) for pair in pairs for number in met if pair not in met[number]]

    def drawn(self, wanted: Wanted) -> list[list[int | None]]:
        """Each test's candidate, pair, seed and instance. A pair gets its seed when it is first used."""
        new: dict[int, tuple[int, int | None]] = {}
        drawn: set[int] = set()
        for _, pair in wanted:
            if pair not in self.known and pair not in new:
                drawn.add(seed := _seed((self._settings.seed, pair), self.seeds, drawn))
                new[pair] = seed, self.instance(pair)
        return [[number, pair, *(new.get(pair) or self.known[pair])] for number, pair in wanted]


class FreshSeeds(Pairs):
    """There is no end of pairs, so no mean is ever exact."""

    is_random, fewest_to_decide = True, 3

    def window(self, first: int, count: int) -> Sequence[int]:
        return range(first, first + count)

    def onwards(self, first: int) -> Iterable[int]:
        return itertools.count(first)

    def validation(self, candidates: list[int], count: int) -> list[int]:
        return list(range(self._lowest - 1, self._lowest - 1 - count, -1))

    def untested(self, counts: Any) -> Any:
        return math.inf - counts

    def useful(self, count: int, instances: int = 0) -> int:
        return count


class FixedInstances(Pairs):
    """A deterministic target has one pair for each instance, and the search's tests count in validation."""

    is_random, fewest_to_decide = False, 0

    @property
    def every(self) -> list[int]:
        return list(range(self._count))

    @property
    def _count(self) -> int:
        return max(1, len(self._training))

    def window(self, first: int, count: int) -> Sequence[int]:
        return [pair % self._count for pair in range(first, first + min(count, self._count))]

    def onwards(self, first: int) -> Iterable[int]:
        return self.window(first, self._count)

    def validation(self, candidates: list[int], count: int) -> list[int]:
        unseen = range(-1, -1 - len(self._validating), -1)
        every = list(unseen) if self._settings.test_instances else self.every
        if count and all(len(self.missing([number], every)) <= count for number in candidates):
            return every
        return sorted(every, key=self._candidates[candidates[0]].losses.__contains__)[:count]

    def untested(self, counts: Any) -> Any:
        return self._count - counts

    def useful(self, count: int, instances: int = 0) -> int:
        return min(count, instances)
