"""The default tuner: Bayesian optimisation on single noisy tests. See docs/methods/default-tuner.md.

design       the first tests, the batches' sizes, and their instances
fitting      the surrogate of `models.surrogate` at one step
step         one step of the search, and the vectors for the final race
multistart   the tests that go to other basins than the best
acquisition  the next vectors
sampling     the points that the surrogate is asked about
costs        the time that a vector's tests take, where time is budgeted
metrics      a surrogate for each of several objectives or requirements
trade_offs   the next vectors for those
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from tuning._base import checks
from tuning.core.selection import Predictions
from tuning.estimators import Repeat
from tuning.planning.protocols import Contest, Estimator, Search


@checks.spellchecked
@dataclass(frozen=True)
class NoisyKriging:
    """Test a Latin hypercube, then promising vectors, `batch` tests at a time: by default 4, and rising.

    It does not wait for a batch to end, so it needs no setting for many workers.
    """

    batch: int | None = None
    estimator: ClassVar[Estimator] = Repeat(1)  # many vectors with one test each teach a model most
    asynchronous: ClassVar[bool] = True
    final_share: ClassVar[float] = 0.1  # The finalists are alike, so the search has more use for the tests.

    def __post_init__(self) -> None:
        checks.counts(self, batch=1)

    def propose(self, search: Search) -> Contest | None:
        from tuning.tuners.noisy_kriging import design, step, trade_offs  # scipy is slow to import

        if (contest := design.opening(search, self.batch)) is not None:
            return contest
        if search.settings.has_trade_offs:
            return trade_offs.next_contest(search, design.batch_size(search, self.batch))
        return step.next_contest(search, self.batch)

    def rank(self, search: Search, candidates: Sequence[int]) -> list[int]:
        """The final race goes by this."""
        from tuning.tuners.noisy_kriging import step

        return step.rank(search, candidates)

    def predict(self, search: Search, candidates: Sequence[int]) -> Predictions:
        """With several objectives or requirements, the study chooses by these."""
        from tuning.tuners.noisy_kriging import trade_offs

        return trade_offs.predict(search, candidates)
