"""Share a run between methods, in turns."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from baseline_ea.binary.search import Search

TURN = 500  # Lima and Lobo's figure.
_LONE_TURN = 100_000  # With nobody waiting, a kernel need not return so often.
_MAX_IDLE_STEPS = 100_000


@dataclass
class Track:
    """A running method and what it has used."""

    name: str
    steps: Iterator[None]
    evaluations: int = 0
    seconds: float = 0.0


class Scheduler:
    """In its turn a method takes whole steps until it has used `TURN` evaluations; no excess is carried over.

    Turns go round in order, or with `by_time` to the method that has had the least time. A method whose steps
    run out leaves the rest to the others.
    """

    def __init__(self, search: Search, tracks: list[Track], by_time: bool) -> None:
        self.search, self.tracks, self.by_time = search, tracks, by_time
        self.found_by = ""

    def run(self) -> None:
        waiting = list(self.tracks)
        while waiting and not self.search.finished:
            track = min(waiting, key=lambda track: track.seconds) if self.by_time else waiting[0]
            waiting.remove(track)
            if self._take_turn(track, TURN if waiting else _LONE_TURN):
                waiting.append(track)

    def _take_turn(self, track: Track, length: int) -> bool:
        """Return whether the method has steps left."""
        search = self.search
        began, start, best = time.perf_counter(), search.evaluations, search.state["best"]
        search.state["turn_end"] = start + length
        try:
            spent, idle = start, 0
            for _ in track.steps:
                spent, idle = search.evaluations, idle + 1 if search.evaluations == spent else 0
                if search.finished or spent >= start + length:
                    return True
                if idle == _MAX_IDLE_STEPS:
                    raise ValueError(f"{track.name} took {idle:,} steps in a row without an evaluation.")
            return False
        finally:
            track.evaluations += search.evaluations - start
            track.seconds += time.perf_counter() - began
            if search.state["best"] != best:
                self.found_by = track.name
