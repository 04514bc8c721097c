"""Random search: the baseline that any tuner should beat."""

from dataclasses import dataclass
from typing import ClassVar

from tuning._base import checks
from tuning.planning.protocols import Contest, Search


@checks.spellchecked
@dataclass(frozen=True)
class RandomSearch:
    """Enter `batch` uniformly random vectors at a time: by default 10, or what the budget has room for."""

    batch: int | None = None
    widens: ClassVar[bool] = True
    asynchronous: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.counts(self, batch=1)

    def propose(self, search: Search) -> Contest:
        if not search.steps:
            return Contest(search.sample(self.batch or min(10, max(2, search.room))))
        count = min(self.batch or 10, max(1, search.room))
        return Contest(search.sample(count), rivals=[search.incumbent] if search.steps[0].ranking else [])
