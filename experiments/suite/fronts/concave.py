"""A concave front, as in ZDT2 (Zitzler, Deb and Thiele, 2000), so that weighted sums find only its ends.

The best values of the other parameters shift along the front. A test's noise is about a tenth of the
front's extent, and a part of it is the same for all vectors on one seed.
"""

import numpy as np

from experiments.suite.fronts.task import FrontTask, log_normal, own_generator
from experiments.suite.task import unused
from tuning import Real, Space
from tuning._base.records import Params


def _means(params: Params) -> tuple[float, float]:
    position = params["position"]
    best = 0.2 + 0.5 * position, 0.8 - 0.4 * position**2, 0.35, 0.7
    offsets = np.subtract([params[name] for name in "abcd"], best)
    distance = 1 + np.dot([4, 2, 2, 1], offsets**2)
    return 100 * (1 - position), distance - position**2 / distance + 0.2


def _target(params: Params, seed: int) -> dict[str, float]:
    accuracy, cost = _means(params)
    shared, own = np.random.default_rng(seed), own_generator(params, seed)
    return {
        "accuracy": accuracy + 5 * shared.normal() + 9 * own.normal(),
        "cost": cost * log_normal(own, 0.12) + 0.05 * shared.normal() + 0.08 * own.normal(),
    }


TASK = FrontTask(
    "concave",
    _target,
    Space(**{name: Real(0, 1) for name in ("position", *"abcd")}, **unused(1)),
    objectives=("accuracy", "cost"),
    ideal=(100, 0.2),
    reference=(-10, 1.3),
    closed_form=_means,
)
