"""The default tuner: Kriging on single noisy tests. docs/noisy-kriging.md gives the method."""

import math
from dataclasses import dataclass
from typing import ClassVar

from tuning import checks
from tuning.estimators import Estimator, Repeat, Sharpening
from tuning.tuners.noisy_kriging.blocks import Blocks
from tuning.tuners.protocol import Contest, Search


@checks.spellchecked
@dataclass(frozen=True)
class NoisyKriging:
    """Test a Latin hypercube, then `batch` promising vectors at a time: by default 4, rising to 20.

    Set `batch` to the number of workers if there are more than a few.
    """

    batch: int | None = None
    # Many vectors with one test teach a model most. Repeats come in as the model fills up.
    estimator: ClassVar[Estimator] = Blocks(Sharpening(Repeat(1), threshold=100, count="all", ceiling=16))

    def __post_init__(self) -> None:
        checks.counts(self, batch=1)

    def propose(self, search: Search) -> Contest | None:
        if not search.steps:
            return _design(search, [], self._design_sizes(search))
        state, last = search.state, search.steps[-1]
        tested = dict.fromkeys(test.candidate for test in search.history.tests[last.start : last.end])
        rows = state["rows"] + [[len(search.steps) - 1, number] for number in tested]
        # In a tiny space, the study's probes may have left the design nothing to test.
        if state["design"] or not rows:
            return _design(search, rows, state["design"] or self._design_sizes(search))
        from tuning.tuners.noisy_kriging.step import next_contest

        return next_contest(search, rows, self.batch)

    def _design_sizes(self, search: Search) -> list[int]:
        """The design comes in parts, so that it meets several instances."""
        room, instances = search.room, len(search.history.setup.instances)
        size = min(60, max(4, int(0.12 * room), min(room // 3, len(search.space) + 6)))
        least = min(self.batch or 0, room // 3)
        parts = max(1, min(instances // search.tests_per_vector, size // max(5, least)))
        return [max(least, math.ceil(size / parts))] * parts


def _design(search: Search, rows: list[list[int]], sizes: list[int]) -> Contest:
    return Contest(
        search.hypercube(sizes[0]),
        again=[] if search.history.setup.defaults is None else [0],
        fresh=bool(rows),
        state={"rows": rows, "design": sizes[1:], "kernel": None, "fitted": 0},
    )
