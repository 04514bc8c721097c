"""The page, and its two parts that change. Each is rendered only when it is asked for and outdated."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from tuning.api.result import Result
from tuning.report.page import templates
from tuning.report.plots import style
from tuning.storage.following import Follower
from tuning.watch import figures
from tuning.watch.status import Advised, Status

_CPU_SHARE = 0.05  # of one core, for rendering each part while the study runs

_templates = templates("tuning.watch")


class _Part(ABC):
    """Each part follows the journal by itself, so that slow figures never hold up the status."""

    def __init__(self, folder: Path, advised: Advised) -> None:
        self.status = Status(Follower(folder), advised)
        self._busy = threading.Lock()
        self._html, self._due = "", 0.0
        self._shown: object = None

    @abstractmethod
    def version(self) -> object:
        """Changes when the part is outdated."""

    @abstractmethod
    def render(self) -> str: ...

    def html(self) -> str:
        with self._busy:
            self.status.update()
            if not (is_running := self.status.state == "running"):
                self._due = 0.0
            if time.monotonic() >= self._due and self.version() != self._shown:
                self._shown, began = self.version(), time.thread_time()
                try:
                    self._html = self.render()
                finally:
                    if is_running:
                        self._due = time.monotonic() + (time.thread_time() - began) / _CPU_SHARE
            return self._html


class _Summary(_Part):
    def version(self) -> object:
        is_over = self.status.state == "finished"  # Until then, it tells how long ago things were.
        return self.status.follower.version, self.status.state, is_over or int(time.monotonic())

    def render(self) -> str:
        return _templates.get_template("status.html").render(self.status.content())


class _Figures(_Part):
    def version(self) -> object:
        history = self.status.follower.history
        return history and (history, len(history.tests.arrivals), self.status.state == "finished")

    @style.default_settings()
    def render(self) -> str:
        history = self.status.follower.history
        sections = (
            () if history is None else figures.sections(Result.of(history, self.status.follower.folder))
        )
        return _templates.get_template("figures.html").render(sections=sections)


def routes(folder: Path, advised: Advised = lambda result: result) -> dict[str, Callable[[], str]]:
    """What gives the text of each of the page's files."""
    return {
        "": lambda: _templates.get_template("watch.html").render(folder=folder),
        "watch.js": lambda: Path(__file__).with_name("watch.js").read_text(encoding="utf-8"),
        "status": _Summary(folder, advised).html,
        "figures": _Figures(folder, advised).html,
    }
