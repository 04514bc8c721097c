"""How a budget divides among the tuner's contests, the final race and validation."""

from dataclasses import dataclass

from tuning._base.errors import TuningError
from tuning.core.history import Stage
from tuning.core.setup import Setup


@dataclass(frozen=True)
class Budget:
    setup: Setup
    validation: int | None  # as the user gave it
    final_share: float

    @property
    def _checked(self) -> int:
        """Vectors to validate: the winner, and the defaults if there are any."""
        return 1 if self.setup.defaults is None else 2

    def stage(self, budget: int, spent: int = 0) -> Stage:
        """A stage that takes a study from `spent` tests to `budget`."""
        if self.validation is not None:
            return Stage(budget, self.validation, spent)
        instances = max(1, len(self.setup.test_instances or self.setup.instances))
        affordable = (budget - spent) // (2 * self._checked)
        count = max(2, min(budget // 10, 50, affordable), instances if instances <= affordable else 0)
        return Stage(budget, min(count, instances) if self.setup.deterministic else count, spent)

    def search_end(self, stage: Stage) -> int:
        """The number of tests at which validation must start."""
        return stage.budget - self._checked * stage.validation

    def contests_end(self, stage: Stage) -> int:
        """The number of tests at which the final race should start."""
        end = self.search_end(stage)
        return end - int(self.final_share * (end - stage.start))

    def require(self, budget: int, needed: int, spent: int = 0) -> None:
        """Refuse a budget below the least from which on `needed` more tests always fit the contests."""
        ample = (
            spent + int(2 * (needed + 2) / (1 - self.final_share)) + self._checked * (self.validation or 2)
        )
        short = (
            b
            for b in range(ample, budget - 1, -1)
            if self.contests_end(self.stage(b, spent)) < spent + needed
        )
        if (largest := next(short, None)) is not None:
            reason = (
                f"{spent} tests are spent" if spent else f"the tuner's first contest takes {needed} tests"
            )
            raise TuningError(
                f"A budget of {budget} is too small: the minimum is {largest + 1}, because {reason} and "
                "the winner is still to be picked and validated. Raise the budget, or lower the tuner's "
                "sizes, the tests for each vector or validation."
            )
