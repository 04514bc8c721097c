"""Runs tests in the study's own process."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from tuning._base.records import Outcome, Test
from tuning.execution.targets import Caller, Executor, Target
from tuning.execution.trees import guarding_children


@contextmanager
def open_inline(target: Target) -> Iterator[Executor]:
    def run(tests: Sequence[Test]) -> Iterator[tuple[Test, Outcome]]:
        for test in tests:
            with caller.prepared(test) as call:
                outcome = call()
            if interrupted.is_set():
                raise KeyboardInterrupt
            yield test, outcome

    caller = Caller(target)
    with guarding_children(), _noting_ctrl_c() as interrupted:
        yield run


@contextmanager
def _noting_ctrl_c() -> Iterator[threading.Event]:
    """Targets may swallow a KeyboardInterrupt or turn it into another error. Neither is a test's result."""
    interrupted = threading.Event()
    previous = signal.getsignal(signal.SIGINT)
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(number: int, frame: FrameType | None) -> None:
        try:
            previous(number, frame)
        except KeyboardInterrupt:
            interrupted.set()
            raise

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
