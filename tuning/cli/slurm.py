"""From a scenario's `[slurm]` table and the option `--slurm` to the jobs that run its tests."""

import math
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.text import duration
from tuning.cli.schema import SlurmTable
from tuning.core.keywords import seconds_of
from tuning.execution.slurm.cluster import Request, open_slurm

SlurmOption = Annotated[
    bool | None, typer.Option(help="Run the tests in SLURM jobs, which start and end with the study.")
]


def request_of(table: SlurmTable, workers: int, timeout: float) -> Request:
    """Unless the table gives their number, there are enough jobs for `workers` tests at a time."""
    with at("slurm"):
        cores = checks.whole("cores", table.cores, 1)
        jobs = math.ceil(workers / cores) if table.jobs is None else checks.whole("jobs", table.jobs, 1)
        walltime = None if table.walltime is None else _seconds(table.walltime)
        if walltime is not None and walltime <= timeout < math.inf:
            raise TuningError(
                f"a job would end after its walltime of {duration(walltime)}, before a test reaches the "
                f"timeout of {duration(timeout)}. Raise walltime to several times the timeout."
            )
    given = table.given("memory", "partition", "account", "interface")
    return Request(jobs, cores, walltime, options=tuple(table.options), setup=tuple(table.setup), **given)


def _seconds(walltime: Any) -> float:
    if checks.is_number(walltime) or str(walltime).strip().replace(".", "").isdecimal():
        raise TuningError(f'walltime needs a unit, as in "{walltime}m" or "{walltime}h".')
    return seconds_of("walltime", walltime)


def slurm_workers(request: Request, study: Path) -> AbstractContextManager[Any]:
    return open_slurm(request, study / "slurm", lambda words: typer.echo(f"Note: {words}", err=True))
