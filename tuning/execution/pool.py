"""Runs tests in worker processes on this machine. A thread attends to each."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import Any

from tuning._base.records import Outcome, Test
from tuning.execution.resources import own_work
from tuning.execution.shipping import Shipper
from tuning.execution.targets import Executor
from tuning.execution.worker import Crew


@contextmanager
def open_pool(shipper: Shipper, size: int) -> Iterator[Executor]:
    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with own_work("start a thread for a worker"):
            return threads.submit(function, *arguments)

    def run(tests: Sequence[Test]) -> Iterator[tuple[Test, Outcome]]:
        waiting = iter(tests)
        running: dict[Future[Outcome], Test] = {}
        while True:
            # A worker gets a test only once its last is recorded, so a kill costs at most one test a worker.
            for test in itertools.islice(waiting, size - len(running)):
                running[submit(crew.run, shipper.pack(test))] = test
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield running.pop(future), future.result()

    with ThreadPoolExecutor(size, "evotune") as threads, closing(Crew(shipper.job())) as crew:
        for started in [submit(crew.prepare) for _ in range(min(size, os.cpu_count() or 1))]:
            started.result()
        yield run
