"""Runs tests on a Dask cluster.

A task hands its test to a worker process of ours beside the Dask worker. So timeouts and crashes are handled
as on one machine, and a Dask worker that dies was lost for some other reason: Dask then runs its tests again.
"""

import asyncio
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from tuning._base.errors import TuningError
from tuning._base.records import Outcome, Test
from tuning.execution.shipping import Job, Shipper
from tuning.execution.targets import Executor
from tuning.execution.worker import Crew, Dismissed

_LEASE_CHECK = 2.0  # seconds


class _Outpost(distributed.WorkerPlugin):
    """A study's crew on one Dask worker. Dask sends a plugin once to each worker, late ones included.

    The lease is a future that only the study holds. The scheduler forgets it when the study is killed.
    """

    def __init__(self, job: Job, lease: str) -> None:
        self._job = job
        self._lease = lease

    async def setup(self, worker: distributed.Worker) -> None:
        self.crew = Crew(self._job)
        self._watch = asyncio.create_task(self._close_when_abandoned(worker))

    async def teardown(self, worker: distributed.Worker) -> None:
        self._watch.cancel()
        await asyncio.to_thread(self.crew.close)

    async def _close_when_abandoned(self, worker: distributed.Worker) -> None:
        while True:
            await asyncio.sleep(_LEASE_CHECK)
            with suppress(OSError):
                if (await worker.scheduler.get_task_status(keys=[self._lease]))[self._lease] is None:
                    return await asyncio.to_thread(self.crew.close)


def _task(name: str, test: bytes | None) -> Any:
    """Run a test, or with None only load the target. Errors are returned, since Dask would log them."""
    outpost: Any = distributed.get_worker().plugins.get(name)
    try:
        if outpost is None:
            raise Dismissed("The study has left this worker.")
        return outpost.crew.prepare() if test is None else outpost.crew.run(test)
    except (TuningError, KeyboardInterrupt) as error:
        if isinstance(error, Dismissed) and distributed.get_worker().status.name.startswith("clos"):
            raise distributed.Reschedule from None
        return error


@contextmanager
def open_cluster(shipper: Shipper, client: distributed.Client) -> Iterator[Executor]:
    name = f"evotune-{uuid.uuid4().hex}"

    def submit(test: Test | None) -> distributed.Future:
        return client.submit(_task, name, test and shipper.pack(test), key=f"evotune-{uuid.uuid4().hex}")

    def run(tests: Sequence[Test]) -> Iterator[tuple[Test, Outcome]]:
        suspects = []
        with _cluster_errors():
            running = {submit(test): test for test in tests}
        try:
            for future in distributed.as_completed(running, loop=client.loop):
                try:
                    yield running[future], _result(future)
                except distributed.KilledWorker:
                    suspects.append(running[future])
        finally:
            for future in running:
                future.release()
        # Dask blames every task that was on a lost worker. Only one that is lost again, alone, has failed.
        for test in suspects:
            try:
                yield test, _result(submit(test))
            except distributed.KilledWorker:
                yield test, Outcome.failure("The test's Dask worker died each time that it ran the test.")

    job = shipper.job()
    with _cluster_errors():
        lease = client.submit(int, key=f"{name}-lease")
        lease.result()  # Waits for the cluster's first worker.
    try:
        with _cluster_errors():
            client.register_plugin(_Outpost(job, f"{name}-lease"), name=name)
        _result(submit(None))
        yield run
    finally:
        with suppress(Exception):  # If the cluster cannot be reached, the lease ends the crews.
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
