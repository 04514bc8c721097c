"""Runs tests: in this process, in worker processes or on a cluster."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.execution.executors import Executor, open_inline
from tuning.execution.shipping import Shipper, ShippingError
from tuning.execution.targets import Caller, Target, check_target, is_program

__all__ = ["Executor", "Target", "check_settings", "check_target", "open_executor"]


@contextmanager
def open_executor(
    target: Target,
    *,
    instances: Sequence[Any] | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    timed: bool = False,
    apart: bool = False,
) -> Iterator[Executor]:
    """Check the target and the settings, and give the executor that they call for.

    `instances` lists every instance that a test may name. `apart` asks for a worker process even for
    one worker, if the target can be sent to one. `timed` makes a test's time its value.
    """
    check_target(target, instances=instances is not None and len(instances) > 0, timed=timed)
    check_settings(workers, timeout)
    needed = workers != 1 or timeout is not None or is_program(target)
    caller = Caller(target, timed, math.inf if timeout is None else float(timeout))
    with ExitStack() as stack:
        run = _open_workers(stack, Shipper(caller, instances), workers, needed) if needed or apart else None
        yield run or stack.enter_context(open_inline(caller))


def check_settings(workers: Any, timeout: Any) -> None:
    """Refuse a bad number of workers or a bad timeout."""
    if checks.is_number(workers):
        checks.whole("workers", workers, 1)
    elif "distributed" not in sys.modules or not isinstance(workers, sys.modules["distributed"].Client):
        raise TuningError(f"workers must be a number of processes or a Dask Client, not {workers!r}.")
    if timeout is not None and not (checks.is_number(timeout) and timeout > 0):
        raise TuningError(f"timeout must be a number of seconds above 0, or None, not {timeout!r}.")


def _open_workers(stack: ExitStack, shipper: Shipper, workers: Any, needed: bool) -> Executor | None:
    from tuning.execution.pool import open_processes  # loky is slow to import

    while True:
        try:
            if checks.is_number(workers):
                return stack.enter_context(open_processes(shipper, int(workers)))
            from tuning.execution.cluster import open_cluster  # Dask is optional

            return stack.enter_context(open_cluster(shipper, workers))
        except ShippingError as error:
            if shipper.include(error.module):
                continue
            if needed:
                raise
            return None
