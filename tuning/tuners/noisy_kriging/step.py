"""One step of the search: fit the model, choose a batch, name the favourites and thin the rows."""

import numpy as np

from tuning.core.protocols import Contest, Search
from tuning.models.kriging import one_thread
from tuning.tuners.noisy_kriging import acquisition
from tuning.tuners.noisy_kriging.belief import Belief
from tuning.tuners.noisy_kriging.observations import Row, informative, observe

_MODEL_SIZE = 200  # rows at most: a fit's cost is cubic in them
_REFIT_GROWTH = 1.15  # the kernel is fitted again once the study's tests have grown by this factor
_BATCH_SHARE = 0.04  # of the tests so far; a smaller batch would teach the model too little to pay for a step
_FAVOURITES = 4


@one_thread
def next_contest(search: Search, batch: int | None) -> Contest | None:
    """The state has the earlier rows, best predicted first, and the contests that may have new ones."""
    state, setup, spent = search.state, search.history.setup, len(search.history.tests)
    unread = [*state.get("open", ()), len(search.steps) - 1]
    ended, out = _progress(search, unread)
    rows = informative(search, list(dict.fromkeys([*(Row(*pair) for pair in state["rows"]), *ended])))
    state = state | {"open": [index for index in unread if not search.steps[index].ranking]}

    least = 4 if search.tests_per_vector < 3 else 3
    size = batch or max(
        search.demand, min(20, max(least, int(_BATCH_SHARE * spent / search.tests_per_vector)))
    )
    size = min(size, max(1, search.room))
    # Until half of the design is back, or if the study's probes left it nothing to test, it grows.
    if not rows or (out and not state["rows"] and 2 * len(rows) < len(set(search.steps[0].entrants))):
        return Contest(search.hypercube(size), state=state)

    seen = observe(search, rows, leaders=len(state["rows"]) // 4)
    refit = spent >= _REFIT_GROWTH * state["fitted"]
    belief = Belief(seen, setup.quantile is None, state["kernel"], refit)
    order = np.argsort(belief.utilities, kind="stable")
    ranked = [rows[place] for place in order]

    exact = setup.deterministic and len(setup.instances) <= search.tests_per_vector  # repeats say nothing
    points = acquisition.choose(search, belief, seen.points[order], size, out, only_new=exact)
    if not len(points):
        return None
    numbers = dict.fromkeys(rows[place].candidate for place in (order[0], *belief.safer(order[0]), *order))
    favourites = [number for number in numbers if search.candidates[number].works]
    return Contest(
        points,
        fresh=True,
        favourites=[] if exact else favourites[:_FAVOURITES],
        state={
            "rows": _thinned(ranked, max(_MODEL_SIZE - size, _MODEL_SIZE // 2)),
            "kernel": belief.model.kernel,
            "fitted": spent if refit else state["fitted"],
            "open": state["open"],
        },
    )


def _progress(search: Search, contests: list[int]) -> tuple[list[Row], list[int]]:
    """The rows of some contests whose tests are all back, and the candidates of the others."""
    ended, out = list[Row](), list[int]()
    for index in contests:
        table = search.table([search.steps[index]])
        waiting = dict.fromkeys(table.candidates[table.out].tolist())
        ended += [Row(index, number) for number in table.candidates.tolist() if number not in waiting]
        out += waiting
    return ended, out


def _thinned(ranked: list[Row], count: int) -> list[Row]:
    """Keep nearly all of the best predicted rows, and ever fewer of the worse.

    A row's lot is for life. Drawing anew at every step would in time drop all that marks bad ground.
    """
    lots = np.array(ranked) @ [2**0.5, (5**0.5 - 1) / 2] % 1  # irrational strides spread them evenly
    kept = np.argsort((np.arange(len(ranked)) + 10) * lots, kind="stable")[:count]
    return [ranked[place] for place in np.sort(kept)]
