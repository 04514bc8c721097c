"""The tests that go to other basins than the best, and those basins' champions for the final race.

The lower confidence bound alone seldom leaves a basin that it has refined, since no unrefined one looks as
good. So a share of each batch goes to searches that must stay within another basin. Such a search either
finds a better vector, and the main search moves there, or it drifts towards a better basin, and ends.

A basin's *promise* is d^2 / (d^2 + gap^2 + noise), with the distance and the gap of `models.basins`. It is
near 1 if the champion is far from every better vector and yet nearly as good. Tests go in proportion to it.
"""

import numpy as np

from tuning.models.basins import Basin, basins
from tuning.models.surrogate import Surrogate
from tuning.planning.protocols import Search
from tuning.tuners.noisy_kriging import design

_FROM = 160  # tests; splitting a shorter search costs more than it finds
_CONSIDERED = 40  # champions, the most isolated first
_SHARES = 0.15, 0.5  # of a batch at most: while the best basin still improves, and once it has stalled
_STALLED = 0.15  # deviations of the noise; it has stalled if the latter half of the tests has gained less
_PRIOR_TESTS = 15  # are added to a basin's own, so that a lone vector does not come before all others
_ENOUGH = 40  # times the fourth root of all tests: a basin with a promise of 1 gets no more than that
_AT_ONCE, _FEWEST = 4, 3  # basins at most in a batch, and the tests that each should get
_TESTS_PER_FINALIST, _MOST_FINALISTS = 1_000, 4


def allot(search: Search, model: Surrogate, size: int) -> list[tuple[Basin, int]]:
    """The basins that get some of a batch's `size` tests, and how many."""
    if (spent := design.spent(search)) < _FROM or not design.is_early(search):
        return []
    losses, noise = model.predict_rows().losses(), model.posterior.noise
    rivals = basins(model, losses, _CONSIDERED)[1:]
    earlier = losses[model.rows.numbers < len(search.observations.tests) // 2].min(initial=np.inf)
    is_stalled = bool(model.latent_of(earlier) - model.latent_of(losses.min()) < _STALLED * np.sqrt(noise))
    total = int(_SHARES[is_stalled] * size + search.rng.random())
    count = min(_AT_ONCE, max(1, total // _FEWEST))

    def tests_per_promise(basin: Basin) -> float:
        return (len(basin.members) + _PRIOR_TESTS) * (1 + (basin.gap**2 + noise) / basin.distance**2)

    shares = np.bincount(np.arange(total) % count).tolist()
    return [
        (basin, share)
        for basin, share in zip(sorted(rivals, key=tests_per_promise), shares, strict=False)
        if tests_per_promise(basin) < _ENOUGH * spent**0.25
    ]


def champions(search: Search, model: Surrogate) -> list[int]:
    """Of the best other basins. A larger budget has a larger final race, with room for more of them."""
    if not (count := min(_MOST_FINALISTS, design.spent(search) // _TESTS_PER_FINALIST)):
        return []
    rivals = sorted(basins(model, model.predict_rows().losses(), _CONSIDERED)[1:], key=lambda one: one.gap)
    numbers = (int(model.rows.candidates[one.row]) for one in rivals)
    return [number for number in numbers if search.candidates[number].works][:count]
