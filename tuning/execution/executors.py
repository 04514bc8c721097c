"""What an executor is, and the one that runs tests in the study's own process."""

import itertools
import queue
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import TypeVar

from tuning._base.records import Outcome, Test
from tuning.execution.system import trees
from tuning.execution.targets import Caller

T = TypeVar("T")


class Executor(ABC):
    size = 1  # its workers at the moment

    @property
    def full_size(self) -> int:
        """Its workers once all have started that are known to be on their way."""
        return self.size

    @property
    def capacity(self) -> int:
        """The most tests that should be submitted at a time."""
        return self.size

    @abstractmethod
    def submit(self, test: Test) -> None:
        """Start a test, without waiting for it."""

    @abstractmethod
    def next_result(self) -> tuple[Test, Outcome] | None:
        """Wait for any submitted test to end. After `close`, give those that had ended, and then None."""

    @abstractmethod
    def close(self) -> None:
        """Stop the tests that are running, and ignore any further ones."""

    def run(self, tests: Iterable[Test]) -> Iterator[tuple[Test, Outcome]]:
        """The results of tests that are all known beforehand, in the order in which they end."""
        waiting, running = iter(tests), 0
        while True:
            for test in itertools.islice(waiting, max(0, self.capacity - running)):
                self.submit(test)
                running += 1
            if not running or (result := self.next_result()) is None:
                return
            running -= 1
            yield result


def next_in(ended: queue.SimpleQueue[T]) -> T:
    """Wait for an item in short spells, since on Windows Ctrl-C cannot interrupt a wait."""
    while True:
        with suppress(queue.Empty):
            return ended.get(timeout=0.25)


class _Inline(Executor):
    """Runs a test in the study's own process, when its result is asked for."""

    def __init__(self, caller: Caller, interrupted: threading.Event) -> None:
        self._caller, self._interrupted = caller, interrupted
        self._tests: list[Test] = []

    def submit(self, test: Test) -> None:
        self._tests.append(test)

    def next_result(self) -> tuple[Test, Outcome] | None:
        if not self._tests:
            return None
        with self._caller.prepared(test := self._tests.pop(0)) as call:
            outcome = call()
        if self._interrupted.is_set():
            raise KeyboardInterrupt
        return test, outcome

    def close(self) -> None:
        self._tests.clear()


@contextmanager
def open_inline(caller: Caller) -> Iterator[Executor]:
    """Targets may swallow a KeyboardInterrupt or turn it into another error. Neither is a test's result."""
    interrupted, previous = threading.Event(), signal.getsignal(signal.SIGINT)
    with trees.guarding_children(), ExitStack() as stack:
        if callable(previous) and threading.current_thread() is threading.main_thread():

            def note(number: int, frame: FrameType | None) -> None:
                try:
                    previous(number, frame)
                except KeyboardInterrupt:
                    interrupted.set()
                    raise

            stack.callback(signal.signal, signal.SIGINT, previous)
            signal.signal(signal.SIGINT, note)
        yield _Inline(caller, interrupted)
