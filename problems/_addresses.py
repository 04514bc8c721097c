"""Calls by address.

A kernel that gets its fitness function as a plain integer is compiled and cached once for all problems. It
is also entered from Python in a microsecond, where one that takes the function itself looks it up each time.
"""

import ctypes
import math
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # Its annotations count the typing context as an argument.


def address_of(kernel: Any, arguments: tuple[Any, ...]) -> int:
    """The address for `call_compiled` of a numba function that returns a float64."""
    if arguments not in kernel.overloads:
        kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call_compiled(_: Any, address: Any, arguments: Any) -> Any:
    """In a kernel, call the function at `address` with a tuple of arguments. If it raises, give NaN."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        function = builder.inttoptr(given[0], convention.get_function_type(types.float64, kinds).as_pointer())
        values = cgutils.unpack_tuple(builder, given[1])
        status, value = convention.call_function(builder, function, types.float64, kinds, values)
        return builder.select(status.is_error, ir.DoubleType()(math.nan), value)

    return types.float64(types.int64, arguments), generate


@intrinsic
def call_python(_: Any, address: Any) -> Any:
    """In a kernel, call the `Callback` at `address`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.call(builder.inttoptr(given[0], ir.FunctionType(ir.DoubleType(), []).as_pointer()), [])

    return types.float64(types.int64), generate


class Callback:
    """A Python function of no arguments that kernels can call for as long as this object lives.

    What it raises, Ctrl-C included, is added to `errors`, and from then on every call gives NaN.
    """

    def __init__(self, function: Callable[[], float], errors: list[BaseException]) -> None:
        answers = _answers(function, errors)
        next(answers)
        self._pointer = ctypes.PYFUNCTYPE(ctypes.c_double)(answers.__next__)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0


def _answers(function: Callable[[], float], errors: list[BaseException]) -> Iterator[float]:
    # A generator resumes inside its try block. A plain function would meet a pending Ctrl-C on entry,
    # before any try, and ctypes would swallow it.
    try:
        yield math.nan
        while True:
            yield function()
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
    while True:
        yield math.nan
