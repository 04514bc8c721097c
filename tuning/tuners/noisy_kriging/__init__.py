"""The default tuner: Kriging on single noisy tests. docs/noisy-kriging.md gives the method."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tuning import checks
from tuning.estimators import Estimator, Repeat, Sharpening
from tuning.tuners.noisy_kriging.blocks import Blocks
from tuning.tuners.noisy_kriging.observations import Row, observe
from tuning.tuners.protocol import Contest, Search

_MODEL_SIZE = 200  # rows at most: a fit's cost is cubic in them
_REFIT_GROWTH = 1.3  # the kernel is fitted again once the study's tests have grown by this factor
_BATCH_SHARE = 0.08  # of the tests so far; a smaller batch would teach the model too little to pay for a step
_FAVOURITES = 4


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
            return self._first(search)
        state, last = search.state, search.steps[-1]
        tested = dict.fromkeys(test.candidate for test in search.history.tests[last.start : last.end])
        rows = [Row(*row) for row in state["rows"]] + [
            Row(len(search.steps) - 1, number) for number in tested
        ]
        # In a tiny space, the study's probes may have left the design nothing to test.
        return self._next(search, rows) if rows else self._first(search)

    def _first(self, search: Search) -> Contest:
        room = search.room
        size = min(60, max(4, int(0.12 * room), min(room // 3, len(search.space) + 6)))
        return Contest(
            search.hypercube(max(size, min(self.batch or 0, room // 3))),
            again=[] if search.history.setup.defaults is None else [0],
            state={"rows": [], "kernel": None, "fitted": 0},
        )

    def _next(self, search: Search, rows: list[Row]) -> Contest | None:
        from tuning.tuners.noisy_kriging import acquisition
        from tuning.tuners.noisy_kriging.belief import Belief

        state, last, setup = search.state, search.steps[-1], search.history.setup
        seen = observe(search, rows)
        refit = last.end >= _REFIT_GROWTH * state["fitted"]
        belief = Belief(seen, setup.quantile is None, state["kernel"], refit)
        order = np.argsort(belief.utilities(seen.features, belief.model.means(seen.features)), kind="stable")

        least = 4 if search.tests_per_vector < 3 else 3
        size = self.batch or min(20, max(least, int(_BATCH_SHARE * last.end / search.tests_per_vector)))
        size = min(size, max(1, search.room))
        exact = setup.deterministic and len(setup.instances) < 2  # then one test says all about a vector
        points = acquisition.choose(search, belief, seen.points[order], size, untested=exact)
        if not len(points):
            return None
        ranked = dict.fromkeys(rows[place].candidate for place in order)
        favourites = [] if exact else [number for number in ranked if search.candidates[number].works]
        return Contest(
            points,
            fresh=True,
            favourites=favourites[:_FAVOURITES],
            state={
                "rows": _thinned(rows, order, max(_MODEL_SIZE - size, _MODEL_SIZE // 2)),
                "kernel": belief.model.kernel,
                "fitted": last.end if refit else state["fitted"],
            },
        )


def _thinned(rows: list[Row], order: np.ndarray, count: int) -> list[Row]:
    """Keep nearly all of the best predicted rows, and ever fewer of the worse.

    A candidate's lot is for life. Drawing anew at every step would in time drop all that marks bad ground.
    """
    lots = np.array([row.candidate for row in rows]) * (5**0.5 - 1) / 2 % 1
    kept = np.argsort((np.argsort(order) + 10) * lots, kind="stable")[:count]
    return [rows[place] for place in np.sort(kept)]
