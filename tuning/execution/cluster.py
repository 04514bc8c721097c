"""Runs tests on a Dask cluster.

A task hands its test to a worker process of ours beside the Dask worker. So timeouts and crashes are handled
as on one machine, and a Dask worker that dies was lost for some other reason: Dask then runs its tests again.
"""

import asyncio
import queue
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from tuning._base.errors import TuningError
from tuning._base.records import Outcome, Test
from tuning.execution.executors import Executor, next_in
from tuning.execution.pool import WorkerPool
from tuning.execution.shipping import Job, Packed, Shipper
from tuning.execution.worker import Dismissed

FULL_SIZE = "evotune-full-size"  # in the scheduler's metadata: the threads of all workers that were asked for

_LEASE_CHECK = 2.0  # seconds
_SIZE_CHECK = 1.0  # seconds


class _Plugin(distributed.WorkerPlugin):
    """A study's worker pool on one Dask worker. Dask sends a plugin once to each worker, late ones included.

    The lease is a future that only the study holds. The scheduler forgets it when the study is killed.
    """

    def __init__(self, job: Job, lease: str) -> None:
        self._job = job
        self._lease = lease

    async def setup(self, worker: distributed.Worker) -> None:
        self.pool = WorkerPool(self._job)
        self._watch = asyncio.create_task(self._close_when_abandoned(worker))

    async def teardown(self, worker: distributed.Worker) -> None:
        self._watch.cancel()
        await asyncio.to_thread(self.pool.close)

    async def _close_when_abandoned(self, worker: distributed.Worker) -> None:
        while True:
            await asyncio.sleep(_LEASE_CHECK)
            with suppress(OSError):
                if (await worker.scheduler.get_task_status(keys=[self._lease]))[self._lease] is None:
                    return await asyncio.to_thread(self.pool.close)


def _task(name: str, test: Packed | None) -> Any:
    """Run a test, or with None only load the target. Errors are returned, since Dask would log them."""
    plugin: Any = distributed.get_worker().plugins.get(name)
    try:
        if plugin is None:
            raise Dismissed("The study has left this worker.")
        return plugin.pool.prepare() if test is None else plugin.pool.run(test)
    except (TuningError, KeyboardInterrupt) as error:
        if isinstance(error, Dismissed) and distributed.get_worker().status.name.startswith("clos"):
            raise distributed.Reschedule from None
        return error


class _Cluster(Executor):
    """It holds a test's future only until it has the result, or Dask would run it again on a worker's loss.

    Dask blames every task that was on a lost worker. So a suspect fails only if it is lost alone too.
    """

    def __init__(self, shipper: Shipper, client: distributed.Client, name: str) -> None:
        self._shipper, self._client, self._name = shipper, client, name
        self._lock = threading.Lock()
        self._running: dict[distributed.Future, tuple[Test, bool]] = {}  # and whether it is a suspect
        self._waiting = deque[tuple[Test, bool]]()  # suspects first
        self._ended = queue.SimpleQueue[distributed.Future | None]()
        self._size, self._counted, self._is_closed = 1, -_SIZE_CHECK, False

    @property
    def size(self) -> int:  # type: ignore[override]
        if time.monotonic() - self._counted > _SIZE_CHECK:
            with _cluster_errors():
                self._counted, self._size = time.monotonic(), max(1, sum(self._client.nthreads().values()))
        return self._size

    @property
    def full_size(self) -> int:
        with _cluster_errors():
            return max(self.size, self._client.get_metadata(FULL_SIZE, 0))

    @property
    def capacity(self) -> int:
        return self.size + 1  # An adaptive cluster grows only while a task waits.

    def start(self, test: Test | None) -> distributed.Future:
        packed = test and self._shipper.pack(test)
        with _cluster_errors():
            return self._client.submit(_task, self._name, packed, key=f"evotune-{uuid.uuid4().hex}")

    def submit(self, test: Test) -> None:
        with self._lock:
            self._waiting.append((test, False))
            self._start_waiting()

    def next_result(self) -> tuple[Test, Outcome] | None:
        while (future := next_in(self._ended)) is not None:
            if future not in self._running:  # `close` has cancelled it
                continue
            test, is_suspect = self._running[future]
            try:
                return test, _result(future)
            except distributed.KilledWorker:
                if is_suspect:
                    return test, Outcome.failure(
                        "The test's Dask worker died each time that it ran the test."
                    )
                with self._lock:
                    self._waiting.appendleft((test, True))
            finally:
                future.release()
                with self._lock:
                    self._running.pop(future, None)
                    self._start_waiting()
        return None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for future in list(self._running):
                if future.status == "finished":
                    self._ended.put(future)
                else:
                    del self._running[future]
                    future.release()
            self._ended.put(None)

    def _start_waiting(self) -> None:
        while self._waiting and not self._is_closed:
            if self._running and any(
                is_suspect for _, is_suspect in (self._waiting[0], *self._running.values())
            ):
                return
            future = self.start(self._waiting[0][0])
            self._running[future] = self._waiting.popleft()
            future.add_done_callback(self._ended.put)


@contextmanager
def open_cluster(shipper: Shipper, client: distributed.Client) -> Iterator[Executor]:
    name = f"evotune-{uuid.uuid4().hex}"
    executor = _Cluster(shipper, client, name)
    job = shipper.job()
    with _cluster_errors():
        lease = client.submit(int, key=f"{name}-lease")
        lease.result()  # Waits for the cluster's first worker.
    try:
        with _cluster_errors():
            client.register_plugin(_Plugin(job, f"{name}-lease"), name=name)
        _result(executor.start(None))
        yield executor
    finally:
        executor.close()
        with suppress(Exception):  # If the cluster cannot be reached, the lease ends the pools.
            client.unregister_worker_plugin(name)
        lease.release()


def _result(future: distributed.Future) -> Any:
    with _cluster_errors():
        answer = future.result()
    if isinstance(answer, BaseException):
        raise answer
    return answer


@contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except (TuningError, distributed.KilledWorker):
        raise
    except (Exception, CancelledError) as error:
        raise TuningError(
            f"The Dask cluster cannot run tests ({type(error).__name__}: {error}). "
            "Check that it is running, and that Evotune is installed on its workers."
        ) from error
