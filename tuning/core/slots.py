"""Which instance and seed each slot stands for."""

import hashlib
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from tuning._base.records import Params, Phase, Test
from tuning.core.history import Event, History

Wanted = list[tuple[int, int]]  # candidate and slot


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


class Slots:
    def __init__(self, history: History) -> None:
        self._history = history
        setup = history.setup
        shuffled = _shuffled(len(setup.all_instances), setup.seed)
        self._training = [index for index in shuffled if index < len(setup.instances)]
        self._checking = [index for index in shuffled if index >= len(setup.instances)] or self._training
        # A deterministic target has one slot for each instance.
        self.limit = max(1, len(self._training)) if setup.deterministic else None

    def window(self, first: int, count: int) -> Sequence[int]:
        """`count` search slots in a row, or all that there are."""
        if self.limit is None:
            return range(first, first + count)
        return [slot % self.limit for slot in range(first, first + min(count, self.limit))]

    def onwards(self, first: int, instance: int | None = None) -> Iterator[int]:
        """Every search slot from `first` on, or every one of an instance."""
        slots = itertools.count(first) if self.limit is None else self.window(first, self.limit)
        return (slot for slot in slots if instance in (None, self.instance(slot)))

    def instance(self, slot: int) -> int | None:
        order = self._training if slot >= 0 else self._checking
        return order[max(slot, -1 - slot) % len(order)] if order else None

    def missing(self, candidates: Iterable[int], slots: Iterable[int]) -> Wanted:
        """Slot by slot, so that a round cut short still treats the candidates alike."""
        met = {number: self._history.candidates[number].tests for number in candidates}
        return [(number, slot) for slot in slots for number in met if slot not in met[number]]

    def validation(self, candidates: list[int], count: int) -> list[int]:
        """The slots on which to check the winner and the defaults, at no more than `count` new tests each."""
        history = self._history
        if self.limit is None or count == 0:
            return list(range(history.lowest_slot - 1, history.lowest_slot - 1 - count, -1))
        if history.setup.test_instances:
            every = list(range(-1, -1 - len(self._checking), -1))
        else:
            every = list(range(self.limit))
        if all(len(self.missing([number], every)) <= count for number in candidates):
            return every
        return sorted(every, key=history.candidates[candidates[0]].losses.__contains__)[:count]

    def round(self, wanted: Wanted, phase: Phase = "search") -> Event:
        history = self._history
        new: dict[int, tuple[int, int | None]] = {}
        drawn: set[int] = set()
        for _, slot in wanted:
            if slot not in history.slots and slot not in new:
                seed = _seed((history.setup.seed, slot), history.seeds, drawn)
                drawn.add(seed)
                new[slot] = seed, self.instance(slot)
        tests = [[number, slot, *(new.get(slot) or history.slots[slot])] for number, slot in wanted]
        return {"event": "round", "phase": phase, "tests": tests}
