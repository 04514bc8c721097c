"""The budget: how it divides among the search, the final race and validation, and what is left of each.

A test is charged when it is planned, so the budget holds however many are out.
"""

from dataclasses import dataclass

from tuning._base.errors import TuningError
from tuning.core.history import History, Stage


@dataclass(frozen=True)
class Ledger:
    history: History
    validation: int | None  # as the user gave it
    final_share: float

    @property
    def spent(self) -> int:
        return len(self.history.tests)

    @property
    def left(self) -> int:
        return self.history.stage.budget - self.spent

    @property
    def left_before_validation(self) -> int:
        return max(0, self._validation_start(self.history.stage) - self.spent)

    @property
    def race_share(self) -> int:
        return self._validation_start(self.history.stage) - self._race_start(self.history.stage)

    def left_for_contests(self, screening: int) -> int:
        """`screening` tests are kept back on top of the final race's share, but at most as many again."""
        return self._race_start(self.history.stage) - self.spent - min(screening, self.race_share)

    def stage(self, budget: int) -> Stage:
        """A stage that takes the study from here to `budget`."""
        if self.validation is not None:
            return Stage(budget, self.validation, self.spent)
        setup = self.history.setup
        instances = max(1, len(setup.test_instances or setup.instances))
        affordable = (budget - self.spent) // (2 * self._validated)
        count = max(2, min(budget // 10, 50, affordable), instances if instances <= affordable else 0)
        return Stage(budget, min(count, instances) if setup.deterministic else count, self.spent)

    def require(self, budget: int, needed: int) -> None:
        """Refuse a budget below the least from which on `needed` more tests always fit the contests."""
        spent, validation = self.spent, self._validated * (self.validation or 2)
        ample = spent + int(2 * (needed + 2) / (1 - self.final_share)) + validation
        short = (b for b in range(ample, budget - 1, -1) if self._race_start(self.stage(b)) < spent + needed)
        if (largest := next(short, None)) is not None:
            reason = f"the tuner's first contest takes {needed} tests"
            raise TuningError(
                f"A budget of {budget} is too small: the minimum is {largest + 1}, because "
                f"{f'{spent} tests are spent' if spent else reason} and the winner is still to be picked and "
                "validated. Raise the budget, or lower the tuner's sizes, the tests for each vector or "
                "validation."
            )

    @property
    def _validated(self) -> int:
        """Vectors to validate: the winner, and the defaults if there are any."""
        return 1 + len(self.history.default_numbers)

    def _validation_start(self, stage: Stage) -> int:
        return stage.budget - self._validated * stage.validation

    def _race_start(self, stage: Stage) -> int:
        end = self._validation_start(stage)
        return end - int(self.final_share * (end - stage.start))
