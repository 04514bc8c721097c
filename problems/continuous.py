"""Real-valued problems: a function to minimise within a box."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted
from numpy.typing import ArrayLike, NDArray

from problems._jit import step
from problems.errors import FitnessError

Vector = NDArray[np.float64]

SIGNATURE = numba.float64(numba.float64[::1])


class Frame(NamedTuple):
    """How a problem is moved: its function sees `x @ rotation + offset`. An empty array does nothing."""

    rotation: Vector
    offset: Vector


UNMOVED = Frame(np.empty((0, 0)), np.empty(0))


@step(fastmath={"contract"})
def place(frame: Frame, solution: Vector, argument: Vector) -> None:
    """Write into `argument` what the function is to see, so that it never holds the solution itself."""
    rotation, offset = frame
    if len(rotation):
        for column in range(len(argument)):
            argument[column] = offset[column]
        for row in range(len(argument)):
            variable = solution[row]
            for column in range(len(argument)):
                argument[column] += variable * rotation[row, column]
    elif len(offset):
        for index in range(len(argument)):
            argument[index] = solution[index] + offset[index]
    else:
        for index in range(len(argument)):
            argument[index] = solution[index]


class Continuous:
    """A function of real variables, minimised between inclusive bounds.

    `function` takes a one-dimensional float array and returns a number; infinity marks a solution as
    infeasible. It is plain Python or compiled with `numba.njit`. `lower` and `upper` give a bound for each
    variable, and one of the two may be a single number for all. Call the problem to evaluate a solution.
    """

    frame = UNMOVED

    def __init__(self, function: Callable[[Vector], Any], lower: ArrayLike, upper: ArrayLike) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, but it is {function!r}.")
        self.function = function
        self.lower, self.upper = _checked_bounds(lower, upper)

    @property
    def dimension(self) -> int:
        return len(self.lower)

    @property
    def compiled(self) -> Any:
        """The function compiled with `SIGNATURE`, for kernels to call; None if only Python can call it.

        Give it what `place` makes of a solution with this problem's `frame`.
        """
        return _with_signature(self.function) if is_jitted(self.function) else None

    def __call__(self, solution: ArrayLike) -> float:
        """Evaluate one solution. Raises `FitnessError` if the function fails."""
        argument = np.array(solution, dtype=np.float64)
        if argument.shape != self.lower.shape:
            raise ValueError(
                f"solution must hold {self.dimension} numbers, but its shape is {argument.shape}."
            )
        if len(self.frame.offset):
            place(self.frame, argument.copy(), argument)
        try:
            returned = self.function(argument)
        except Exception as error:
            raise FitnessError(f"raised {error!r}", solution) from error
        return _checked_fitness(returned, solution)

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"<Continuous: {name} in {self.dimension} dimensions>"


def _checked_fitness(returned: Any, solution: ArrayLike) -> float:
    try:
        value = math.nan if isinstance(returned, str | bytes | np.complexfloating) else float(returned)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if math.isnan(value):
        shown = "NaN" if isinstance(returned, float) else f"{returned!r} instead of a real number"
        raise FitnessError(f"returned {shown}", solution)
    return value


def _checked_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Vector, Vector]:
    try:
        low, high = np.asarray(lower, dtype=np.float64), np.asarray(upper, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"lower and upper must hold numbers: {error}.") from None
    shapes = {low.shape, high.shape} - {()}
    if len(shapes) != 1 or max(low.ndim, high.ndim) != 1 or shapes == {(0,)}:
        raise ValueError(
            "lower and upper must give one bound for each variable, as in [-5] * 10 and [5] * 10, "
            f"but their shapes are {low.shape} and {high.shape}."
        )
    low, high = (np.array(bound) for bound in np.broadcast_arrays(low, high))
    with np.errstate(over="ignore", invalid="ignore"):
        faulty = np.flatnonzero(~np.isfinite(high - low) | (low > high))
    if len(faulty):
        raise ValueError(
            f"Bounds must be a finite distance apart, with lower <= upper, but variable {faulty[0]} has "
            f"lower={low[faulty[0]]} and upper={high[faulty[0]]}."
        )
    return low, high


@lru_cache(maxsize=64)
def _with_signature(function: Any) -> Any:
    """Give a numba function exactly `SIGNATURE`, or None where nopython mode cannot call it so."""
    if function.targetoptions.get("forceobj"):
        return None
    # A function with a declared signature refuses to compile another, with a RuntimeError.
    try:
        function.compile(SIGNATURE.args)
        if SIGNATURE in function.nopython_signatures:
            return function
    except (NumbaError, RuntimeError, TypeError):
        pass
    try:
        return numba.njit(SIGNATURE)(lambda argument: function(argument))
    except (NumbaError, TypeError):
        return None  # Calling it from Python will show what is wrong, if anything is.
