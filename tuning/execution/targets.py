"""What a target must be, and how one is called."""

import copy
import inspect
import time
from collections.abc import Callable, Collection, Container, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeGuard

from tuning._base.errors import TuningError
from tuning._base.records import Outcome, Test
from tuning.execution.resources import ResourceError, own_work
from tuning.execution.snapshots import IMMUTABLE, Snapshot

Target = Callable[..., Any]

_MOST_KEPT = 2**30  # bytes of snapshots that are kept from test to test; further ones are taken each time


class Program(Protocol):
    """A target that runs in processes of its own. It sees the whole test, and keeps the timeout itself."""

    def check(self, parameters: Collection[str] | None, instances: bool) -> None: ...

    def run_test(self, test: Test, timeout: float) -> Outcome: ...


def is_program(target: object) -> TypeGuard[Program]:
    return hasattr(type(target), "run_test") and hasattr(type(target), "check")


def takes_limit(target: Any) -> bool:
    """Whether a function has the keyword-only parameter `limit`."""
    try:
        parameter = inspect.signature(target).parameters.get("limit")
    except (TypeError, ValueError):  # Compiled functions may not tell.
        return False
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY


def check_target(
    target: Any, parameters: Collection[str] | None = None, *, instances: bool = False, timed: bool = False
) -> None:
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
        signature.bind(*arguments, **({"limit": 1} if timed and takes_limit(target) else {}))
    except TypeError as error:
        hint = " It gets `limit` only with objective='time'." if takes_limit(target) and not timed else ""
        raise TuningError(
            f"In a study {'with' if instances else 'without'} instances the target is called as "
            f"target({', '.join(arguments)}), but it takes {signature}: {error}.{hint}"
        ) from None


class Caller:
    """Runs a target's tests in the process that holds it: the study's own, or a worker that it is sent to."""

    def __init__(self, target: Target, timed: bool, timeout: float) -> None:
        self.target, self.timed, self.timeout = target, timed, timeout
        self.tells_limit = timed and takes_limit(target)
        self.lasting: Container[int] | None = None  # the ids of the objects that recur, if not all do
        self._snapshots: dict[int, Snapshot] = {}
        self._room = _MOST_KEPT

    @contextmanager
    def prepared(self, test: Test) -> Iterator[Callable[[], Outcome]]:
        """Give a function that runs the test. Afterwards, undo what the target changed in its arguments."""
        if is_program(program := self.target):
            yield lambda: program.run_test(test, self.timeout)
            return
        given = (*test.params.values(), test.instance)
        with own_work("save the contents of an instance or a choice"):
            snapshots = [self._snapshot(value) for value in given if type(value) not in IMMUTABLE]
            params = {name: _own(value) for name, value in test.params.items()}
            extra = () if test.instance_index is None else (_own(test.instance),)
        try:
            yield lambda: self._call(test.limit or self.timeout, params, test.seed, *extra)
        finally:
            for snapshot in snapshots:
                snapshot.restore()

    def _call(self, limit: float, *arguments: Any) -> Outcome:
        keywords = {"limit": limit} if self.tells_limit else {}
        start = time.perf_counter()
        try:
            answer = self.target(*arguments, **keywords)
        except ResourceError:  # from a Command that the target calls
            raise
        except (Exception, SystemExit) as error:
            answer = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
        seconds = time.perf_counter() - start
        if not self.timed:
            return Outcome.of(answer, seconds)
        # A target that was not told its limit has finished, however late.
        return Outcome.timed(answer, seconds, limit if self.tells_limit else self.timeout, self.tells_limit)

    def _snapshot(self, value: Any) -> Snapshot:
        if id(value) in self._snapshots:
            return self._snapshots[id(value)]
        snapshot = Snapshot(value)
        if snapshot.size <= self._room and (self.lasting is None or id(value) in self.lasting):
            self._snapshots[id(value)] = snapshot
            self._room -= snapshot.size
        return snapshot


def _own(value: Any) -> Any:
    """A list, dict or set is the target's to keep, as when it shuffles one into its best tour."""
    return copy.copy(value) if isinstance(value, list | dict | set) else value
