"""The record of a study. `apply` is the only thing that changes it; docs/journal.md lists the events.

A *slot* is an instance with a seed. Slots from 0 up serve the search, and take the instances in turn.
Negative slots serve validation alone. Two candidates are paired on the slots that both have met.
"""

import dataclasses
import math
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tuning._base import labels
from tuning._base.records import Params, Test
from tuning.core.setup import Setup
from tuning.space import Space, stored

Event = dict[str, Any]

_LARGE = 1e100  # beyond this a loss grows as the value's logarithm, so that products of two stay finite


@dataclass
class Candidate:
    """A distinct parameter vector. Its number is its place in `History.candidates`."""

    params: Params
    space: Space = field(repr=False)
    tests: dict[int, int] = field(default_factory=dict)  # slot to test number, pending tests included
    losses: dict[int, float] = field(default_factory=dict)  # search slot to loss; NaN for a failure
    failures: int = 0  # among `losses`
    rejected: bool = False

    @property
    def works(self) -> bool:
        return not self.rejected and self.failures < len(self.losses)

    @cached_property
    def point(self) -> np.ndarray:
        return self.space.encode(self.params)


@dataclass
class Step:
    """A contest that the tuner posed, a probe for any test that works, or a part of the final race."""

    kind: Literal["tuner", "probe", "screening", "final"]
    entrants: list[int]  # the candidates at `points`, then those entered again; a number can repeat
    rivals: list[int]
    keep: int
    points: np.ndarray  # as proposed, before any rounding or repair
    first_slot: int
    most: int  # tests for a vector at most
    state: Any  # the tuner's own
    start: int  # its first test's number
    end: int  # and one past its last
    slots: list[int] = field(default_factory=list)  # of the final race; a contest takes `most` in a row
    weights: dict[int, float] | None = None  # for how many instances each one stands, if not for one
    favourites: list[int] = field(default_factory=list)
    ranking: list[int] = field(default_factory=list)  # best first; empty until the step is over
    incumbent: int | None = None  # once it is over


@dataclass
class Stage:
    """The stretch of a study under one budget."""

    budget: int
    validation: int  # tests for the winner, and as many again for the defaults
    start: int
    closed_at: int | None = None  # the number of steps once the tuner has had its last turn
    checks: list[int] | None = None  # the slots of the estimate, once the winner is chosen
    winner: int | None = None
    finished: bool = False

    @property
    def closing(self) -> bool:
        return self.closed_at is not None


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
        self.successes = 0
        self.last_success = -1  # the highest number of a test that gave a value
        self.recent_failures: list[int] = []  # the tests that have failed since a value last arrived
        self.repeats: set[int] = set()  # tests that repeat an earlier one to check for an outage
        # Of the search alone:
        self.failures = 0
        self.lowest, self.highest = math.inf, -math.inf  # losses
        self.slot_tests, self.slot_failures = Counter[int](), Counter[int]()
        self.halts = 0
        self.halted_at = 0  # tests that were spent on a target that always failed
        self.changed_at = 0  # tests spent when a changed target or timeout was last accepted
        self.deaths = 0  # resumes since a test last finished or the study last stopped in good order
        self.cache: dict[str, Any] = {}  # for what is derived from all this, and costly
        self._numbers: dict[tuple[Any, ...], int] = {}
        if setup.defaults is not None:  # always candidate 0
            self._add(stored.dump_params(setup.space, setup.defaults))

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def target(self) -> dict[str, Any] | None:
        return self.setup.target

    @property
    def default_numbers(self) -> list[int]:
        """The defaults' number as a candidate, if there are defaults."""
        return [] if self.setup.defaults is None else [0]

    def fails_for_all(self, slot: int) -> bool:
        """Whether several tests failed on a slot and none succeeded, which points to its seed or instance."""
        return self.slot_failures[slot] >= max(3, self.slot_tests[slot])

    def failing_slots(self, candidate: Candidate) -> list[int]:
        """The slots on which a candidate has failed, but for those that fail for all."""
        failed = (slot for slot, loss in candidate.losses.items() if math.isnan(loss))
        return [slot for slot in failed if not self.fails_for_all(slot)] if candidate.failures else []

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
            self.setup = dataclasses.replace(self.setup, target=event["target"])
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
                self._halt(event)
            case "resume":
                self.deaths += 1
                self.changed_at = len(self.tests) if event.get("changed") else self.changed_at
                if "timeout" in event:
                    self.setup = dataclasses.replace(self.setup, timeout=labels.restore(event["timeout"]))
            case "pause":
                self.deaths = 0
            case unknown:
                raise ValueError(f"unknown event {unknown!r}")

    def _halt(self, event: Event) -> None:
        """The tests that a halt names as `void` are left out when the journal is read for a resume."""
        self.halts, self.deaths = self.halts + 1, 0
        if "void" not in event:  # The tests stay spent, but cease to count against their vectors.
            self.halted_at, self.failures = len(self.tests), 0
            self.slot_tests.clear()
            self.slot_failures.clear()
            for candidate in self.candidates:
                candidate.tests, candidate.losses, candidate.failures, candidate.rejected = {}, {}, 0, False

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
        step = Step(**fields, points=points, start=len(self.tests), end=len(self.tests))
        step.favourites, step.weights = event.get("favourites", []), dict(event.get("weights", ())) or None
        if step.kind in ("screening", "final"):
            self._close()
            limit = max(1, len(self.setup.instances)) if self.setup.deterministic else sys.maxsize
            in_a_row = [(step.first_slot + k) % limit for k in range(min(step.most, limit))]
            step.slots = event.get("slots", in_a_row)
        self.steps.append(step)

    def _close(self) -> None:
        if not self.stage.closing:
            self.stage.closed_at = len(self.steps)

    def _start_round(self, event: Event) -> None:
        if self.pending:
            raise ValueError(f"test {min(self.pending)} has no result")
        instances = self._instances
        for number, (entrant, slot, seed, index) in enumerate(event["tests"], start=len(self.tests)):
            candidate = self.candidates[entrant]
            instance = None if index is None else instances[index]
            self.tests.append(Test(number, entrant, candidate.params, seed, instance, index, event["phase"]))
            if slot in candidate.tests:
                self.repeats.add(number)
            candidate.tests.setdefault(slot, number)
            self.pending[number] = slot
            self.slots[slot] = seed, index
            self.seeds.add(seed)
            self.next_slot, self.lowest_slot = max(self.next_slot, slot + 1), min(self.lowest_slot, slot)
        if "slots" in event:
            self._close()
            self.stage.checks, self.stage.winner = event["slots"], self.incumbent
        elif self.open_step is not None:
            self.open_step.end = len(self.tests)

    @cached_property
    def _instances(self) -> tuple[Any, ...]:
        return self.setup.all_instances

    def _finish_test(self, event: Event) -> None:
        old, value = self.tests[event["test"]], event["value"]
        slot = self.pending.pop(old.number)
        asked = old.number, old.candidate, old.params, old.seed, old.instance, old.instance_index, old.phase
        self.tests[old.number] = Test(*asked, value, event["status"], event.get("error"), event["seconds"])
        self.deaths = 0
        if value is None:
            self.recent_failures.append(old.number)
        else:
            self.successes += 1
            self.last_success, self.recent_failures = max(self.last_success, old.number), []
        if slot < 0 or old.number in self.repeats:
            return
        candidate = self.candidates[old.candidate]
        loss = candidate.losses[slot] = self.loss(value)
        self.slot_tests[slot] += 1
        if value is None:
            candidate.rejected |= event.get("rejects", False)
            candidate.failures += 1
            self.failures += 1
            self.slot_failures[slot] += 1
        else:
            self.lowest, self.highest = min(self.lowest, loss), max(self.highest, loss)

    def loss(self, value: float | None) -> float:
        if value is None:
            return math.nan
        if abs(value) > _LARGE:
            value = math.copysign(_LARGE * (1 + math.log(abs(value) / _LARGE)), value)
        return self.setup.sign * value

    def value(self, loss: float) -> float:
        """The inverse of `loss`."""
        if _LARGE < abs(loss) < math.inf:
            loss = math.copysign(_LARGE * math.exp(min(abs(loss) / _LARGE - 1, 479)), loss)
        return self.setup.sign * loss

    def _finish_step(self, event: Event) -> None:
        step = self.steps[-1]
        step.ranking, step.incumbent = event["ranking"], event["incumbent"]
        if step.kind == "tuner":
            self.contests.append(step)
            self.vectors += len(step.points)
            if step.incumbent != self.incumbent:
                self.improvements.append(self.vectors)
        self.incumbent = step.incumbent
