"""What a target must be, and how one is called."""

import copy
import inspect
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol, TypeGuard

from tuning.errors import TuningError
from tuning.records import Outcome, Test

Target = Callable[..., Any]
# Runs a batch and yields each test with its outcome as soon as it is known, in any order.
Executor = Callable[[Sequence[Test]], Iterator[tuple[Test, Outcome]]]


class Program(Protocol):
    """A target that runs in processes of its own. It sees the whole test, and keeps the timeout itself."""

    def check(self, parameters: Collection[str] | None, instances: bool) -> None: ...

    def run_test(self, test: Test, timeout: float) -> Outcome: ...


def is_program(target: object) -> TypeGuard[Program]:
    return hasattr(type(target), "run_test") and hasattr(type(target), "check")


def check_target(target: Any, parameters: Collection[str] | None = None, *, instances: bool = False) -> None:
    """Refuse a target that cannot take the tests of a study with these parameter names."""
    if is_program(target):
        target.check(parameters, instances)
        return
    if not callable(target):
        raise TuningError(
            f"target must be a function or a Command, not {target!r}. "
            "To tune a program, pass Command([program, argument, ...])."
        )
    if inspect.iscoroutinefunction(target) or inspect.isgeneratorfunction(target):
        raise TuningError("target must return a number, so it cannot be a generator or an async function.")
    try:
        signature = inspect.signature(target, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled functions may not tell.
        return
    arguments = ("params", "seed", "instance") if instances else ("params", "seed")
    try:
        signature.bind(*arguments)
    except TypeError as error:
        raise TuningError(
            f"In a study {'with' if instances else 'without'} instances the target is called as "
            f"target({', '.join(arguments)}), but it takes {signature}: {error}."
        ) from None


def call(target: Target, test: Test) -> Outcome:
    """Run one test of a Python target in this process."""
    params = {
        name: copy.deepcopy(value) if isinstance(value, list | dict | set) else value
        for name, value in test.params.items()
    }
    # Shuffling a list of cities in place must not change later tests. Instances can be large: no deep copy.
    instance = copy.copy(test.instance) if isinstance(test.instance, list | dict | set) else test.instance
    extra = () if test.instance_index is None else (instance,)
    start = time.perf_counter()
    try:
        answer = target(params, test.seed, *extra)
    except (Exception, SystemExit) as error:
        answer = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
    return Outcome.of(answer, time.perf_counter() - start)
