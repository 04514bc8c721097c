"""The budget: how it divides among the search, the final race and validation, and what is left of each.

A test is charged when it is planned, so the budget holds however many are out. Budgets of time are turned
into numbers of tests, and whichever budget allows the fewest decides.
"""

import math
from functools import cached_property

from tuning._base.errors import TuningError
from tuning.core.budget import Budget, Stage
from tuning.core.history import Event, History
from tuning.planning.time_budgets import ComputeTime, TimeBudget, WallTime

_FEWEST_TO_WIND_UP = 10  # tests for the final race, and for the winner's validation
_MOST_VALIDATED = 1_000  # pairs, where validation goes on until the time is up
_AT_ONCE = 4  # tests that may be planned together under a budget of time, however few the workers


class Ledger:
    """The accounts for one decision. `final_share` is the tuner's.

    `workers` is their real number, and `parallelism` what stands in for it in a reproducible study.
    """

    def __init__(self, history: History, final_share: float, workers: int = 1, parallelism: int = 0) -> None:
        self.history, self.validation, self._workers = history, history.settings.validation, max(1, workers)
        self.final_share = final_share
        self.unspent = 0  # planned tests that will not be run
        self._at_once = self._workers if history.lookahead is None else max(1, parallelism)

    @cached_property
    def _times(self) -> list[TimeBudget]:
        return self._times_of(self.history.stage)

    def _times_of(self, stage: Stage) -> list[TimeBudget]:
        times: list[TimeBudget] = []
        if stage.budget.wall_time < math.inf:
            times.append(WallTime(self.history, stage, self.final_share, self._workers))
        if stage.budget.compute_time < math.inf:
            times.append(ComputeTime(self.history, stage, self.final_share, self._at_once))
        return times

    # What is left, in tests.

    @property
    def spent(self) -> int:
        return self.history.spent.tests - self.unspent

    @property
    def left_in_tests(self) -> int:
        """Without regard to time."""
        return self.history.stage.end - self.spent

    @property
    def left(self) -> int:
        return min([self.left_in_tests, *(time.left for time in self._times)])

    @property
    def left_before_validation(self) -> int:
        left = self._validation_start(self.history.stage) - self.spent
        return max(0, min([left, *(time.left_before_validation for time in self._times)]))

    @property
    def left_for_open_contests(self) -> int:
        left = self._validation_start(self.history.stage) - self.spent
        return max(0, min([left, *(time.left_for_open_contests for time in self._times)]))

    def left_for_contests(self, screening: int) -> int:
        """`screening` tests are kept back on top of the final race's share, but at most as many again."""
        stage = self.history.stage
        if stage.is_wound_up:
            return 0
        race_start = self._race_start(stage)
        budgets = [(race_start - self.spent, self._validation_start(stage) - race_start)]
        budgets += [(time.left_for_contests, time.race_share) for time in self._times]
        return min(left - min(screening, race_share) for left, race_share in budgets)

    @property
    def size(self) -> int:
        """The tests that this stage is expected to have in all."""
        return self.spent + self.left - self.history.stage.began.tests

    @property
    def more_validation(self) -> int:
        """The pairs to add to a validation that has time left, and would otherwise leave it unused."""
        stage = self.history.stage
        if not stage.is_flexible or stage.is_wound_up or not 0 < self.left < self.left_in_tests:
            return 0
        return max(0, min(stage.validation, _MOST_VALIDATED - len(stage.validation_pairs)))

    def validation_of(self, front: list[int]) -> int:
        """The tests for each vector. They get more if they are fewer than planned, as when a front is
        small, or the winner stays after an extension.
        """
        stage, references = self.history.stage, self.history.references(self.history.stage)
        may_be_small = self.validation is None and self.history.settings.front_size > 1
        if not may_be_small and stage.previous not in front:
            return stage.validation
        return stage.validation * self._reserved_for(stage) // len({*front, *references})

    # Whether tests may start.

    def admit(self, limits: list[float]) -> list[float]:
        """The limits of the first of these tests, which are to be planned now; at least one."""
        if self._times:  # A forecast is rough, so it is made again before much of it is spent.
            part = min(len(limits), len(self.history.observations.seen)) // 4
            limits = limits[: max(_AT_ONCE, self._workers if self.deadline else self._at_once, part)]
        for time in self._times:
            limits = time.admit(limits) or limits[:1]
        return limits

    @property
    def must_wait(self) -> bool:
        """Whether the tests that are out have reserved all of the compute time."""
        full = [self.history.settings.cutoff]
        return any(not time.admit(full) for time in self._times)

    @property
    def deadline(self) -> WallTime | None:
        return next((time for time in self._times if isinstance(time, WallTime)), None)

    @property
    def is_overdue(self) -> bool:
        return self.deadline is not None and self.deadline.is_overdue

    # New stages, and early ends.

    def stage(self, budget: Budget) -> Stage:
        """A stage that takes the study from here to `budget`."""
        history, count = self.history, self.validation
        if count is None:
            settings = history.settings
            instances = max(1, len(settings.test_instances or settings.instances))
            affordable = (budget.tests - self.spent) // self._validated // max(2, min(3, settings.front_size))
            usual = min(self._usual(budget.tests), settings.aim.most_validation, affordable)
            count = max(2, usual, instances if instances <= affordable else 0)
            count = history.pairs.useful(count, instances)
        # A small extension needs its tests for the search, so the earlier winner is not tested again.
        has_room = 0 < 2 * (self._validated + 1) * count <= budget.tests - self.spent
        previous = history.last_winner if has_room and not history.settings.has_trade_offs else None
        return history.next_stage(budget, count, budget.has_time and self.validation is None, previous)

    def fits_validation(self, stage: Stage) -> bool:
        is_enough = self._validation_start(stage) >= self.spent
        return is_enough and all(time.fits_validation for time in self._times_of(stage))

    def winding_up(self) -> Event:
        """The race and the validation of a study that ends its search now, sized to what it has spent."""
        stage = self.history.stage
        if stage.winner is not None:
            return {"end": stage.end, "validation": stage.validation}
        count = stage.validation
        if self.validation is None:
            settings = self.history.settings
            instances = len(settings.test_instances or settings.instances)
            covering = min(instances, self.spent // (2 * settings.front_size))
            count = min(count, max(_FEWEST_TO_WIND_UP, self._usual(self.spent), covering))
        race = self.final_share and max(_FEWEST_TO_WIND_UP, int(self.final_share * self.spent))
        return {
            "end": min(stage.end, self.spent + int(race) + self._reserved_for(stage) * count),
            "validation": count,
        }

    # Refusals.

    def require(self, budget: Budget, needed: int) -> None:
        """Refuse a budget below the least from which on `needed` more tests always fit the contests."""
        spent, validation = self.spent, self._validated * (self.validation or 2)
        ample = spent + int(2 * (needed + 2) / (1 - self.final_share)) + validation
        sizes = range(ample, budget.tests - 1, -1)
        short = (size for size in sizes if self._race_start(self.stage(Budget(size))) < spent + needed)
        if (largest := next(short, None)) is not None:
            reason = f"the tuner's first contest, with any start, takes {needed} tests"
            raise TuningError(
                f"A budget of {budget.tests} is too small: the minimum is {largest + 1}, because "
                f"{f'{spent} tests are spent' if spent else reason} and the winner is still to be picked and "
                "validated. Raise the budget, or lower the tuner's sizes, the tests for each vector or "
                "validation."
            )
        for time in self._times_of(self.stage(budget)):
            time.check()

    def check_times(self) -> None:
        """Refuse a time that the first tests have shown to be too short."""
        history = self.history
        for time in self._times:
            time.check()
            is_undecided = not (history.successes or history.observations.failures or history.tests.unseen)
            if is_undecided and not time.left_for_open_contests:
                raise time.refusal(
                    "the search's time ran out before any test had finished. Shorten the tests"
                )

    @property
    def _validated(self) -> int:
        """Vectors to validate: the winner or the front, and the defaults if there are any."""
        return self.history.settings.front_size + len(self.history.settings.default_numbers)

    def _reserved_for(self, stage: Stage) -> int:
        """The same, with the winner before an extension."""
        return self.history.settings.front_size + len(self.history.references(stage))

    def _usual(self, tests: int) -> int:
        """Validation tests for each vector."""
        return tests // self.history.settings.aim.validation_share(self._validated)

    def _validation_start(self, stage: Stage) -> int:
        return stage.end - self._reserved_for(stage) * stage.validation

    def _race_start(self, stage: Stage) -> int:
        end = self._validation_start(stage)
        return end - int(self.final_share * (end - stage.began.tests))
