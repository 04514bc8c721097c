"""The default tuner: Bayesian optimisation on single noisy tests. docs/noisy-kriging.md gives the method.

observations  the tests as rows, put on one scale
model         the Gaussian process, and the utility that it predicts
tails         what rare terrible runs add to that utility
costs         the time that a vector's tests take, where time is budgeted
acquisition   the next vectors, and the instances to test them on
"""

from dataclasses import dataclass
from typing import ClassVar

from tuning._base import checks
from tuning.core.protocols import Contest, Estimator, Search
from tuning.estimators import Repeat


@checks.spellchecked
@dataclass(frozen=True)
class NoisyKriging:
    """Test a Latin hypercube, then `batch` promising vectors at a time: by default 4, rising to 100.

    It does not wait for a batch to end, so it needs no setting for many workers.
    """

    batch: int | None = None
    estimator: ClassVar[Estimator] = Repeat(1)  # many vectors with one test each teach a model most
    asynchronous: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.counts(self, batch=1)

    def propose(self, search: Search) -> Contest | None:
        from tuning.tuners.noisy_kriging.acquisition import next_contest  # scipy is slow to import

        return next_contest(search, self.batch)
