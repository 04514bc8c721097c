"""SLURM's commands, for the jobs of one study. They share a name that no other job has."""

import getpass
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tuning._base.errors import TuningError
from tuning._base.text import printable

_LONGEST_PAUSE = 30  # seconds between two questions about one job

# Its input ends when the study does, even by SIGKILL. It must outlive the signals that the study gets.
_CANCELLER = """
import os, signal, sys
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
    signal.signal(number, signal.SIG_IGN)
sys.stdin.read()
os.execvp(sys.argv[1], sys.argv[1:])
"""


class Refusal(TuningError):
    """A command of SLURM's has failed. The message has its own words."""


class Status(NamedTuple):
    state: str  # such as PENDING or TIMEOUT
    reason: str  # such as Priority, or None
    partition: str = ""  # several are joined by commas


class Queue:
    def __init__(self, name: str, lifeline: int) -> None:
        self.name, self._lifeline = name, lifeline

    def submit(self, script: str, options: Sequence[str]) -> str:
        """The new job's id."""
        answer = self._run(["sbatch", *options, "--parsable", f"--job-name={self.name}"], script)
        number = answer.strip().rpartition("\n")[2].partition(";")[0]
        if not number.isdecimal():
            raise Refusal(f"sbatch gave no job id, but: {printable(answer.strip()) or 'nothing'}")
        return number

    def statuses(self) -> dict[str, Status]:
        """By job id. SLURM forgets a job some minutes after its end."""
        lines = self._run(
            ["squeue", *_selection(self.name), "--states=all", "--noheader", "--format=%i|%T|%r|%P"]
        )
        rows = (line.strip().split("|", 3) for line in lines.splitlines())
        return {row[0]: Status(*row[1:]) for row in rows if len(row) == 4}

    def _run(self, command: list[str], given: str = "") -> str:
        # While sbatch holds the lifeline too, the jobs cannot be cancelled just before it adds one.
        done = subprocess.run(
            command,
            input=given,
            capture_output=True,
            errors="replace",
            env=_environment(),
            pass_fds=[self._lifeline],
            start_new_session=True,
        )
        if done.returncode:
            words = printable((done.stderr or done.stdout).strip())
            raise Refusal(f"SLURM's {command[0]} exited with status {done.returncode}:\n{words}")
        return done.stdout


def wait_for(job: int) -> float:
    """Wait until a job that a program has submitted has left the queue, and give the seconds that took."""
    command, start = ["squeue", f"--jobs={job}", "--noheader", "--format=%i"], time.monotonic()
    while True:
        done = subprocess.run(command, capture_output=True, env=_environment())
        # Any other error says nothing about the job: the controller may be busy.
        has_left = b"Invalid job id" in done.stderr if done.returncode else not done.stdout.strip()
        waited = time.monotonic() - start
        if has_left:
            return waited
        time.sleep(min(1 + waited / 10, _LONGEST_PAUSE))


def check_installed(remedy: str) -> None:
    if missing := [name for name in ("sbatch", "squeue", "scancel") if shutil.which(name) is None]:
        raise TuningError(
            f"SLURM's {missing[0]} is not on the PATH. Run this on a cluster's login node. {remedy}"
        )


@contextmanager
def open_queue() -> Iterator[Queue]:
    """At the end, a process of its own cancels the jobs."""
    name = f"evotune-{uuid.uuid4().hex[:12]}"
    command = [sys.executable, "-I", "-S", "-c", _CANCELLER, "scancel", *_selection(name)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=_environment(), start_new_session=True
    ) as canceller:
        assert canceller.stdin is not None
        yield Queue(name, canceller.stdin.fileno())


@contextmanager
def adopting_jobs() -> Iterator[None]:
    """Cancel at the end the jobs that programs submit meanwhile. The variable overrides a script's name."""
    with open_queue() as queue:
        os.environ["SBATCH_JOB_NAME"] = queue.name
        try:
            yield
        finally:
            del os.environ["SBATCH_JOB_NAME"]


def _selection(name: str) -> list[str]:
    return [f"--user={getpass.getuser()}", f"--name={name}"]


def _environment() -> dict[str, str]:
    """Without the user's filters for squeue and scancel, which could hide a job from them."""
    return {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
