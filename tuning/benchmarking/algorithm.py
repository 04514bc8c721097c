"""An algorithm in a benchmark, and one tuning of it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.api.arguments import space_of
from tuning.execution import Target
from tuning.results.result import ResultData
from tuning.space import Space


@checks.spellchecked
@dataclass(frozen=True)
class Algorithm:
    """A target for `benchmark`. Without a `space` it is not tuned, and its params are `defaults` or {}."""

    target: Target
    space: Space | None = None
    defaults: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.space is not None:
            space_of(self.space)
        if not isinstance(self.defaults, Mapping | None):
            raise TuningError(
                f"defaults must be a dict from parameter names to values, not {self.defaults!r}."
            )


class Tuning(NamedTuple):
    """What one search found."""

    best: Params
    seed: int
    tests: int  # that it spent
    totals: dict[str, float]  # the sum of each metric over those tests, such as the evaluations
    path: Path | None  # of its study, for `load`

    @classmethod
    def of(cls, result: ResultData) -> Self:
        totals = Counter[str]()
        for test in result.tests:
            totals.update({name: one for name, one in test.metrics.items() if not isinstance(one, list)})
        return cls(result.best, result.seed, len(result.tests), dict(totals), result.path)
