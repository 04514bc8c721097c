"""What runs inside a worker process."""

import multiprocessing
import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from tuning.execution.shipping import Job, ShippingError, unpack_test
from tuning.execution.targets import call, is_program


def serve(connection: Connection) -> None:
    """Take a job, answer None once it is loaded, then answer each test with its outcome."""
    _detach()
    with suppress(EOFError, ConnectionError):  # The study is over.
        job: Job = connection.recv()
        try:
            target, shared = job.unpack()
        except (Exception, SystemExit) as error:
            connection.send(_refusal(error))
            return
        connection.send(None)
        while True:
            test = unpack_test(connection.recv_bytes(), shared)
            try:
                outcome = target.run_test(test, job.timeout) if is_program(target) else call(target, test)
            except KeyboardInterrupt:  # The target raised it, which stops a study without workers too.
                connection.send(KeyboardInterrupt())
                continue
            for stream in (sys.stdout, sys.stderr):  # A later timeout must not lose what was printed.
                with suppress(OSError, ValueError, AttributeError):
                    stream.flush()
            connection.send(outcome)


def _detach() -> None:
    """Leave the terminal's session, so that Ctrl-C reaches the study alone. It was blocked until now."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Drops one that is pending.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    multiprocessing.current_process().daemon = False  # The target may start processes.


def _refusal(error: BaseException) -> ShippingError:
    refusal = ShippingError(
        f"A worker process cannot load the target or the instances: {type(error).__name__}: {error}\n"
        + "".join(traceback.format_exception(error))
    )
    refusal.module = error.name if isinstance(error, ModuleNotFoundError) else None
    return refusal
