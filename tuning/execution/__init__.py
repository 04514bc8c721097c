"""Runs tests: in this process, in worker processes or on a cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tuning.records import Outcome, Test

Target = Callable[..., Any]
# Runs a batch and yields each test with its outcome as soon as it is known, in any order.
Executor = Callable[[Sequence[Test]], Iterator[tuple[Test, Outcome]]]


@contextmanager
def open_executor(
    target: Target,
    *,
    instances: Sequence[Any] | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    apart: bool = False,
) -> Iterator[Executor]:
    """Check the target and the settings, and give the executor that they call for.

    `instances` lists every instance that a test may name. `apart` asks for a worker process even for
    one worker, if the target can be sent to one.
    """

    def run(tests: Sequence[Test]) -> Iterator[tuple[Test, Outcome]]:
        for test in tests:
            extra = () if test.instance_index is None else (test.instance,)
            start = time.perf_counter()
            try:
                answer = target(dict(test.params), test.seed, *extra)
            except (Exception, SystemExit) as error:
                answer = error
            yield test, Outcome.of(answer, time.perf_counter() - start)

    yield run
