"""One step of the search: fit the model, choose a batch, name the favourites and thin the rows."""

import numpy as np

from tuning.kriging import one_thread
from tuning.tuners.noisy_kriging import acquisition
from tuning.tuners.noisy_kriging.belief import Belief
from tuning.tuners.noisy_kriging.observations import Row, observe
from tuning.tuners.protocol import Contest, Search

_MODEL_SIZE = 200  # rows at most: a fit's cost is cubic in them
_REFIT_GROWTH = 1.3  # the kernel is fitted again once the study's tests have grown by this factor
_BATCH_SHARE = 0.08  # of the tests so far; a smaller batch would teach the model too little to pay for a step
_FAVOURITES = 4


@one_thread
def next_contest(search: Search, pairs: list[list[int]], batch: int | None) -> Contest | None:
    """`pairs` are the rows as they are stored: a contest's place and a candidate."""
    state, last, setup = search.state, search.steps[-1], search.history.setup
    seen = observe(search, rows := [Row(*pair) for pair in pairs])
    refit = last.end >= _REFIT_GROWTH * state["fitted"]
    belief = Belief(seen, setup.quantile is None, state["kernel"], refit)
    order = np.argsort(belief.utilities, kind="stable")

    least = 4 if search.tests_per_vector < 3 else 3
    size = batch or min(20, max(least, int(_BATCH_SHARE * last.end / search.tests_per_vector)))
    size = min(size, max(1, search.room))
    exact = setup.deterministic and len(setup.instances) < 2  # then one test says all about a vector
    points = acquisition.choose(search, belief, seen.points[order], size, untested=exact)
    if not len(points):
        return None
    ranked = dict.fromkeys(rows[place].candidate for place in order)
    favourites = [number for number in ranked if search.candidates[number].works]
    return Contest(
        points,
        fresh=True,
        favourites=[] if exact else favourites[:_FAVOURITES],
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
