"""A repeat's score sheet: what its search found, and what fresh tests made of that."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from tuning._base.records import OUTCOME_FIELDS, Params, Test
from tuning.api.result import Result
from tuning.comparison import budgets
from tuning.comparison.plan import Plan, ScoringRound
from tuning.core import failures
from tuning.core.history import Event
from tuning.programs import Command
from tuning.programs.environment import conceal_in_error
from tuning.space import Space, stored

Worked = tuple[dict[str, Any], int, int | None]  # a test that gave a value: its vector, seed and instance


def score_of(test: Test) -> Event:
    """What a sheet keeps of a scoring test. Nothing in a comparison shows curves."""
    numbers = {name: one for name, one in test.metrics.items() if not isinstance(one, list)}
    return {key: getattr(test, key) for key in OUTCOME_FIELDS} | {"metrics": numbers}


@dataclass
class Sheet:
    """`apply` is the only thing that changes it. A *vector* is known by its place in `vectors`."""

    vectors: list[dict[str, Any]] = field(default_factory=list)  # stored form; empty until the search is over
    trail: list[tuple[float, int]] = field(default_factory=list)  # each incumbent, after the budget spent
    clock: dict[int, float] = field(default_factory=dict)  # the wall time at each takeover, by tests spent
    believed: float | None = None
    worst: dict[int | None, float] = field(default_factory=dict)  # the search's highest loss by instance
    searched: int = 0  # tests in the search
    search_seconds: float = 0.0  # that they took
    capped: int = 0  # among them
    times: dict[str, float] = field(default_factory=dict)  # what it spent of each budget of time
    reports_time: bool = False  # whether its compute time is in a unit of the target's
    cpu: float = 0.0  # seconds outside its tests
    scores: dict[tuple[ScoringRound, int, int], Event] = field(
        default_factory=dict
    )  # by round, vector and test
    worked: Worked | None = None  # in the search
    recent_failures: list[tuple[ScoringRound, int, int]] = field(default_factory=list)  # since the last value
    died: bool = False  # work on it began, and did not stop in good order

    @classmethod
    def of(cls, events: Iterable[Event]) -> Self:
        sheet = cls()
        for event in events:
            sheet.apply(event)
        return sheet

    def apply(self, event: Event) -> None:
        match event["event"]:
            case "start" | "stop":
                self.died = event["event"] == "start"
            case "cpu":
                self.cpu += event["seconds"]
            case "clock":
                self.clock[event["tests"]] = event["seconds"]
            case "found":
                self.vectors, self.trail, self.believed = event["vectors"], event["trail"], event["believed"]
                self.worst, self.worked = dict(event["worst"]), event.get("worked")
                self.searched, self.search_seconds = event["tests"], event["seconds"]
                self.capped, self.times = event.get("capped", 0), event.get("times", {})
                self.reports_time = event.get("reports_time", False)
            case "score":
                self.scores[key := (event["sitting"], event["vector"], event["test"])] = event
                self.recent_failures = [*self.recent_failures, key] if event["value"] is None else []
            case "void":  # Release 0.2.0 did not list them.
                for failed in event.get("scores", self.recent_failures):
                    del self.scores[tuple(failed)]
                self.recent_failures = []

    @property
    def winner(self) -> int:
        return self.trail[-1][1]

    def incumbent(self, spent: float) -> int | None:
        """The vector that the search would have named after that many tests, or that much time."""
        place = bisect.bisect_right([since for since, _ in self.trail], spent)
        return self.trail[place - 1][1] if place else None

    def tests(
        self, plan: Plan, scoring_round: ScoringRound, vector: int, count: int | None = None
    ) -> list[Test]:
        """A vector's scoring tests, pending ones included."""
        params = stored.restore_params(plan.settings.space, self.vectors[vector])
        tests = []
        for test in plan.tests[scoring_round][:count]:
            score = self.scores.get((scoring_round, vector, test.number), {})
            outcome = {key: score[key] for key in OUTCOME_FIELDS if key in score}
            if outcome.get("error") and isinstance(plan.target, Command):  # Old sheets may hold `env` values.
                outcome["error"] = conceal_in_error(outcome["error"], plan.target.environment().items())
            tests.append(dataclasses.replace(test, candidate=vector, params=params, **outcome))
        return tests

    def wanted(self, plan: Plan, scoring_round: ScoringRound) -> dict[int, int]:
        """How many tests each vector needs: all for the winner, a few for the anytime curve."""
        earlier = [self.incumbent(mark) for mark in plan.marks] if scoring_round == "first" else []
        counts = {vector: plan.curve_tests for vector in earlier if vector is not None}
        return counts | {self.winner: plan.scoring}

    def is_complete(self, plan: Plan, scoring_round: ScoringRound) -> bool:
        return bool(self.vectors) and all(
            (scoring_round, vector, test) in self.scores
            for vector, count in self.wanted(plan, scoring_round).items()
            for test in range(count)
        )


def found(result: Result, clock: dict[int, float]) -> Event:
    """The event that sums up a finished search."""
    incumbents = (stored.dump_params(result.space, params) for _, params in result.incumbents)
    trail = list(zip(_takeovers(result, clock), incumbents, strict=True))
    vectors = list({repr(vector): vector for _, vector in trail}.values())
    losses = [(test, result.settings.sign * test.value) for test in result.tests if test.value is not None]
    best, _ = min(losses, key=lambda entry: entry[1])
    worst = failures.worst_losses((test.instance_index, loss) for test, loss in losses)
    return {
        "event": "found",
        "worked": [stored.dump_params(result.space, best.params), best.seed, best.instance_index],
        "vectors": vectors,
        "trail": [[spent, vectors.index(vector)] for spent, vector in trail],
        "believed": result.believed,
        "worst": list(worst.items()),
        "tests": len(result.tests),
        "seconds": sum(test.seconds for test in result.tests),
        "capped": sum(test.status == "capped" for test in result.tests),
        "times": {name: getattr(result.spent, name) for name in budgets.times(result.history.stage.budget)},
        "reports_time": result.history.timing.reports_time,
    }


def _takeovers(result: Result, clock: dict[int, float]) -> list[float]:
    """When each incumbent took over, on the curves' axis. A late winner still ends the curve."""
    history, budget = result.history, result.history.stage.budget
    counts = [tests for tests, _ in result.incumbents]
    match budgets.axis(budget):
        case "wall_time":
            return [min(clock[tests], budget.wall_time) for tests in counts]
        case "compute_time":
            sums = [0.0, *itertools.accumulate(map(history.times.charge, history.tests))]
            return [min(sums[tests], budget.compute_time) for tests in counts]
    return [*counts]


def given(space: Space, params: Params) -> Event:
    """The same for a vector that needed no search."""
    vectors = [stored.dump_params(space, params)]
    empty: Event = {"believed": None, "worst": [], "tests": 0, "seconds": 0.0}
    return {"event": "found", "vectors": vectors, "trail": [[0, 0]], **empty}
