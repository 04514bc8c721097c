"""A Dask cluster whose scheduler runs in this process, and whose workers are SLURM jobs."""

import logging
import math
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tuning._base.errors import TuningError
from tuning.execution.slurm.jobs import Jobs
from tuning.execution.slurm.queue import check_installed, open_queue

_GLANCE = 0.1  # seconds between two looks at the Dask scheduler
_PAUSES = 1.0, 30.0  # seconds between two calls of squeue: it doubles while no worker comes or goes
_MOST_JOBS = 1_000
_NO_WEB_PAGES = "127.0.0.1:0"  # Dask always opens a port for them


@dataclass(frozen=True)
class Request:
    """What the jobs ask for. Where a field is None, the cluster's default holds."""

    jobs: int
    cores: int = 1  # of one job, and so its tests at a time
    walltime: float | None = None  # seconds
    memory: str | None = None  # of one job, as sbatch takes it
    partition: str | None = None
    account: str | None = None
    options: tuple[str, ...] = ()  # further arguments of sbatch
    setup: tuple[str, ...] = ()  # lines of the job's shell script, before it starts its worker
    interface: str | None = None  # of the network between this machine and the nodes

    def __post_init__(self) -> None:
        if self.jobs > _MOST_JOBS:
            raise TuningError(
                f"A study takes at most {_MOST_JOBS:,} SLURM jobs, not {self.jobs:,}. Give each more cores."
            )

    @property
    def arguments(self) -> list[str]:
        minutes = None if self.walltime is None else math.ceil(self.walltime / 60)
        named = {"time": minutes, "mem": self.memory, "partition": self.partition, "account": self.account}
        return [*(f"--{name}={value}" for name, value in named.items() if value is not None), *self.options]


@contextmanager
def open_slurm(request: Request, folder: Path, note: Callable[[str], None]) -> Iterator[Any]:
    """Give a Dask client. Jobs are submitted only once it has a task, and write their logs into `folder`."""
    check_installed("To run the tests on this machine, add --no-slurm.")
    with ExitStack() as stack:
        cluster = _start(stack, request, folder)
        from tuning.execution.cluster import FULL_SIZE  # Dask is optional

        client = stack.enter_context(cluster.get_client())
        client.set_metadata(FULL_SIZE, request.jobs * request.cores)
        # The script names the files with the keys, and dask-jobqueue quotes no path.
        script = cluster.job_script().replace(f" {folder}/", f" {shlex.quote(str(folder))}/")
        jobs = Jobs(stack.enter_context(open_queue()), request.jobs, script, request.arguments, folder, note)
        keeper = _Keeper(jobs, cluster.scheduler, client)
        keeper.start()
        try:
            yield client
        except TuningError:
            if keeper.fault is None:
                raise
            raise keeper.fault from None
        finally:
            jobs.ending.set()
            keeper.join()


def _start(stack: ExitStack, request: Request, folder: Path) -> Any:
    """Other users can reach the scheduler's port, so it admits only those who have this cluster's key."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        import cryptography  # noqa: F401
        import dask
        from dask_jobqueue import SLURMCluster
    except ImportError:
        raise TuningError(
            "SLURM needs dask-jobqueue and cryptography. In Evotune's folder, run: pip install '.[slurm]'"
        ) from None
    signal.signal(signal.SIGINT, on_interrupt)  # Importing dask-jobqueue makes Ctrl-C exit with status 0.

    def configured(key: str) -> Any:
        return dask.config.get(f"jobqueue.slurm.{key}")

    stack.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.callback(_tidy, folder)
        cluster = SLURMCluster(
            cores=request.cores,
            processes=1,
            memory="0",  # no limit for the Dask worker, since tests run in processes of their own
            job_mem="0",  # Its line is left out, as is the time limit: `Request.arguments` gives both.
            job_directives_skip=["#SBATCH --mem=", "#SBATCH -t ", *configured("job-directives-skip")],
            job_script_prologue=[*configured("job-script-prologue"), *request.setup],
            python=f"{shlex.quote(sys.executable)} -P",  # so that no file of the user's hides a module
            worker_extra_args=[
                *configured("worker-extra-args"),
                *("--name", '"$SLURM_JOB_ID"', "--no-dashboard", "--dashboard-address", _NO_WEB_PAGES),
            ],
            interface=request.interface,
            security=True,
            shared_temp_directory=str(folder),
            scheduler_options={"dashboard": False, "dashboard_address": _NO_WEB_PAGES}
            | configured("scheduler-options"),
            silence_logs=logging.CRITICAL,
        )
    except (OSError, RuntimeError, ValueError) as error:
        raise TuningError(f"Cannot start the scheduler for the SLURM jobs: {error}") from None
    return stack.enter_context(cluster)


def _tidy(folder: Path) -> None:
    with suppress(OSError):  # unless it has logs
        folder.rmdir()


class _Keeper(threading.Thread):
    """Updates the jobs. If they cannot work, it closes the client, which stops the study."""

    def __init__(self, jobs: Jobs, scheduler: Any, client: Any) -> None:
        super().__init__(name="evotune-slurm", daemon=True)
        self._jobs, self._scheduler, self._client = jobs, scheduler, client
        self.fault: Exception | None = None

    def run(self) -> None:
        while not self._scheduler.tasks:  # A study that is finished or refused needs no jobs.
            if self._jobs.ending.wait(_GLANCE):
                return
        before, pause, updated = None, 0.0, -math.inf
        try:
            while not self._jobs.ending.wait(_GLANCE):
                working = {str(worker.name) for worker in list(self._scheduler.workers.values())}
                if time.monotonic() - updated >= (pause if working == before else _PAUSES[0]):
                    pause = _PAUSES[0] if working != before else min(2 * pause, _PAUSES[1])
                    self._jobs.update(working)
                    before, updated = working, time.monotonic()
        except Exception as error:
            self.fault = error
            self._client.close()
