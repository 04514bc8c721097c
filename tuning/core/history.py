"""All that a study knows. It is built from events, so running, resuming and loading share one form.

docs/reference/journal.md lists the events.
"""

import dataclasses
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from tuning._base import labels, metrics
from tuning._base.records import NO_TIME, Test
from tuning.core.budget import Budget, Stage
from tuning.core.candidate import Candidates
from tuning.core.earlier import Earlier
from tuning.core.log import TestLog
from tuning.core.observations import Observations
from tuning.core.outages import Streak, Streaks
from tuning.core.pairs import Pairs
from tuning.core.settings import Settings
from tuning.core.step import Step
from tuning.core.times import Times, Timing
from tuning.core.weights import Weights
from tuning.space import stored

Event = dict[str, Any]

DECISIONS = ("contest", "tests", "ranking", "weights", "goal", "validation", "end")  # the planner's events
TIMEKEEPING = ("clock", "pause")  # events that can follow a halt without a resume


class Gate(NamedTuple):
    """When the search may see a result."""

    reproducible: bool  # whether the user's call asks for that
    lookahead: int | None  # None: as soon as it arrives


class History:
    def __init__(self, settings: Settings) -> None:
        self.stages: list[Stage] = []
        self.gates: list[Gate] = []  # the last is in force
        self.has_ungated_tests = False  # from before there was a gate, as in a study of format 1
        self.wall_time = 0.0  # seconds over all resumes; a running study keeps it up to date

        self.earlier = Earlier()
        self.tests, self.candidates = TestLog(), Candidates(settings.space)
        self.pairs = Pairs.of(settings, self.candidates)
        self.observations = Observations(settings, self.tests, self.pairs, self.candidates)
        self.successes = 0  # tests with a value that the search has seen, in any phase
        self.streaks = Streaks()
        self.times, self.timing = Times(settings), Timing(settings.is_measured)
        self._until: dict[int, float] = {}  # the compute time from which an unseen test is too late

        self.steps: list[Step] = []
        self.open: dict[int, Step] = {}  # those that await their ranking
        self.contests: list[Step] = []  # those that the tuner is shown, open ones included
        self.starts: list[Step] = []  # those of the kind "start"
        self.has_overlapped = False  # whether two were ever open at once
        self.incumbent: int | None = None
        self.incumbents: list[tuple[int, int]] = []  # the tests spent when each took over, and its number
        self.vectors = 0  # points in the `contests` that are over
        self.improvements: list[int] = []  # `vectors` whenever a contest gave a new incumbent

        self.halts = 0
        self.is_halted = False  # until it is resumed
        self.changed_at = 0  # tests spent when a changed target or timeout was last accepted
        self.deaths = 0  # resumes since a test last finished or the study last stopped in good order
        if settings.defaults is not None:  # always candidate 0
            self.candidates.add(stored.dump_params(settings.space, settings.defaults))

    @property
    def settings(self) -> Settings:
        return self.observations.settings

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def has_value(self) -> bool:
        return bool(self.tests.valued)

    @property
    def lookahead(self) -> int | None:
        return self.gates[-1].lookahead if self.gates else None

    @property
    def spent(self) -> Budget:
        """Tests count once they are planned, and their times once the search has seen them."""
        return Budget(self.tests.charged, self.wall_time, self.times.total)

    @property
    def done(self) -> Budget:
        """As `spent`, without the tests that await a result."""
        awaited = len(self.tests.pending.keys() - self.tests.uncharged)
        return self.spent._replace(tests=self.spent.tests - awaited)

    @property
    def is_clocked(self) -> bool:
        """Whether measured times steer the study, so that no seed can repeat it."""
        budget = self.stage.budget
        uses_times = "time" in self.settings.needed or budget.compute_time < math.inf
        is_measured = self.settings.needs_program_metric or (uses_times and self.times.are_measured)
        return budget.wall_time < math.inf or is_measured

    @property
    def needs_own_process(self) -> bool:
        """Whether tests must run apart: to be stopped at their limits, or since the study has died at one."""
        return self.settings.caps or (self.deaths > 0 and bool(self.tests.pending))

    def next_stage(self, budget: Budget, validation: int, is_flexible: bool, previous: int | None) -> Stage:
        goes_on = bool(self.stages) and not self.stage.closing
        began = self.stage.began if goes_on else self.spent if self.stages else Budget(0, 0.0, 0.0)
        return Stage(budget, validation, len(self.tests), began, is_flexible, previous)

    @property
    def racing_steps(self) -> list[Step]:
        """This stage's steps since its search ended."""
        return [] if self.stage.closed_at is None else self.steps[self.stage.closed_at :]

    @property
    def last_winner(self) -> int | None:
        """Of the latest stage that has one."""
        return next((stage.winner for stage in reversed(self.stages) if stage.front), None)

    def references(self, stage: Stage) -> list[int]:
        """The vectors that are validated beside the winner: the defaults, and the winner before it."""
        previous = [] if stage.previous is None else [stage.previous]
        return list(dict.fromkeys([*self.settings.default_numbers, *previous]))

    @property
    def to_validate(self) -> list[int | None]:
        """The vectors that validation has or, as far as is known, will have; None for one not yet known."""
        references = self.references(self.stage) if self.stages else self.settings.default_numbers
        if self.stages and self.stage.front:
            return [*self.stage.front, *references]
        size = self.settings.front_size
        front: Sequence[int | None] = [self.incumbent]
        if size > 1 and self.steps:
            last = self.steps[-1]
            front = (last.favourites or (last.entrants if last.is_racing else []))[:size]
        return [*front, *[None] * (size - len(front)), *references]

    def cost(self, test: Test) -> float:
        """What a test takes from the compute time or, if that is unlimited, from the wall time."""
        if self.stage.budget.compute_time < math.inf:
            return self.times.charge(test)
        return test.seconds if self.stage.budget.has_time else 0.0

    def last_suspect(self) -> Streak | None:
        """The failures that need a check for an outage before the study may end."""
        start = self.stage.validation_start
        numbers = (n for n, _ in self.tests.arrivals if n >= start and n not in self.tests.retracted)
        return self.streaks.last_suspect(self.tests[number] for number in numbers)

    def validated_before(self, number: int) -> int:
        """How many of validation's tests come before test `number`."""
        start = self.stage.validation_start
        return number - start - sum(start <= other < number for other in tuple(self.tests.uncharged))

    def is_too_late(self, number: int) -> bool:
        """Whether the results of earlier tests have used up the compute time, seen or not.

        Tests are planned ahead of what is seen, so this is asked when one is handed out and when it is seen.
        """
        if number not in self._until or (self.stage.front and not self.validated_before(number)):
            return False
        left = self._until.get(number, math.inf) - self.times.total  # Another thread may reveal results now.
        earlier = (test for other, (test, _) in self.tests.arrived.copy().items() if other < number)
        times = (test.metrics.get("time", 0) if self.timing.reports_time else test.time for test in earlier)
        return sum(times) >= left

    def apply(self, event: Event) -> None:
        if "target" in event:
            self._change(target=event["target"])
        self.wall_time = max(self.wall_time, event.get("clock", self.wall_time + event.get("elapsed", 0)))
        if event["event"] not in TIMEKEEPING:
            self.is_halted = event["event"] == "halt"
            struck = {*event.get("void", ()), *event.get("retract", ())}
            self.tests.outage = struck if self.is_halted else set()
        if event.get("retract"):
            self._retract(event["retract"])
        match event["event"]:
            case "result":
                self._add_result(event)
            case "tests":
                self._add_tests(event)
            case "contest":
                self._open_step(event)
            case "ranking":
                self._close_step(event)
            case "weights":
                self.observations.weights = Weights(*(event[field] for field in Weights._fields))
            case "validation":
                self._close_search()
                if self.stage.winner is None:
                    self.stage.front = event.get("front", [event["winner"]])
                    self.stage.validation_start = len(self.tests)
                    self._crown(event["winner"])
                self.stage.validation_pairs += event["pairs"]
            case "finish" | "goal":
                self.stage.wound_up_at, self.stage.validation = event["end"], event["validation"]
                self.stage.goal, self.stage.leader = event.get("goal"), event.get("leader")
            case "end":
                self.stage.finished = True
            case "stage":
                self.observations.search_is_over = False
                validation = event["validation"], "flexible" in event, event.get("previous")
                self.stages.append(self.next_stage(Budget.of(event), *validation))
            case "gate":
                self.has_ungated_tests |= bool(self.tests) and not self.gates
                self.gates.append(Gate(event["reproducible"], event["lookahead"]))
            case "halt":
                self.halts, self.deaths = self.halts + 1, 0
            case "resume":
                self.deaths += 1
                self.changed_at = len(self.tests) if event.get("changed") else self.changed_at
                if "timeout" in event:
                    self._change(timeout=labels.restore(event["timeout"]))
            case "earlier":
                self.earlier.apply(event, self.settings.space)
                # Validation must not have a seed that has guided the search.
                self.pairs.seeds.update(row.seed for row in self.earlier.rows if row.seed is not None)
            case "clock":
                pass
            case "pause":
                self.deaths = 0
            case unknown:
                raise ValueError(f"unknown event {unknown!r}")

    def _change(self, **values: Any) -> None:
        self.observations.settings = dataclasses.replace(self.settings, **values)

    def reveal(self, number: int) -> None:
        """Let the search see a result that has arrived."""
        if self.timing.gave_up:
            self._fail_clocked()
        tests, (test, rejects) = self.tests, self.tests.arrived[number]
        # One worker would have skipped it, and a reproducible history is the same for any number of them.
        if self.lookahead is not None and test.status != "skipped" and self.is_too_late(number):
            test, tests.skipped = dataclasses.replace(tests[number], status="skipped"), tests.skipped + 1
        tests.reveal(test)
        self._until.pop(number, None)
        if (step := tests.steps[number]) is not None:
            self.steps[step].unseen -= 1
        self.times.add(test, self.settings.timeout)
        pair, is_check = tests.pairs[number], number in self.streaks.checks
        is_cut_off = test.status == "capped" and (test.phase == "validation" or is_check)
        if is_cut_off or test.status == "skipped" or number in tests.retracted:
            self._forget(number)
            return
        self.streaks.add(test)
        if pair >= 0 and not is_check:
            candidate = self.candidates[test.candidate]
            candidate.rejected |= rejects and test.failed
            self.observations.capping.add(test, pair, candidate, self.times.charge(test), self.successes > 0)
            self.observations.add(number)
        self.successes += test.value is not None

    def _retract(self, numbers: list[int]) -> None:
        """Take failures back, so that their vectors can be tested on those pairs again."""
        self.tests.retracted.update(numbers)
        self.tests.uncharged.update(numbers)
        self.observations.revise(without=numbers)
        for number in numbers:
            if number not in self.tests.unseen:
                self.streaks.drop(test := self.tests[number])
                self.observations.capping.reruns.pop((test.candidate, self.tests.pairs[number]), None)
                self._forget(number)

    def _fail_clocked(self) -> None:
        """The target turns out to report its time, so the tests that gave none had given up."""
        for number in self.timing.gave_up:
            test = self.tests.with_result(number)
            test = dataclasses.replace(test, value=None, status="failed", error=NO_TIME)
            if number in self.tests.arrived:
                self.tests.arrived[number] = test, False
            elif self.tests[number].value is not None:
                self.tests[number], self.successes = test, self.successes - 1
        self.observations.revise()
        for streak in (self.streaks.overall, *self.streaks.by_instance.values()):
            streak.worked.clear()
        self.timing.gave_up, self.times.are_measured = [], False

    def _forget(self, number: int) -> None:
        """The test says nothing. Its vector lacks that pair again, or has only its earlier, capped test."""
        candidate, pair = self.candidates[self.tests[number].candidate], self.tests.pairs[number]
        if candidate.tests.get(pair) == number:
            del candidate.tests[pair]
            if pair in candidate.capped:
                candidate.tests[pair] = candidate.capped[pair]

    def _open_step(self, event: Event) -> None:
        if event["contest"] != len(self.steps):
            raise ValueError(f"contest {len(self.steps)} should come next")
        for data in event["new"]:
            self.candidates.add(data)
        keys = ("contest", "kind", "entrants", "rivals", "favourites", "keep", "first_pair", "most", "state")
        step = Step(
            *(event[key] for key in keys),
            points=np.array(event["points"], dtype=float).reshape(-1, len(self.settings.space)),  # type: ignore[misc]
            pairs=event.get("pairs", []),
            best_time=event.get("best_time"),
            weights=dict(event.get("weights", ())) or None,
        )
        if step.kind == "tuner":
            self.contests.append(step)
            self.has_overlapped |= bool(self.open)
        elif step.kind == "start":
            self.starts.append(step)
        elif step.kind == "probe":  # Every test of the open contests has failed, so the tuner starts afresh.
            self.open.clear()
            self.contests.clear()
        elif step.is_racing:
            self._close_search()
        self.steps.append(step)
        self.open[step.number] = step

    def _close_search(self) -> None:
        if not self.stage.closing:
            self.stage.closed_at, self.observations.search_is_over = len(self.steps), True

    def _close_step(self, event: Event) -> None:
        step = self.open.pop(event["contest"])
        step.ranking, step.incumbent, step.end = event["ranking"], event["incumbent"], len(self.tests)
        if step.kind == "tuner":
            self.vectors += len(step.points)
            if step.incumbent != self.incumbent:
                self.improvements.append(self.vectors)
        self._crown(event["incumbent"])

    def _crown(self, number: int) -> None:
        if number != self.incumbent:
            self.incumbents.append((len(self.tests), number))
        self.incumbent = number

    def _add_tests(self, event: Event) -> None:
        tests, settings = self.tests, self.settings
        if event["first"] != len(tests):
            raise ValueError(f"test {len(tests)} should come next")
        step = None if event["contest"] is None else self.open[event["contest"]]
        timeout = None if settings.timeout == math.inf else settings.timeout
        limits = iter(event.get("limits", ()))
        for number, (entrant, pair, seed, index) in enumerate(event["tests"], start=len(tests)):
            candidate, limit = self.candidates[entrant], next(limits, timeout)
            instance = None if index is None else settings.all_instances[index]
            asked = number, entrant, candidate.params, seed, instance, index, event["phase"]
            tests.plan(Test(*asked, limit=limit), event["contest"], pair)
            self.pairs.note(pair, seed, index)
            if "until" in event:
                self._until[number] = event["until"]
            if event.get("free"):
                tests.uncharged.add(number)
            if event.get("repeat"):
                self.streaks.checks[number] = event.get("instance")
                continue
            candidate.tests[pair] = number
            if entrant == self.incumbent and pair >= 0 and limit == timeout and settings.caps:
                self.observations.capping.incumbent_tests.add(number)
        if step is not None:
            step.tests += range(event["first"], len(self.tests))
            step.unseen += len(event["tests"])
            backlog = event.get("backlog", step.backlog)
            step.backlog = [(n, pair) for n, pair in backlog if pair not in self.candidates[n].tests]

    def _add_result(self, event: Event) -> None:
        old, value = self.tests[event["test"]], event["value"]
        if old.number not in self.tests.pending:
            raise ValueError(f"test {old.number} has a result already")
        asked = old.number, old.candidate, old.params, old.seed, old.instance, old.instance_index, old.phase
        started = datetime.fromtimestamp(event["started"], UTC) if "started" in event else None
        named = metrics.restore(event.get("metrics", {}))
        measures = event["seconds"], event.get("limit", old.limit), named, started
        test = Test(*asked, value, event["status"], event.get("error"), *measures)
        if event.get("late"):
            self.stage.late.add(test.phase)
        self.deaths = 0
        self.timing.add(test, event)
        self.tests.arrive(test, event.get("rejects", False))
