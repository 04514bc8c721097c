"""Enters given vectors in another tuner's first contest."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from tuning._base.records import Params
from tuning.core.protocols import Contest, Search, Tuner


class WarmStart:
    """`tuner`, with `starts` ahead of its own first points. It suits tuners that model all they are shown."""

    def __init__(self, tuner: Tuner, starts: Sequence[Params]) -> None:
        # A stored study is described by the public attributes. Taking the tuner's one by one lets it
        # resume under a later Evotune that adds a setting.
        vars(self).update(vars(tuner))
        self.starts, self._tuner = list(starts), tuner

    def __getattr__(self, name: str) -> Any:
        if name == "stored_name":
            return type(self._tuner).__name__
        if name not in ("estimator", "final_share", "batch", "asynchronous"):
            raise AttributeError(name)
        return getattr(self._tuner, name)

    def __repr__(self) -> str:
        return f"{self._tuner!r} with {len(self.starts)} starting vectors"

    def propose(self, search: Search) -> Contest | None:
        if search.steps:
            return self._tuner.propose(search)
        rest = dataclasses.replace(search, room=max(0, search.room - len(self.starts)))
        contest = self._tuner.propose(rest) or Contest([])
        return dataclasses.replace(contest, points=[*map(search.space.encode, self.starts), *contest.points])
