"""Keeps a number of jobs in SLURM's queue, and says why if they give no workers.

dask-jobqueue's adaptive scaling does not do for this. It only logs a refused sbatch, and waits for ever for a
job that has ended before its worker connected.
"""

import re
import threading
from collections import deque
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from tuning._base.errors import TuningError
from tuning._base.text import printable
from tuning.execution.slurm.queue import Queue, Refusal, Status

_FORGOTTEN = Status("no longer in the queue", "None")
_ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"}
_ENDED |= {"PREEMPTED", "TIMEOUT", _FORGOTTEN.state}
# Of squeue's reasons for a wait, those that say that the job asks for what it can never get.
_HOPELESS = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|DependencyNeverSatisfied|MaxMemPerLimit"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?"
)
_MOST_HOPELESS = 4  # updates in a row: a job's first reason may not last
_MOST_REFUSALS = 15  # updates in a row, once jobs have worked: a controller may be down for minutes
_FALSE_STARTS = 3  # in a row for each job, once jobs have worked: a node may be broken
_LOG_LINES = 12


class Jobs:
    """`note` shows the user what does not stop the study."""

    def __init__(
        self,
        queue: Queue,
        count: int,
        script: str,
        options: Sequence[str],
        logs: Path,
        note: Callable[[str], None],
    ) -> None:
        self._queue, self._count, self._script, self._logs, self._note = queue, count, script, logs, note
        self._options = [f"--output={str(logs).replace('%', '%%')}/%j.log", *options]
        self.ending = threading.Event()  # once it is set, no further job is submitted
        self._alive: set[str] = set()
        self._have_worked: set[str] = set()
        self._noted: set[str] = set()
        self._refusals = self._false_starts = self._hopeless = 0

    def update(self, working: Collection[str]) -> None:
        """Replace the jobs that have ended. `working` has the ids of those whose workers are connected."""
        if not self._have_worked.issuperset(working):
            self._have_worked.update(working)
            self._false_starts = 0
        try:
            statuses = self._queue.statuses() if self._alive else {}
            for job in sorted(self._alive):
                self._review(job, statuses.get(job, _FORGOTTEN), bool(working))
            self._explain_wait([statuses[job] for job in sorted(self._alive)])
            while len(self._alive) < self._count and not self.ending.is_set():
                self._alive.add(self._queue.submit(self._script, self._options))
            self._refusals = 0
        except Refusal as refusal:
            self._refusals += 1
            # Jobs that are alive may still do the work, as under a limit on a user's jobs.
            if not self._alive and (not self._have_worked or self._refusals >= _MOST_REFUSALS):
                raise
            self._note_once(f"{refusal}\nThe study goes on with {len(self._alive)} of {self._count} jobs.")

    def _review(self, job: str, status: Status, has_workers: bool) -> None:
        if job in self._have_worked:
            if status.state in _ENDED or status.state == "COMPLETING":
                self._alive.remove(job)
                self._note(f"SLURM job {job} has ended. Another replaces it, and its tests run again.")
        elif status.state in _ENDED:
            self._alive.remove(job)
            self._false_starts += 1
            why = status.state if status.reason == "None" else f"{status.state}, {status.reason}"
            words = f"SLURM job {job} ended ({why}) before its worker reached the study.{self._log(job)}"
            if not has_workers and self._false_starts >= self._count * (
                _FALSE_STARTS if self._have_worked else 1
            ):
                raise TuningError(words)
            if self._have_worked or not self._alive:
                self._note(words)

    def _explain_wait(self, statuses: list[Status]) -> None:
        if not statuses or any(one.state != "PENDING" or one.reason == "None" for one in statuses):
            self._hopeless = 0
            return
        for one in statuses:
            self._note_once(f"The study waits for its SLURM jobs. squeue's reason: {printable(one.reason)}.")
        # A job that may run in several partitions shows the reason of only one.
        is_hopeless = all(_HOPELESS.fullmatch(one.reason) and "," not in one.partition for one in statuses)
        self._hopeless = self._hopeless + 1 if is_hopeless else 0
        if self._hopeless >= _MOST_HOPELESS:
            raise TuningError(
                f"The SLURM jobs cannot start, and squeue's reason is {statuses[0].reason}. Change what they "
                "ask for, such as their walltime, cores, memory or partition."
            )

    def _log(self, job: str) -> str:
        file = self._logs / f"{job}.log"
        try:
            with file.open(errors="replace") as lines:
                return printable(f" {file} ends with:\n{''.join(deque(lines, _LOG_LINES)).rstrip()}")
        except OSError:
            return f" It wrote no log in {self._logs}. Can the cluster's nodes write there?"

    def _note_once(self, words: str) -> None:
        if words not in self._noted:
            self._noted.add(words)
            self._note(words)
