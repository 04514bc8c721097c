"""Keeps up with a journal that another process writes, by reading only its new lines."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tuning._base.errors import TuningError
from tuning.core import gate
from tuning.core.budget import Budget
from tuning.core.history import Event, History
from tuning.storage import resuming
from tuning.storage.journal import Reader


class Follower:
    """The history as `load` gives it, or None until there is one. It takes no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.version = 0  # rises whenever the journal has changed
        self.written = 0.0  # when it last changed, by `time.time`
        self._stamp: tuple[int, int] | None = None
        self._forget()

    def _forget(self) -> None:
        self._reader = Reader(self.folder)
        self.history: History | None = None
        self.error: str | None = None  # why the journal cannot be read
        self.resumed_at = Budget(0, 0.0, 0.0)  # what was spent when the study was last started
        self.workers: int | None = None  # since then, once the study has told
        self.cause = ""  # the error with which it last stopped

    def update(self) -> None:
        try:
            with self._reader.file.open("rb") as stream:  # NFS checks a file's size only on opening it.
                status = os.fstat(stream.fileno())
        except OSError as error:
            self._forget()
            if not isinstance(error, FileNotFoundError):
                self.error = f"{error.filename}: {error.strerror}."
            self.version, self._stamp = self.version + (self._stamp is not None), None
            return
        if (stamp := (status.st_size, status.st_mtime_ns)) == self._stamp:
            return
        self.version, self._stamp, self.written = self.version + 1, stamp, status.st_mtime
        try:
            if not self._read_on():
                self._read_all()
            if self.history is not None:
                gate.reveal_arrived(self.history)
        except TuningError as error:
            self._forget()
            self.error = str(error)

    def _read_on(self) -> bool:
        """False if the new lines are not all that has changed. Those after a halt undo earlier ones.

        Validation also starts afresh, since the study's gate may have skipped tests that were revealed here.
        """
        # Until the study names a best vector, the order in which results were revealed can decide it.
        if self.history is None or self.history.incumbent is None or not self._reader.can_read_on():
            return False
        for line, event in self._numbered(self._reader.read_on()):
            if self.history.is_halted or (event["event"] == "validation" and not self.history.stage.front):
                return False
            resuming.apply(self.history, self._reader, line, event)
            self._note(self.history, event)
        return True

    def _read_all(self) -> None:
        self._forget()
        if (header := next(events := iter(self._reader), None)) is None:
            return
        self.history = history = History(resuming.settings_in(self._reader, header))
        for line, event in resuming.without_outages(self._numbered(events), resuming=False):
            resuming.apply(history, self._reader, line, event)
            self._note(history, event)

    def _numbered(self, events: Iterable[Event]) -> Iterator[resuming.Line]:
        return ((self._reader.line, event) for event in events)

    def _note(self, history: History, event: Event) -> None:
        match event["event"]:
            case "resume":
                self.resumed_at, self.workers = history.done, None
            case "result" | "clock":
                self.workers = event.get("workers", self.workers)
        self.cause = event.get("cause", "")
