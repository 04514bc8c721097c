"""The default tuner: Kriging on single noisy tests. docs/noisy-kriging.md gives the method."""

from dataclasses import dataclass
from typing import ClassVar

from tuning._base import checks
from tuning.core.protocols import Contest, Estimator, Search
from tuning.estimators import Repeat, Sharpening
from tuning.tuners.noisy_kriging.blocks import Blocks


@checks.spellchecked
@dataclass(frozen=True)
class NoisyKriging:
    """Test a Latin hypercube, then `batch` promising vectors at a time: by default 4, rising to 20.

    It does not wait for a batch to end, so it needs no setting for many workers.
    """

    batch: int | None = None
    # Many vectors with one test teach a model most. Repeats come in as the model fills up.
    estimator: ClassVar[Estimator] = Blocks(Sharpening(Repeat(1), threshold=100, count="all", ceiling=16))
    asynchronous: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.counts(self, batch=1)

    def propose(self, search: Search) -> Contest | None:
        if not search.steps:
            return self._design(search)
        from tuning.tuners.noisy_kriging.step import next_contest  # scipy is slow to import

        return next_contest(search, self.batch)

    def _design(self, search: Search) -> Contest:
        room = search.room
        size = min(60, max(4, int(0.12 * room), min(room // 3, len(search.space) + 6)))
        return Contest(
            search.hypercube(max(size, min(self.batch or 0, room // 3))),
            again=[] if search.history.setup.defaults is None else [0],
            state={"rows": [], "kernel": None, "fitted": 0},
        )
