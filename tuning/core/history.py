"""All that a study knows. It is built from events, so running, resuming and loading share one form.

Its heart is the table of tests. A test is *pending* until its result arrives, and *unseen* until the gate
reveals that result to the search. Only `arrived` holds the results in between, so no decision can use them.

A *pair* is an instance-seed pair. Pairs from 0 up serve the search, and take the instances in turn. Negative
ones serve validation alone. docs/journal.md lists the events.
"""

import dataclasses
import math
import sys
from collections import Counter, OrderedDict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tuning._base import labels, metrics
from tuning._base.records import NO_TIME, Params, Test
from tuning.core.budget import Budget, Stage
from tuning.core.candidate import Candidate
from tuning.core.earlier import Earlier
from tuning.core.outages import Streak, Streaks
from tuning.core.settings import Settings
from tuning.core.step import Step
from tuning.core.times import Times
from tuning.core.weights import Weights
from tuning.space import stored

Event = dict[str, Any]

DECISIONS = ("contest", "tests", "ranking", "weights", "goal", "validation", "end")  # the planner's events
TIMEKEEPING = ("clock", "pause")  # events that can follow a halt without a resume
_LARGE = 1e100  # beyond this a loss grows as the value's logarithm, so that products of two stay finite


class Gate(NamedTuple):
    """When the search may see a result."""

    reproducible: bool  # whether the user's call asks for that
    lookahead: int | None  # None: as soon as it arrives


def _key(data: dict[str, Any]) -> tuple[Any, ...]:
    """A stored vector as a dict's key. A tuple for each item would take four times the memory."""
    return *data, *data.values()


class History:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stages: list[Stage] = []
        self.gates: list[Gate] = []  # the last is in force
        self.has_ungated_tests = False  # from before there was a gate, as in a study of format 1
        self.earlier = Earlier()
        self.candidates: list[Candidate] = []
        self._numbers: dict[tuple[Any, ...], int] = {}
        self.pairs: dict[int, tuple[int, int | None]] = {}  # each one's seed and instance
        self.seeds: set[int] = set()
        self.next_pair = self.lowest_pair = 0
        self.search_pairs = 0  # how many have a test; there may be gaps below `next_pair`
        self.instance_tests = Counter[int]()  # the search's, unseen ones included

        self.tests: list[Test] = []  # by number; an unseen one has the status "pending"
        self.origins: list[tuple[int | None, int]] = []  # each test's step and pair
        self.retracted = set[int]()  # failures that an outage caused, and that no longer count
        self.uncharged = set[int]()  # those, and the checks for an outage that are outside the budget
        self._until: dict[int, float] = {}  # the compute time from which an unseen test is too late
        self.pending: dict[int, None] = {}  # an ordered set
        self.unseen: OrderedDict[int, None] = OrderedDict()
        self.arrived: dict[int, tuple[Test, bool]] = {}  # unseen results, and if they reject their vectors

        self.steps: list[Step] = []
        self.open: dict[int, Step] = {}  # those that await their ranking
        self.contests: list[Step] = []  # those that the tuner is shown, open ones included
        self.starts: list[Step] = []  # those of the kind "start"
        self.has_overlapped = False  # whether two were ever open at once
        self.weights: Weights | None = None  # by which contests are ranked, if there are trade-offs
        self.incumbent: int | None = None
        self.incumbents: list[tuple[int, int]] = []  # the tests spent when each took over, and its number
        self.vectors = 0  # points in the `contests` that are over
        self.improvements: list[int] = []  # `vectors` whenever a contest gave a new incumbent

        # Of the results that the search has seen:
        self.successes = 0
        self.streaks = Streaks()
        self.times = Times(settings)
        # Of those, without validation and the checks for an outage:
        self.seen: list[int] = []
        self.failures = 0
        self.lowest, self.highest = math.inf, -math.inf  # losses
        self.pair_tests, self.pair_failures = Counter[int](), Counter[int]()
        self.retried: dict[tuple[int, int], float] = {}  # a candidate and a pair, to their first cap
        self.retry_time = 0.0  # also of the incumbents' tests that timed out
        self.incumbent_tests = set[int]()  # of a vector while it was the incumbent, so not picked by luck
        self.incumbent_timeouts: list[int] = []  # among those

        # Of the results as they arrive:
        self.valued = set[int]()  # the tests that were recorded with a value
        self.reports_time = False  # whether the target has given a time of its own
        self.clocked: list[int] = []  # the tests that gave a value but no such time
        self._gave_up: list[
            int
        ] = []  # those, once the target has reported one and until they count as failed
        self.arrivals: list[tuple[int, int]] = []  # each one's test, and the number of tests by then
        self.skipped = 0
        self.wall_time = 0.0  # seconds over all resumes; a running study keeps it up to date
        self.test_seconds = 0.0
        self.busy_seconds = self.worker_seconds = 0.0
        self.workers = 0  # the most that there have been

        self.halts = 0
        self.is_halted = False  # until it is resumed
        self.outage: set[int] = set()  # the failed tests that a resume will leave out
        self.changed_at = 0  # tests spent when a changed target or timeout was last accepted
        self.deaths = 0  # resumes since a test last finished or the study last stopped in good order
        self.cache: dict[str, Any] = {}  # for what is derived from all this, and costly
        if settings.defaults is not None:  # always candidate 0
            self._add(stored.dump_params(settings.space, settings.defaults))

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def has_value(self) -> bool:
        return bool(self.valued)

    @property
    def lookahead(self) -> int | None:
        return self.gates[-1].lookahead if self.gates else None

    @property
    def spent(self) -> Budget:
        """Tests count once they are planned, and their times once the search has seen them."""
        return Budget(len(self.tests) - self.skipped - len(self.uncharged), self.wall_time, self.times.total)

    @property
    def done(self) -> Budget:
        """As `spent`, without the tests that await a result."""
        return self.spent._replace(tests=self.spent.tests - len(self.pending.keys() - self.uncharged))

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
        return self.settings.caps or (self.deaths > 0 and bool(self.pending))

    def next_stage(self, budget: Budget, validation: int, is_flexible: bool) -> Stage:
        goes_on = bool(self.stages) and not self.stage.closing
        began = self.stage.began if goes_on else self.spent if self.stages else Budget(0, 0.0, 0.0)
        return Stage(budget, validation, len(self.tests), began, is_flexible)

    @property
    def last_incumbent_timeout(self) -> int:
        """That test's number, or -1. Limits have risen since."""
        return self.incumbent_timeouts[-1] if self.incumbent_timeouts else -1

    @property
    def default_numbers(self) -> list[int]:
        """The defaults' number as a candidate, if there are defaults."""
        return [] if self.settings.defaults is None else [0]

    @property
    def to_validate(self) -> list[int | None]:
        """The vectors that validation has or, as far as is known, will have; None for one not yet known."""
        if self.stages and self.stage.front:
            return [*self.stage.front, *self.default_numbers]
        size = self.settings.front_size
        front: Sequence[int | None] = [self.incumbent]
        if size > 1 and self.steps:
            last = self.steps[-1]
            front = (last.favourites or (last.entrants if last.is_racing else []))[:size]
        return [*front, *[None] * (size - len(front)), *self.default_numbers]

    def latest(self, number: int) -> Test:
        """A test with its result if that has arrived, seen or not. This is for users, never for decisions."""
        return self.arrived[number][0] if number in self.arrived else self.tests[number]

    def counts(self, number: int) -> bool:
        """Whether a test is its vector's word on its pair: it was not skipped, cut off or run again."""
        candidate, pair = self.candidates[self.tests[number].candidate], self.origins[number][1]
        return number in (candidate.tests.get(pair), candidate.capped.get(pair))

    def last_suspect(self) -> Streak | None:
        """The failures that need a check for an outage before the study may end."""
        start = self.stage.validation_start
        return self.streaks.last_suspect(
            self.tests[n] for n, _ in self.arrivals if n >= start and n not in self.retracted
        )

    def validated_before(self, number: int) -> int:
        """How many of validation's tests come before test `number`."""
        start = self.stage.validation_start
        return number - start - sum(start <= other < number for other in tuple(self.uncharged))

    def is_too_late(self, number: int) -> bool:
        """Whether the results of earlier tests have used up the compute time, seen or not.

        Tests are planned ahead of what is seen, so this is asked when one is handed out and when it is seen.
        """
        if number not in self._until or (self.stage.front and not self.validated_before(number)):
            return False
        left = self._until.get(number, math.inf) - self.times.total  # Another thread may reveal results now.
        earlier = (test for other, (test, _) in self.arrived.copy().items() if other < number)
        return (
            sum(test.metrics.get("time", 0) if self.reports_time else test.time for test in earlier) >= left
        )

    def fails_for_all(self, pair: int) -> bool:
        """Whether several tests failed on a pair and none succeeded, which points to its seed or instance."""
        return self.pair_failures[pair] >= max(3, self.pair_tests[pair])

    def failing_pairs(self, candidate: Candidate) -> list[int]:
        """The pairs on which a candidate has failed, but for those that fail for all."""
        failed = (pair for pair, loss in candidate.losses.items() if math.isnan(loss))
        return [pair for pair in failed if not self.fails_for_all(pair)] if candidate.failures else []

    def enter(self, vectors: list[Params]) -> tuple[list[int], list[dict[str, Any]]]:
        """The numbers that vectors have or will get, and the stored form of those that are new."""
        numbers = []
        new: dict[tuple[Any, ...], tuple[int, dict[str, Any]]] = {}
        for params in vectors:
            key = _key(data := stored.dump_params(self.settings.space, params))
            if (number := self._numbers.get(key)) is None:
                number, _ = new.setdefault(key, (len(self.candidates) + len(new), data))
            numbers.append(number)
        return numbers, [data for _, data in new.values()]

    def loss(self, value: float | None) -> float:
        if value is None:
            return math.nan
        if abs(value) > _LARGE:
            value = math.copysign(_LARGE * (1 + math.log(abs(value) / _LARGE)), value)
        return self.settings.sign * value

    def value(self, loss: float) -> float:
        """The inverse of `loss`."""
        if _LARGE < abs(loss) < math.inf:
            loss = math.copysign(_LARGE * math.exp(min(abs(loss) / _LARGE - 1, 479)), loss)
        return self.settings.sign * loss

    def apply(self, event: Event) -> None:
        if "target" in event:
            self.settings = dataclasses.replace(self.settings, target=event["target"])
        self.wall_time = max(self.wall_time, event.get("clock", self.wall_time + event.get("elapsed", 0)))
        if event["event"] not in TIMEKEEPING:
            self.is_halted = event["event"] == "halt"
            self.outage = {*event.get("void", ()), *event.get("retract", ())} if self.is_halted else set()
        for number in event.get("retract", ()):
            self._retract(number)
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
                self.weights = Weights(*(event[field] for field in Weights._fields))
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
                self.stages.append(
                    self.next_stage(Budget.of(event), event["validation"], "flexible" in event)
                )
            case "gate":
                self.has_ungated_tests |= bool(self.tests) and not self.gates
                self.gates.append(Gate(event["reproducible"], event["lookahead"]))
            case "halt":
                self.halts, self.deaths = self.halts + 1, 0
            case "resume":
                self.deaths += 1
                self.changed_at = len(self.tests) if event.get("changed") else self.changed_at
                if "timeout" in event:
                    self.settings = dataclasses.replace(
                        self.settings, timeout=labels.restore(event["timeout"])
                    )
            case "earlier":
                self.earlier.apply(event, self.settings.space)
                # Validation must not have a seed that has guided the search.
                self.seeds.update(row.seed for row in self.earlier.rows if row.seed is not None)
            case "clock":
                pass
            case "pause":
                self.deaths = 0
            case unknown:
                raise ValueError(f"unknown event {unknown!r}")

    def reveal(self, number: int) -> None:
        """Let the search see a result that has arrived."""
        if self._gave_up:
            self._fail_clocked()
        test, rejects = self.arrived[number]
        # One worker would have skipped it, and a reproducible history is the same for any number of them.
        if self.lookahead is not None and test.status != "skipped" and self.is_too_late(number):
            test, self.skipped = dataclasses.replace(self.tests[number], status="skipped"), self.skipped + 1
        self.tests[number] = test
        self._until.pop(number, None)
        del self.arrived[number], self.unseen[number]
        step, pair = self.origins[number]
        if step is not None:
            self.steps[step].unseen -= 1
        self.times.add(test, self.settings.timeout)
        candidate = self.candidates[test.candidate]
        is_bound = test.status == "capped" and test.phase == "search"
        is_check = number in self.streaks.checks
        is_silent = test.status in ("skipped", "capped") and (not is_bound or is_check)
        if is_silent or number in self.retracted:
            self._forget(test, pair)
            return
        self.successes += test.value is not None
        self.streaks.add(test)
        if pair < 0 or is_check:
            return
        self.seen.append(number)
        self.pair_tests[pair] += pair not in candidate.losses
        # Only a good vector's second try says what caps hide. One after the limits have risen does not.
        since = self.last_incumbent_timeout
        if candidate.capped.pop(pair, -1) > since and self.successes > (test.value is not None):
            self.retried.setdefault((test.candidate, pair), candidate.losses[pair])
            self.retry_time += self.times.charge(test)
        elif test.status == "timeout" and number in self.incumbent_tests:
            self.retried[test.candidate, pair] = 0.0
            self.retry_time += self.times.charge(test)
        if test.status == "timeout" and number in self.incumbent_tests:
            self.incumbent_timeouts.append(number)
        loss = candidate.losses[pair] = self.loss(test.limit if is_bound else test.value)
        if is_bound:
            candidate.capped[pair] = number
        elif test.failed:
            candidate.rejected |= rejects
            self._count_failure(candidate, pair, 1)
        else:
            self.lowest, self.highest = min(self.lowest, loss), max(self.highest, loss)

    def _count_failure(self, candidate: Candidate, pair: int, count: int) -> None:
        candidate.failures += count
        self.failures += count
        self.pair_failures[pair] += count

    def _retract(self, number: int) -> None:
        """Take a failure back, so that its vector can be tested on that pair again."""
        self.retracted.add(number)
        self.uncharged.add(number)
        if number in self.unseen:
            return
        test, pair = self.tests[number], self.origins[number][1]
        self.streaks.drop(test)
        self._forget(test, pair)
        if pair >= 0 and number not in self.streaks.checks:
            self.seen.remove(number)
            self._count_failure(self.candidates[test.candidate], pair, -1)
            del self.candidates[test.candidate].losses[pair]
            self.pair_tests[pair] -= 1
            self.retried.pop((test.candidate, pair), None)
            self.cache.clear()

    def _fail_clocked(self) -> None:
        """The target turns out to report its time, so the tests that gave none had given up."""
        for number in self._gave_up:
            test = dataclasses.replace(self.latest(number), value=None, status="failed", error=NO_TIME)
            if number in self.arrived:
                self.arrived[number] = test, False
            elif self.tests[number].value is not None:
                self.tests[number], self.successes = test, self.successes - 1
                if self.counts(number) and (pair := self.origins[number][1]) >= 0:
                    self.candidates[test.candidate].losses[pair] = math.nan
                    self._count_failure(self.candidates[test.candidate], pair, 1)
        losses = [self.loss(self.tests[n].value) for n in self.seen if self.tests[n].value is not None]
        self.lowest, self.highest = min(losses, default=math.inf), max(losses, default=-math.inf)
        for streak in (self.streaks.overall, *self.streaks.by_instance.values()):
            streak.worked.clear()
        self._gave_up, self.times.are_measured = [], False
        self.cache.clear()

    def _forget(self, test: Test, pair: int) -> None:
        """A test that was skipped, or one of validation that the deadline cut off, says nothing."""
        candidate = self.candidates[test.candidate]
        if candidate.tests.get(pair) == test.number:
            del candidate.tests[pair]
            if pair in candidate.capped:
                candidate.tests[pair] = candidate.capped[pair]

    def _add(self, data: dict[str, Any]) -> None:
        data = {sys.intern(name): value for name, value in data.items()}  # or each event has its own copies
        self._numbers[_key(data)] = len(self.candidates)
        self.candidates.append(
            Candidate(stored.restore_params(self.settings.space, data), self.settings.space)
        )

    def _open_step(self, event: Event) -> None:
        if event["contest"] != len(self.steps):
            raise ValueError(f"contest {len(self.steps)} should come next")
        for data in event["new"]:
            self._add(data)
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
            self.stage.closed_at = len(self.steps)

    def _close_step(self, event: Event) -> None:
        step = self.open.pop(event["contest"])
        step.ranking, step.incumbent, step.end = event["ranking"], event["incumbent"], len(self.tests)
        is_new = step.incumbent != self.incumbent
        if step.kind == "tuner":
            self.vectors += len(step.points)
            self.improvements += [self.vectors] * is_new
        self._crown(event["incumbent"])

    def _crown(self, number: int) -> None:
        self.incumbents += [(len(self.tests), number)] * (number != self.incumbent)
        self.incumbent = number

    def _add_tests(self, event: Event) -> None:
        if event["first"] != len(self.tests):
            raise ValueError(f"test {len(self.tests)} should come next")
        step = None if event["contest"] is None else self.open[event["contest"]]
        timeout = None if self.settings.timeout == math.inf else self.settings.timeout
        limits = iter(event.get("limits", ()))
        for number, (entrant, pair, seed, index) in enumerate(event["tests"], start=len(self.tests)):
            candidate = self.candidates[entrant]
            instance = None if index is None else self._instances[index]
            asked = number, entrant, candidate.params, seed, instance, index, event["phase"]
            self.tests.append(Test(*asked, limit=next(limits, timeout)))
            self.origins.append((event["contest"], pair))
            self.pending[number] = self.unseen[number] = None
            if "until" in event:
                self._until[number] = event["until"]
            if event.get("free"):
                self.uncharged.add(number)
            if event.get("repeat"):
                self.streaks.checks[number] = event.get("instance")
            else:
                candidate.tests[pair] = number
                is_full = self.tests[-1].limit == timeout
                if entrant == self.incumbent and pair >= 0 and self.settings.caps and is_full:
                    self.incumbent_tests.add(number)
            self.search_pairs += pair >= 0 and pair not in self.pairs
            if pair >= 0 and index is not None:
                self.instance_tests[index] += 1
            self.pairs[pair] = seed, index
            self.seeds.add(seed)
            self.next_pair, self.lowest_pair = max(self.next_pair, pair + 1), min(self.lowest_pair, pair)
        if step is not None:
            step.tests += range(event["first"], len(self.tests))
            step.unseen += len(event["tests"])
            backlog = event.get("backlog", step.backlog)
            step.backlog = [(n, pair) for n, pair in backlog if pair not in self.candidates[n].tests]

    @cached_property
    def _instances(self) -> tuple[Any, ...]:
        return self.settings.all_instances

    def _add_result(self, event: Event) -> None:
        old, value = self.tests[event["test"]], event["value"]
        if old.number not in self.pending:
            raise ValueError(f"test {old.number} has a result already")
        asked = old.number, old.candidate, old.params, old.seed, old.instance, old.instance_index, old.phase
        started = datetime.fromtimestamp(event["started"], UTC) if "started" in event else None
        named = metrics.restore(event.get("metrics", {}))
        measures = event["seconds"], event.get("limit", old.limit), named, started
        test = Test(*asked, value, event["status"], event.get("error"), *measures)
        self.skipped += test.status == "skipped"
        if event.get("fails_clocked"):
            self._gave_up, self.clocked = self.clocked, []
        if "time" in named and not self.settings.is_measured:
            self.reports_time = True
        elif value is not None and not self.settings.is_measured:
            self.clocked.append(old.number)
        if event.get("late"):
            self.stage.late.add(test.phase)
        self.test_seconds += test.seconds
        self.arrivals.append((old.number, len(self.tests)))
        self.deaths = 0
        if value is not None:
            self.valued.add(old.number)
        if "workers" in event:
            self.busy_seconds += test.seconds
            self.worker_seconds += event["workers"] * event["elapsed"]
            self.workers = max(self.workers, event["workers"])
        self.arrived[old.number] = test, event.get("rejects", False)
        del self.pending[old.number]
