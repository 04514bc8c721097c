"""A real-valued problem written in bits, so that the binary algorithms can solve it."""

import numpy as np
from numpy.typing import ArrayLike

from problems._addresses import address_of, call_compiled
from problems._checks import whole_number
from problems._jit import step
from problems._packed import Integers, Reals, Words, field, pack
from problems.binary import Binary, Evaluator
from problems.continuous import SIGNATURE, Continuous, Frame, Vector, place

# The rows of the kernel's `reals`. A rotation, if there is one, fills the rest.
_LOWER, _UPPER, _STEP, _SOLUTION, _ARGUMENT, _OFFSET, _ROTATION = range(7)


class Encoded(Binary):
    """A `Continuous` problem with each variable as a plain binary number of `bits_per_variable` bits.

    The first bit is the highest; all zeros is the lower bound and all ones the upper. The problem is still
    minimised: values and `target` keep their sign, and `decode` gives the variables.
    """

    maximize = False

    def __init__(self, problem: Continuous, bits_per_variable: int = 16, target: float | None = None) -> None:
        if not isinstance(problem, Continuous):
            raise TypeError(f"problem must be a problems.Continuous, but it is {problem!r}.")
        self.problem = problem
        self.bits_per_variable = whole_number("bits_per_variable", bits_per_variable, 1, 52)
        super().__init__(self._value, problem.dimension * self.bits_per_variable, target)
        spacing = (problem.upper - problem.lower) / (2**self.bits_per_variable - 1)
        self._grid = np.stack([problem.lower, problem.upper, spacing])

    def decode(self, string: ArrayLike) -> Vector:
        """The variables that a bit string stands for."""
        return self._variables(self.checked(string))

    def evaluator(self, errors: list[BaseException]) -> Evaluator:
        if (compiled := self.problem.compiled) is None:
            return super().evaluator(errors)
        rotation, offset = self.problem.frame
        reals = np.zeros((_ROTATION + len(rotation), self.problem.dimension))
        reals[:_SOLUTION] = self._grid
        reals[_OFFSET, : len(offset)] = offset
        reals[_ROTATION:, : len(rotation)] = rotation
        integers = np.array([address_of(compiled, SIGNATURE.args), self.bits_per_variable, len(offset) > 0])
        return Evaluator(_decode_and_ask, integers, reals)

    def _variables(self, string: Integers) -> Vector:
        solution = np.empty(self.problem.dimension)
        _decode(pack(string), self.bits_per_variable, self._grid, solution)
        return solution

    def _value(self, string: Integers) -> float:
        return self.problem(self._variables(string))

    def __repr__(self) -> str:
        return f"Encoded({self.problem!r}, {self.bits_per_variable}, target={self.target})"


@step
def _decode(words: Words, width: int, grid: Reals, solution: Vector) -> None:
    for index in range(len(solution)):
        variable = grid[_LOWER, index] + grid[_STEP, index] * field(words, index * width, width)
        solution[index] = min(variable, grid[_UPPER, index])  # Rounding may pass the bound.


@step
def _decode_and_ask(words: Words, integers: Integers, reals: Reals) -> float:
    address, width, moved = integers[0], integers[1], integers[2]
    if moved:
        _decode(words, width, reals, reals[_SOLUTION])
        place(Frame(reals[_ROTATION:], reals[_OFFSET]), reals[_SOLUTION], reals[_ARGUMENT])
    else:
        _decode(words, width, reals, reals[_ARGUMENT])
    return -call_compiled(address, (reals[_ARGUMENT],))
