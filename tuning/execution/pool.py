"""Runs tests in worker processes on this machine."""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager

from loky import cpu_count

from tuning._base.records import Outcome, Test
from tuning.execution.executors import Executor, next_in
from tuning.execution.resources import own_work
from tuning.execution.shipping import Job, Packed, Shipper
from tuning.execution.worker import TIME_TO_EXIT, Dismissed, Worker

_GRACE = 1.1, 0.05  # a factor on the limit, and seconds
_FIRST_GRACE = 1.0  # seconds


class WorkerPool:
    """The workers of one job on this machine: one for each thread that runs tests, started on demand."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._idle: list[Worker] = []
        self._busy = 0
        self._reports_time: bool | None = None  # whether the target gives a time of its own, once known
        self._change = threading.Condition()
        self._dismissed = threading.Event()
        # If all started at once on few cores, none would be ready until all were.
        self._starting = threading.Semaphore(cpu_count())

    def prepare(self) -> None:
        """Raise a ShippingError if a worker cannot load the job."""
        with self._worker():
            pass

    def run(self, packed: Packed) -> Outcome:
        with self._worker() as worker:
            outcome = worker.run(packed.test, self._cutoff(packed.limit))
        is_complete = outcome.status != "failed" and not outcome.is_reported
        if self._job.timed and is_complete and (outcome.metrics or outcome.value is not None):
            self._reports_time = self._reports_time or "time" in outcome.metrics
        return outcome

    def _cutoff(self, limit: float) -> float:
        """The seconds after which a test is killed."""
        job = self._job
        if self._reports_time:  # Its limit is not in seconds, so only the timeout guards against a hang.
            return job.timeout
        if job.timed and self._reports_time is None:  # It may yet report one, and may be slow to warm up.
            limit += _FIRST_GRACE
        elif job.tells_limit:  # A target that stops itself spares us a new worker.
            limit = _GRACE[0] * limit + _GRACE[1]
        return min(limit, job.timeout)

    def close(self) -> None:
        """End every worker and its descendants. Running tests raise Dismissed."""
        with self._change:
            self._dismissed.set()
            self._change.wait_for(lambda: not self._busy)
            idle, self._idle = self._idle, []
        try:
            for worker in idle:
                worker.hang_up()
            deadline = time.monotonic() + TIME_TO_EXIT
            for worker in idle:
                worker.wait(deadline)
        finally:
            for worker in idle:
                worker.kill()

    def _check_open(self) -> None:
        if self._dismissed.is_set():
            raise Dismissed("The workers were closed.")

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        with self._change:
            self._check_open()
            worker = self._idle.pop() if self._idle else None
            self._busy += 1
        try:
            if worker is None or not worker.is_alive():
                if worker:
                    worker.kill()
                with self._starting:
                    self._check_open()
                    with own_work("start a worker process"):
                        worker = Worker(self._job, self._dismissed)
                    worker.load()
            yield worker
            self._idle.append(worker)
        except BaseException:
            if worker:
                worker.kill()
            raise
        finally:
            with self._change:
                self._busy -= 1
                self._change.notify_all()


class _Processes(Executor):
    """Runs tests in worker processes. A thread attends to each, and keeps its timeout."""

    def __init__(self, shipper: Shipper, size: int) -> None:
        self.size, self._shipper, self._pool = size, shipper, WorkerPool(shipper.job())
        self._threads = ThreadPoolExecutor(size, "evotune")
        self._ended = queue.SimpleQueue[tuple[Test, Future[Outcome]] | None]()
        self._closing, self._is_closed = threading.Lock(), False

    def prepare(self) -> None:
        count, ready = min(self.size, cpu_count()), queue.SimpleQueue[Future[None]]()
        with own_work("start a thread for a worker"):
            for _ in range(count):
                self._threads.submit(self._pool.prepare).add_done_callback(ready.put)
        for _ in range(count):
            next_in(ready).result()

    def submit(self, test: Test) -> None:
        packed = self._shipper.pack(test)
        with self._closing, own_work("start a thread for a worker"):
            if not self._is_closed:
                running = self._threads.submit(self._pool.run, packed)
                running.add_done_callback(lambda future: self._ended.put((test, future)))

    def next_result(self) -> tuple[Test, Outcome] | None:
        ended = next_in(self._ended)
        return ended and (ended[0], ended[1].result())

    def close(self) -> None:
        with self._closing:
            self._is_closed = True
        try:
            self._pool.close()
            self._threads.shutdown()
        finally:
            self._ended.put(None)


@contextmanager
def open_processes(shipper: Shipper, size: int) -> Iterator[Executor]:
    with closing(_Processes(shipper, size)) as executor:
        executor.prepare()
        yield executor
