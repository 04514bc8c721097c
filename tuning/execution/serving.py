"""What runs inside a worker process."""

import multiprocessing
import os
import sys
import traceback
from collections.abc import Collection
from contextlib import suppress
from multiprocessing.connection import Connection

from tuning.execution.resources import ResourceError
from tuning.execution.shipping import Job, ShippingError, TestUnpickler
from tuning.execution.system import trees


def serve(connection: Connection, unset: Collection[str]) -> None:
    """Say None, take a job, answer None once it is loaded, then answer each test twice.

    The first answer, None, starts the test's clock. The second is its outcome. `unset` names the environment
    variables that were only for this process's start.
    """
    trees.detach()
    multiprocessing.current_process().daemon = False  # The target may start processes.
    for name in unset:
        del os.environ[name]
    with suppress(EOFError, ConnectionError):  # The study is over.
        connection.send(None)
        job: Job = connection.recv()
        try:
            caller, shared = job.unpack()
        except (Exception, SystemExit) as error:
            connection.send(_refusal(error))
            return
        connection.send(None)
        while True:
            test = TestUnpickler(connection.recv_bytes(), shared).load()
            try:
                with caller.prepared(test) as call:
                    connection.send(None)
                    outcome = call()
                    _flush()
                    connection.send(outcome)
            except KeyboardInterrupt:  # The target raised it, which stops a study without workers too.
                connection.send(KeyboardInterrupt())
            except ResourceError as error:
                connection.send(error)


def _flush() -> None:
    """A later timeout must not lose what was printed."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()


def _refusal(error: BaseException) -> ShippingError:
    refusal = ShippingError(
        f"A worker process cannot load the target or the instances: {type(error).__name__}: {error}\n"
        + "".join(traceback.format_exception(error))
    )
    refusal.module = error.name if isinstance(error, ModuleNotFoundError) else None
    return refusal
