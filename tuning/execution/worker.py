"""Worker processes, seen from the process that owns them.

Each is a loky process with a pipe of its own, so that it can be killed and replaced alone.
"""

import functools
import math
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from loky.backend import context, spawn

from tuning._base.errors import TuningError
from tuning._base.records import Outcome
from tuning.execution.resources import is_shortage, resource_error
from tuning.execution.serving import serve
from tuning.execution.shipping import Job, ShippingError
from tuning.execution.system import trees

TIME_TO_EXIT = 2.0  # seconds for an idle worker to flush its files and run its exit handlers
_TIME_TO_PREPARE = 600.0  # seconds for a worker to save and restore instances between two tests
_bookkeeping = threading.Lock()  # multiprocessing's record of its children is not thread-safe


class Dismissed(TuningError):
    """The workers were closed while a test was running, so it has no outcome."""


class Worker:
    """One process, which runs one test at a time. It is used by one thread at a time."""

    def __init__(self, job: Job, dismissed: threading.Event) -> None:
        self._job = job
        self._dismissed = dismissed
        self._status: int | None = None  # its return code, once it has been killed and if that is known
        self._connection, theirs = multiprocessing.Pipe()
        self._tree = trees.Tree(guarded=True)
        with theirs, _starting():
            added = _safe_path()
            # Not by its name: joblib registers its own copy of loky with multiprocessing under the same one.
            self._process = context.ctx_loky.Process(
                target=serve, args=(theirs, list(added)), daemon=True, env=self._tree.environment | added
            )
            self._process.start()
        self._tree.started(self._process.pid)

    def load(self) -> None:
        """Send the job and wait until the worker is ready: its imports are no part of any test's time."""
        try:
            self._answer(math.inf)  # On Windows, writing to a worker that died at its start would hang.
            self._connection.send(self._job)
            self._answer(math.inf)
        except (EOFError, OSError):
            raise ShippingError(f"A worker process {self._death()} while it loaded the target.") from None

    def run(self, test: bytes, cutoff: float) -> Outcome:
        start = time.perf_counter()
        try:
            self._connection.send_bytes(test)
            self._answer(max(_TIME_TO_PREPARE, self._job.timeout))
            start = time.perf_counter()
            return self._answer(math.inf if self._job.keeps_timeout else cutoff)
        except TimeoutError:
            seconds = time.perf_counter() - start
            self.kill()
            cause = f"The test was killed at its timeout of {cutoff:g} s."
            return Outcome.failure(cause, seconds, "timeout")
        except (EOFError, OSError) as error:
            if is_shortage(error):
                raise resource_error("reach a worker process", error) from error
            seconds = time.perf_counter() - start
            death = self._death()
            return Outcome(None, "failed", f"The test's process {death}.", seconds, death=death)

    def is_alive(self) -> bool:
        return self._process.is_alive() and not trees.has_vanished(self._process.pid)

    def hang_up(self) -> None:
        self._connection.close()

    def wait(self, deadline: float) -> None:
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.005)

    def kill(self) -> None:
        if self._tree.is_killed:
            return
        self._tree.kill()
        self._connection.close()
        with _bookkeeping:
            self._process.join()
            self._status = self._process.exitcode
            if self._status is None:  # multiprocessing would signal its id at exit, whoever has that by then.
                self._process._popen.returncode = 1

    def _answer(self, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        # A forked child of the worker holds the pipe open, so a death need not show there.
        while not self._connection.poll(min(0.05, max(0, deadline - time.monotonic()))):
            if self._dismissed.is_set():
                raise Dismissed("The workers were closed.")
            if not self.is_alive():
                raise EOFError
            if time.monotonic() >= deadline:
                raise TimeoutError
        answer = self._connection.recv()
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def _death(self) -> str:
        self.wait(time.monotonic() + TIME_TO_EXIT)  # Its pipe closes just before its status is known.
        self.kill()
        if self._status is None:
            return "ended, with a status that is unknown because SIGCHLD is ignored"
        trees.await_own_end(self._status)
        return trees.ending(self._status)


def _safe_path() -> dict[str, str]:
    """loky's processes would look for modules in the current folder first, where a random.py may lie."""
    return {} if "PYTHONSAFEPATH" in os.environ else {"PYTHONSAFEPATH": "1"}


def _drop_dask_trimming() -> None:
    """Dask's nanny makes malloc return freed memory at once, which slows a target that allocates arrays.

    It sets the variable in its own process too, which may be the user's, and again for each of its workers.
    Processes that are running have read it already. A value other than Dask's default is the user's own.
    """
    if "distributed.nanny" in sys.modules and os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536":
        del os.environ["MALLOC_TRIM_THRESHOLD_"]


@functools.cache
def _start_trackers() -> None:
    """loky would start these helpers with the first worker, which can unblock Ctrl-C."""
    os.environ.update(added := _safe_path())
    try:
        spawn.get_preparation_data("", init_main_module=False)
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _starting() -> Iterator[None]:
    """Let a worker start from any process, and keep Ctrl-C from it."""
    this = multiprocessing.current_process()
    with _bookkeeping:
        _drop_dask_trimming()
        _start_trackers()
        # Dask's workers are daemons, which may have no children lest they leave orphans. Ours are guarded.
        daemon, this.daemon = this.daemon, False
        try:
            with trees.holding_ctrl_c():
                yield
        finally:
            this.daemon = daemon
