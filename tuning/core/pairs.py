"""Instance-seed pairs: which instance and seed each number stands for, and who has yet to meet which."""

import hashlib
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from tuning._base.records import Params, Phase, Test
from tuning.core.history import Event, History
from tuning.core.step import Step, Wanted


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


def fresh_tests(params: Params, count: int, seed: int, instances: Sequence[Any]) -> list[Test]:
    """Tests of one vector outside any study."""
    order = _shuffled(len(instances), seed)
    tests, used = [], set[int]()
    for number in range(count):
        used.add(drawn := _seed((seed, "estimate", number), used))
        index = order[number % len(order)] if order else None
        instance = None if index is None else instances[index]
        tests.append(Test(number, 0, params, drawn, instance, index, "validation"))
    return tests


class Pairs:
    def __init__(self, history: History) -> None:
        self._history = history
        settings = history.settings
        shuffled = _shuffled(len(settings.all_instances), settings.seed)
        self._training = [index for index in shuffled if index < len(settings.instances)]
        self._turns = {instance: turn for turn, instance in enumerate(self._training)}
        self._validating = [index for index in shuffled if index >= len(settings.instances)] or self._training
        # A deterministic target has one pair for each instance.
        self.limit = max(1, len(self._training)) if settings.deterministic else None

    def window(self, first: int, count: int) -> Sequence[int]:
        """`count` search pairs in a row, or all that there are."""
        if self.limit is None:
            return range(first, first + count)
        return [pair % self.limit for pair in range(first, first + min(count, self.limit))]

    def onwards(self, first: int, instance: int | None = None) -> Iterator[int]:
        """Every search pair from `first` on, or every one of an instance."""
        pairs = itertools.count(first) if self.limit is None else self.window(first, self.limit)
        return (pair for pair in pairs if instance in (None, self.instance(pair)))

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
        met = self._history.candidates[candidate].tests
        untested = (pair for pair in self.onwards(self._history.next_pair) if pair not in met)
        return [(candidate, pair) for pair in itertools.islice(untested, count)]

    def unused(self, count: int) -> list[int]:
        """Search pairs that no test has had, those of the instances that no test has had first."""
        history = self._history
        ahead = self.window(history.next_pair, max(count, len(self._training)))
        return sorted(ahead, key=lambda pair: self.instance(pair) in history.instance_tests)[:count]

    def instance(self, pair: int) -> int | None:
        order = self._training if pair >= 0 else self._validating
        return order[max(pair, -1 - pair) % len(order)] if order else None

    def missing(self, candidates: Iterable[int], pairs: Iterable[int]) -> Wanted:
        """Pair by pair, so that a round cut short still treats the candidates alike."""
        met = {number: self._history.candidates[number].tests for number in candidates}
        return [(number, pair) for pair in pairs for number in met if pair not in met[number]]

    def validation(self, candidates: list[int], count: int) -> list[int]:
        """The pairs on which to check the winner and the defaults, at no more than `count` new tests each."""
        history = self._history
        if self.limit is None or count == 0:
            return list(range(history.lowest_pair - 1, history.lowest_pair - 1 - count, -1))
        if history.settings.test_instances:
            every = list(range(-1, -1 - len(self._validating), -1))
        else:
            every = list(range(self.limit))
        if all(len(self.missing([number], every)) <= count for number in candidates):
            return every
        return sorted(every, key=history.candidates[candidates[0]].losses.__contains__)[:count]

    def tests(self, wanted: Wanted, step: Step | None = None, phase: Phase = "search") -> Event:
        """The event that adds tests to the table. A pair gets its seed when it is first used."""
        history = self._history
        new: dict[int, tuple[int, int | None]] = {}
        drawn: set[int] = set()
        for _, pair in wanted:
            if pair not in history.pairs and pair not in new:
                seed = _seed((history.settings.seed, pair), history.seeds, drawn)
                drawn.add(seed)
                new[pair] = seed, self.instance(pair)
        tests = [[number, pair, *(new.get(pair) or history.pairs[pair])] for number, pair in wanted]
        contest = None if step is None else step.number
        return {
            "event": "tests",
            "contest": contest,
            "first": len(history.tests),
            "phase": phase,
            "tests": tests,
        }
