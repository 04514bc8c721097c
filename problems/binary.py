"""Problems over bit strings."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted
from numpy.typing import ArrayLike, NDArray

from problems._addresses import Callback, address_of, call_compiled, call_python
from problems._checks import real_number, whole_number
from problems._jit import step
from problems._packed import Integers, Reals, Words, bit
from problems.continuous import _checked_fitness
from problems.errors import FitnessError

MAX_BITS = 100_000
NO_REALS = np.empty((0, 0))

_KERNEL_ARGUMENTS = (numba.uint64[::1], numba.int64[::1], numba.float64[:, ::1])
_USER_SIGNATURE = numba.float64(numba.int64[::1])


class Evaluator(NamedTuple):
    """A problem as one run's kernels take it.

    `kernel(words, integers, reals)` gives the fitness of a packed string: higher is better, and NaN is a
    failure. The two arrays hold the problem's data and the kernel's scratch space.
    """

    kernel: Any
    integers: Integers
    reals: Reals = NO_REALS
    callback: Callback | None = None

    @property
    def address(self) -> int:
        return address_of(self.kernel, _KERNEL_ARGUMENTS)


class Binary:
    """A function of a bit string, to be maximised.

    `function` takes a one-dimensional int64 array of `bits` zeros and ones and returns a number; minus
    infinity marks a solution as infeasible. It is plain Python or compiled with `numba.njit`. A solution
    with a value of `target` or better solves the problem. Call the problem to evaluate a string.
    """

    maximize = True

    def __init__(self, function: Callable[[Integers], Any], bits: int, target: float | None = None) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, but it is {function!r}.")
        self.function = function
        self.bits = whole_number("bits", bits, 1, MAX_BITS)
        self.target = None if target is None else real_number("target", target)

    def __call__(self, string: ArrayLike) -> float:
        """Evaluate one bit string. Raises `FitnessError` if the function fails."""
        return self._value(self.checked(string))

    def decode(self, string: ArrayLike) -> NDArray[Any]:
        """The solution that a bit string stands for: here, the string itself."""
        return self.checked(string)

    def checked(self, string: ArrayLike) -> Integers:
        """Return `string` as a new int64 array, or raise if it is no bit string of this problem."""
        array = np.asarray(string)
        if array.shape != (self.bits,) or not ((array == 0) | (array == 1)).all():
            raise ValueError(f"The string must hold {self.bits} zeros and ones, but it is {string!r}.")
        return array.astype(np.int64)

    def evaluator(self, errors: list[BaseException]) -> Evaluator:
        """Prepare for one run. What a Python function raises during the run is added to `errors`."""
        integers = np.zeros(1 + self.bits, np.int64)
        if is_jitted(self.function) and (compiled := _as_float(self.function)):
            integers[0] = address_of(compiled, _USER_SIGNATURE.args)
            return Evaluator(_ask_compiled, integers)
        string, value, sign = integers[1:], self._value, 1.0 if self.maximize else -1.0
        callback = Callback(lambda: sign * value(string), errors)
        integers[0] = callback.address
        return Evaluator(_ask_python, integers, callback=callback)

    def _value(self, string: Integers) -> float:
        try:
            returned = self.function(string.copy())
        except Exception as error:
            raise FitnessError(f"raised {error!r}", string) from error
        return _checked_fitness(returned, string)

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"<Binary: {name} of {self.bits} bits>"


@lru_cache(maxsize=64)
def _as_float(function: Any) -> Any:
    """A numba function as `_USER_SIGNATURE`; None if only Python can call it, which will show any fault."""
    try:
        return numba.njit(_USER_SIGNATURE)(lambda string: function(string))
    except (NumbaError, TypeError):
        return None


# In these kernels `integers` holds the address of the user's function, and then room for its argument.


@step
def _unpack(words: Words, string: Integers) -> None:
    for position in range(len(string)):
        string[position] = bit(words, position)


@step
def _ask_compiled(words: Words, integers: Integers, reals: Reals) -> float:
    _unpack(words, integers[1:])
    return call_compiled(integers[0], (integers[1:],))


@step
def _ask_python(words: Words, integers: Integers, reals: Reals) -> float:
    _unpack(words, integers[1:])
    return call_python(integers[0])
