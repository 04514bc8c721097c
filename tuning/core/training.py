"""What a surrogate is told of a study: its tests as rows, and the utility to predict.

Importing this module loads scipy, so import it where it is used.
"""

from collections.abc import Sequence

import numpy as np

from tuning._base.records import Test
from tuning.core import failures, scores
from tuning.core.earlier import Earlier
from tuning.core.observations import Observations
from tuning.models import transforms
from tuning.models.kriging import features
from tuning.models.process import Process
from tuning.models.rows import EARLIER, Rows, group_means
from tuning.models.surrogate import Utility

_EARLIER_ROWS = 200  # of the best, and as many of the rest


def rows_of(observations: Observations, tests: Sequence[Test], every_failure: bool = False) -> Rows:
    """Failures that are put down to chance are left out, unless `every_failure` is wanted."""
    settings, table = observations.settings, observations.columns(tests)
    timed_out = np.array([settings.aim.cut_gives_bound and test.status == "timeout" for test in tests], bool)
    losses = table.losses
    losses[timed_out] = [settings.loss(tests[place].limit) for place in np.flatnonzero(timed_out).tolist()]
    kept = ~np.isnan(losses) | every_failure
    kept[~kept] = failures.risk(observations, table.candidates[~kept].tolist()).charged
    points = np.array([observations.candidates[number].point for number in table.candidates.tolist()])
    vectors = table.candidates, points, features(settings.space, points)
    numbers = np.array([test.number for test in tests])
    times = settings.scale.back(losses) if settings.aim.cut_gives_bound else np.full(len(tests), np.nan)
    results = losses, table.capped, timed_out, _hardness(times, table.instances)
    return Rows(numbers, *vectors, table.instances, table.seeds, *results)[kept]


def _hardness(times: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """See `Rows.hardness`. The limit of a stopped test counts as its time."""
    is_known, by_instance = times > 0, np.full(instances.max(initial=0) + 1, np.nan)
    indices, places = np.unique(instances[is_known], return_inverse=True)
    if len(indices) > 1:
        means = group_means(places, np.log(times[is_known]))
        by_instance[indices] = (means - means.mean()) / (means.std() or 1.0)
    return by_instance[instances]


def earlier_rows(observations: Observations, earlier: Earlier, metric: str) -> Rows:
    """Those that did not fail. Of many: the best, and an even sample of the rest."""
    order = np.argsort(earlier.ranks(observations.settings.sign), kind="stable")
    if len(order) > 2 * _EARLIER_ROWS:
        rest = np.linspace(_EARLIER_ROWS, len(order) - 1, _EARLIER_ROWS).astype(int)
        order = np.append(order[:_EARLIER_ROWS], order[rest])
    settings, rows = observations.of(metric).settings, [earlier.rows[place] for place in order.tolist()]
    points = np.array([settings.space.encode(row.params) for row in rows])
    values = [row.value if row.value is None else (row.metrics or {}).get(metric, row.value) for row in rows]
    unnamed = len(settings.all_instances)  # Such rows count as an instance of their own.
    found = Rows(
        *(order, -1 - order, points, features(settings.space, points)),
        EARLIER + np.array([unnamed if row.instance is None else row.instance for row in rows]),
        EARLIER
        + np.array([2**31 + n if row.seed is None else row.seed % 2**31 for n, row in enumerate(rows)]),
        np.array([settings.loss(value) for value in values]),
        np.array([row.is_bound for row in rows]),
        np.zeros(len(rows), dtype=bool),
        np.full(len(rows), np.nan),
    )
    return found[~found.failed]


def utility_of(observations: Observations) -> Utility:
    """Times are modelled by their logarithms, and anything else on the scale that is likeliest."""
    settings, price = observations.settings, failures.price(observations)

    def log_time(process: Process) -> list[transforms.Transform]:
        return [transforms.log_time(process.rows.losses, settings.cutoff, price, settings.scale)]

    suitable = log_time if settings.aim.cut_gives_bound else transforms.general
    overrun = scores.overrun(observations) if settings.caps else 0.0
    return Utility(suitable, settings.loss_quantile, price, overrun, settings.scale)
