"""The five problems of Lima and Lobo's study, with their targets."""

from typing import Any

import numpy as np

from problems._checks import whole_number
from problems._jit import jit, step
from problems._packed import Integers, Reals, Words, ones, pack
from problems.benchmarks import rastrigin
from problems.binary import MAX_BITS, NO_REALS, Binary, Evaluator
from problems.binary_encoding import Encoded
from problems.continuous import Continuous, Vector


class BuiltIn(Binary):
    """A problem whose kernel reads packed strings directly. `recipe` is the call that makes it."""

    def __init__(
        self,
        recipe: tuple[Any, ...],
        bits: int,
        target: float,
        kernel: Any,
        integers: Integers,
        reals: Reals = NO_REALS,
    ) -> None:
        super().__init__(self._value, bits, target)
        self._recipe, self._evaluator = recipe, Evaluator(kernel, integers, reals)

    def evaluator(self, errors: list[BaseException]) -> Evaluator:
        return self._evaluator

    def _value(self, string: Integers) -> float:
        kernel, integers, reals, _ = self._evaluator
        return kernel(pack(string), integers, reals)

    def __reduce__(self) -> tuple[Any, ...]:
        # By recipe: a pickled numba function loses its disk cache, and every worker would compile it.
        return self._recipe[0], self._recipe[1:], {"target": self.target}

    def __repr__(self) -> str:
        return f"{self._recipe[0].__name__}({', '.join(map(str, self._recipe[1:]))})"


def onemax(bits: int = 100) -> Binary:
    """The number of ones."""
    return BuiltIn((onemax, bits), bits, bits, _onemax, np.empty(0, np.int64))


def trap(blocks: int = 10, size: int = 4) -> Binary:
    """Deceptive blocks of neighbouring bits. One with u ones scores size - 1 - u, but `size` when full."""
    size = whole_number("size", size, 1, 63)
    blocks = whole_number("blocks", blocks, 1, MAX_BITS // size)
    bits = blocks * size
    starts = pack(np.arange(bits) % size == 0).view(np.int64)
    return BuiltIn((trap, blocks, size), bits, bits, _trap, np.append([blocks, size], starts))


def unimodal_himmelblau() -> Encoded:
    """Himmelblau's function on [0, 6]^2, where (3, 2) is its only minimum: 24 bits, target 0.001."""
    return Encoded(Continuous(_himmelblau, [0, 0], 6), 12, target=0.001)


def four_peaked_himmelblau() -> Encoded:
    """Himmelblau's function on [-6, 6]^2, with three of its four minima raised: 26 bits, target 0.001."""
    return Encoded(Continuous(_raised_himmelblau, [-6, -6], 6), 13, target=0.001)


def binary_rastrigin(dimension: int = 10) -> Encoded:
    """Rastrigin's function on [-6, 6], with 16 bits to a variable: target 0.01."""
    usual = rastrigin(dimension)
    return Encoded(Continuous(usual.function, np.full(usual.dimension, -6), 6), 16, target=0.01)


@step
def _onemax(words: Words, integers: Integers, reals: Reals) -> float:
    total = 0
    for index in range(len(words)):
        total += ones(words[index])
    return float(total)


@step
def _trap(words: Words, integers: Integers, reals: Reals) -> float:
    """Every one costs a point, and a full block wins size + 1 back. So count both, a word at a time."""
    blocks, size, starts = integers[0], integers[1], integers[2:]
    total = blocks * (size - 1)
    for index in range(len(words)):
        following = words[index + 1] if index + 1 < len(words) else np.uint64(0)
        full = words[index] & np.uint64(starts[index])
        for shift in range(1, size):
            full &= words[index] << np.uint64(shift) | following >> np.uint64(64 - shift)
        total += (size + 1) * ones(full) - ones(words[index])
    return float(total)


@jit
def _himmelblau(x: Vector) -> float:
    return (x[0] * x[0] + x[1] - 11.0) ** 2 + (x[0] + x[1] * x[1] - 7.0) ** 2


@jit
def _raised_himmelblau(x: Vector) -> float:
    return _himmelblau(x) + 0.1 * (x[0] - 3.0) ** 2 * (x[1] - 2.0) ** 2
