"""What the page says of a study: whether it runs, how far it has come, and what has failed lately."""

import itertools
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

from tuning._base.causes import by_cause, details_of
from tuning._base.display import Block
from tuning._base.text import duration, printable, show
from tuning.api.result import Result
from tuning.core.budget import Budget
from tuning.core.history import History
from tuning.execution.system import commands
from tuning.report.page import Tile
from tuning.storage import lock
from tuning.storage.following import Follower

State = Literal[
    "waiting",
    "unreadable",
    "running",
    "suspended",
    "unsure",
    "silent",
    "killed",
    "stopped",
    "halted",
    "finished",
]
Advised = Callable[[Result], Result]  # gives a result the commands for its advice

_MOST_CAUSES = 5
_LONGEST_CAUSE = 200  # characters
_GRACE = 10  # seconds, or a test's mean length if that is more, by which a study may be late
_TO_RESUME = "To resume it, run the same call or command again. This page will follow."


class Status:
    """A study as another process can see it, on the same machine or on another that shares its folder."""

    def __init__(self, follower: Follower, advised: Advised = lambda result: result) -> None:
        self._advised = advised
        self.follower, self._lease = follower, lock.Observer(follower.folder)
        self._grew = -math.inf  # when the journal was last seen to change
        self.state: State = "waiting"
        self._known: tuple[int, Result, list[Block]] | None = None  # for one version of the journal

    def update(self) -> None:
        version = self.follower.version
        self._lease.look()  # first, or a study that ends just now would seem to have stopped short
        self.follower.update()
        if version not in (0, self.follower.version):
            self._grew = time.monotonic()
        self.state = self._state()

    def _state(self) -> State:
        history, lease = self.follower.history, self._lease
        if self.follower.error:
            return "unreadable"
        if history is None or not history.stages:
            return "waiting"
        if history.stage.finished:
            return "finished"
        if history.is_halted:
            return "halted"
        is_recent, grows = lease.silence < lock.EXPIRY, time.monotonic() - self._grew < lock.EXPIRY
        if not lease.number:  # Earlier releases take no lease.
            return "running" if grows else "stopped"
        if lease.is_held and lease.holder and lease.holder.is_suspended():
            return "suspended"
        if lease.is_held is not None:
            return "running" if lease.is_held else "killed" if lease.holder else "stopped"
        if grows or (is_recent and lease.was_renewed):
            return "running"
        return "unsure" if is_recent else "silent"

    def content(self) -> dict[str, Any]:
        """What the template needs."""
        history, tiles = self.follower.history, [self._state_tile()]
        if history is None or not history.stages:
            return {"state": self.state, "tiles": tiles, "result": None}
        if self._known is None or self._known[0] != self.follower.version:
            result = self._advised(Result.of(history, self.follower.folder))
            self._known = self.follower.version, result, result.blocks()
        (_, result, blocks), stage = self._known, history.stage
        budget = stage.budget._replace(tests=stage.end)
        share = 1.0 if stage.finished else min(1.0, budget.share(history.done))
        of = f" of {stage.end}" if "budget" in budget.keywords() and not stage.finished else ""
        done = (
            f"{history.done.tests}{of} tests are done."
            if of or history.done.tests != 1
            else "1 test is done."
        )
        done += "" if stage.finished else _last_result(history)
        progress = Tile("Progress", f"{math.floor(100 * share)}%", done)
        return {
            "state": self.state,
            "tiles": [*tiles, progress, self._time_tile(history, budget), self._workers_tile(result)],
            "share": share,
            "result": result,
            "blocks": blocks,
            "failures": _recent_failures(history),
        }

    def _state_tile(self) -> Tile:
        host = show(self._lease.holder.host) if self._lease.holder else "its machine"
        words = {
            "waiting": ("Waiting", "No study has begun in this folder. This page will follow when one does."),
            "unreadable": ("Cannot be read", self.follower.error or ""),
            "running": ("Running", f"{_phase(self.follower.history)}, on the machine {host}."),
            "suspended": (
                "Suspended",
                f"Its process on {host} is stopped, as by Ctrl-Z. It goes on once that does.",
            ),
            "unsure": ("Checking", f"Waiting for a sign that it still runs on {host}."),
            "silent": (
                "No sign of life",
                f"Nothing has come from {host} for over {duration(lock.EXPIRY)}. "
                "If the study was killed, run the same call or command again.",
            ),
            "killed": ("Not running", f"Its process was killed or has crashed. {_TO_RESUME}"),
            "stopped": (
                "Not running",
                printable(self.follower.cause) or f"It was stopped before its end. {_TO_RESUME}",
            ),
            "halted": ("Not running", "It stopped because its tests fail. Mend the cause, and run it again."),
            "finished": (
                "Finished",
                "For the full report, run",
                commands.join(["evotune", "report", str(self.follower.folder)]),
            ),
        }
        return Tile("Status", *words[self.state])

    def _time_tile(self, history: History, budget: Budget) -> Tile:
        if self.state != "running":
            return Tile("Time taken", _roughly(history.wall_time), "Pauses are not counted.")
        since = max(
            0.0, time.time() - self.follower.written
        )  # The journal's clock moves only with its events.
        spent = _roughly(history.wall_time + since)
        if (left := budget.time_left(history.done, self.follower.resumed_at)) == math.inf:
            return Tile("Time left", "Unknown", f"That takes a finished test. It has run for {spent}.")
        if since > left + max(_GRACE, history.timing.busy_seconds / max(1, history.done.tests)):
            return Tile(
                "Time left", "Overdue", f"The running tests take longer than others. It has run for {spent}."
            )
        left = max(0.0, left - since)
        return Tile("Time left", f"About {_roughly(left)}", f"At the present pace. It has run for {spent}.")

    def _workers_tile(self, result: Result) -> Tile:
        workers, pending, share = self.follower.workers, len(result.history.tests.pending), result.utilisation
        note = "" if share is None else f"Busy {share:.0%} of the time, over the whole study."
        if self.state in ("unsure", "silent") or (self.state == "running" and workers is None):
            return Tile("Busy workers", "Unknown", f"Tests that await a result: {pending}.")
        if self.state != "running" or workers is None:
            return Tile("Busy workers", "None", note)
        # A free worker takes a planned test at once.
        return Tile("Busy workers", f"{min(pending, workers)} of {workers}", note)


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _last_result(history: History) -> str:
    test = history.tests.with_result(history.tests.arrivals[-1][0]) if history.tests.arrivals else None
    if test is None or test.started is None:
        return ""
    seconds = (datetime.now(UTC) - test.started).total_seconds() - test.seconds
    return f" The last result came {_roughly(max(0.0, seconds))} ago."


def _phase(history: History | None) -> str:
    state = history.stage.state if history and history.stages else "search"
    phases = {
        "search": "In the search",
        "winding up": "Winding up",
        "race": "In the final race",
        "validation": "In validation",
    }
    is_late = state in ("race", "validation") and history is not None and history.stage.is_wound_up
    return f"Winding up: {phases[state].lower()}" if is_late else phases[state]


def _recent_failures(history: History) -> list[tuple[str, str]]:
    """For each of the latest causes, a summary and the details of its last test."""
    causes = by_cause(history.tests.with_result(number) for number, _ in reversed(history.tests.arrivals))
    failures = []
    for cause, tests in itertools.islice(causes.items(), _MOST_CAUSES):
        count = f" ({len(tests)} tests in all)" if len(tests) > 1 else ""
        title = f"Test {tests[0].number}: {cause[:_LONGEST_CAUSE]}{count}"
        failures.append((printable(title), printable(details_of(tests[0]))))
    return failures
