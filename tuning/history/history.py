"""The record of a study. `apply` is the only thing that changes it; docs/journal.md lists the events.

A *slot* is an instance with a seed. Slots from 0 up serve the search, and take the instances in turn.
Negative slots serve validation alone. Two candidates are paired on the slots that both have met.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tuning.history.setup import Setup
from tuning.records import Params, Test
from tuning.space import Space, stored

Event = dict[str, Any]

_LARGEST_LOSS = 1e150  # beyond this all values tie, so that products of two stay finite


@dataclass
class Candidate:
    """A distinct parameter vector. Its number is its place in `History.candidates`."""

    params: Params
    space: Space = field(repr=False)
    tests: dict[int, int] = field(default_factory=dict)  # slot to test number, pending tests included
    losses: dict[int, float] = field(default_factory=dict)  # search slot to loss; NaN for a failure
    rejected: bool = False

    @property
    def works(self) -> bool:
        return not self.rejected and not all(map(math.isnan, self.losses.values()))

    @cached_property
    def point(self) -> np.ndarray:
        return self.space.encode(self.params)


@dataclass
class Step:
    """A contest that the tuner posed, a probe for any test that works, or a round of the final race."""

    kind: Literal["tuner", "probe", "final"]
    entrants: list[int]  # the candidates at `points`, then those entered again; a number can repeat
    rivals: list[int]
    keep: int
    points: np.ndarray  # as proposed, before any rounding or repair
    first_slot: int
    most: int  # tests for a vector at most
    state: Any  # the tuner's own
    start: int  # its first test's number
    end: int  # and one past its last
    favourites: list[int] = field(default_factory=list)
    ranking: list[int] = field(default_factory=list)  # best first; empty until the step is over
    incumbent: int | None = None  # once it is over


@dataclass
class Stage:
    """The stretch of a study under one budget."""

    budget: int
    validation: int  # tests for the winner, and as many again for the defaults
    start: int
    closing: bool = False  # the tuner has had its last turn
    checks: list[int] | None = None  # the slots of the estimate, once the winner is chosen
    winner: int | None = None
    finished: bool = False


class History:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.candidates: list[Candidate] = []
        self.tests: list[Test] = []  # by number, pending ones included
        self.pending: dict[int, int] = {}  # test number to slot
        self.slots: dict[int, tuple[int, int | None]] = {}  # slot to seed and instance
        self.seeds: set[int] = set()
        self.next_slot = self.lowest_slot = 0
        self.steps: list[Step] = []
        self.contests: list[Step] = []  # the tuner's steps that are over
        self.stages: list[Stage] = []
        self.incumbent: int | None = None
        self.vectors = 0  # points in `contests`
        self.improvements: list[int] = []  # `vectors` whenever a contest gave a new incumbent
        self.worst: dict[int | None, float] = {}  # the search's highest loss on each instance
        self.successes = 0
        self.halted_at = 0  # tests spent when the study last gave up on a target that always failed
        self.deaths = 0  # resumes since a test last finished or the study last stopped in good order
        self.target = setup.target
        self._numbers: dict[tuple[Any, ...], int] = {}
        if setup.defaults is not None:  # always candidate 0
            self._add(stored.dump_params(setup.space, setup.defaults))

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def open_step(self) -> Step | None:
        return self.steps[-1] if self.steps and not self.steps[-1].ranking else None

    def enter(self, vectors: list[Params]) -> tuple[list[int], list[dict[str, Any]]]:
        """The numbers that vectors have or will get, and the stored form of those that are new."""
        numbers = []
        new: dict[tuple[Any, ...], int] = {}
        for params in vectors:
            key = tuple(stored.dump_params(self.setup.space, params).items())
            known = self._numbers.get(key)
            numbers.append(new.setdefault(key, len(self.candidates) + len(new)) if known is None else known)
        return numbers, [dict(key) for key in new]

    def apply(self, event: Event) -> None:
        if "target" in event:
            self.target = event["target"]
        match event["event"]:
            case "result":
                self._finish_test(event)
            case "round":
                self._start_round(event)
            case "step":
                self._start_step(event)
            case "ranking":
                self._finish_step(event)
            case "stage":
                self.stages.append(Stage(event["budget"], event["validation"], start=len(self.tests)))
            case "end":
                self.stage.finished = True
            case "halt":
                self.halted_at = len(self.tests)
                for candidate in self.candidates:  # the target was at fault, and may be mended
                    candidate.tests, candidate.losses, candidate.rejected = {}, {}, False
            case "resume":
                self.deaths += 1
            case "pause":
                self.deaths = 0
            case unknown:
                raise ValueError(f"unknown event {unknown!r}")

    def _add(self, data: dict[str, Any]) -> None:
        self._numbers[tuple(data.items())] = len(self.candidates)
        self.candidates.append(Candidate(stored.restore_params(self.setup.space, data), self.setup.space))

    def _start_step(self, event: Event) -> None:
        for data in event["new"]:
            self._add(data)
        fields = {
            key: event[key] for key in ("kind", "entrants", "rivals", "keep", "first_slot", "most", "state")
        }
        points = np.array(event["points"], dtype=float).reshape(-1, len(self.setup.space))
        self.steps.append(Step(**fields, points=points, start=len(self.tests), end=len(self.tests)))
        self.steps[-1].favourites = event.get("favourites", [])
        self.stage.closing |= event["kind"] == "final"

    def _start_round(self, event: Event) -> None:
        if self.pending:
            raise ValueError(f"test {min(self.pending)} has no result")
        instances = self._instances
        for number, (entrant, slot, seed, index) in enumerate(event["tests"], start=len(self.tests)):
            candidate = self.candidates[entrant]
            instance = None if index is None else instances[index]
            self.tests.append(Test(number, entrant, candidate.params, seed, instance, index, event["phase"]))
            candidate.tests[slot] = number
            self.pending[number] = slot
            self.slots[slot] = seed, index
            self.seeds.add(seed)
            self.next_slot, self.lowest_slot = max(self.next_slot, slot + 1), min(self.lowest_slot, slot)
        if event["phase"] == "validation":
            self.stage.closing, self.stage.checks, self.stage.winner = True, event["slots"], self.incumbent
        else:
            self.steps[-1].end = len(self.tests)

    @cached_property
    def _instances(self) -> tuple[Any, ...]:
        return self.setup.all_instances

    def _finish_test(self, event: Event) -> None:
        old, value = self.tests[event["test"]], event["value"]
        slot = self.pending.pop(old.number)
        asked = old.number, old.candidate, old.params, old.seed, old.instance, old.instance_index, old.phase
        self.tests[old.number] = Test(*asked, value, event["status"], event.get("error"), event["seconds"])
        self.successes += value is not None
        self.deaths = 0
        if slot >= 0:
            loss = self.candidates[old.candidate].losses[slot] = self.loss(value)
            self.candidates[old.candidate].rejected |= event.get("rejects", False)
            if value is not None:
                self.worst[old.instance_index] = max(loss, self.worst.get(old.instance_index, loss))

    def loss(self, value: float | None) -> float:
        if value is None:
            return math.nan
        return min(max(self.setup.sign * value, -_LARGEST_LOSS), _LARGEST_LOSS)

    def _finish_step(self, event: Event) -> None:
        step = self.steps[-1]
        step.ranking, step.incumbent = event["ranking"], event["incumbent"]
        if step.kind == "tuner":
            self.contests.append(step)
            self.vectors += len(step.points)
            if step.incumbent != self.incumbent:
                self.improvements.append(self.vectors)
        self.incumbent = step.incumbent
