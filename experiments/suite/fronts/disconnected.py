"""A front in three pieces, after ZDT3 (Zitzler, Deb and Thiele, 2000), with skewed noise.

Each of two methods is the better one on a part of the front, and a third is never the best.
"""

import math

import numpy as np

from experiments.suite.fronts.task import FrontTask, log_normal, own_generator
from experiments.suite.task import unused
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params


def _means(params: Params) -> tuple[float, float]:
    effort = params["effort"]
    handicap = {"light": 0.4 * effort, "heavy": 0.3 * (1 - effort), "plain": 0.3}[params["method"]]
    offsets = (
        math.log10(params["rate"]) / 4 + 0.3 + 0.3 * effort,
        math.log2(params["size"]) / 8 - 0.3 - 0.4 * effort,
        params["a"] - 0.25,
        params["a"] + params["b"] - 0.9,
    )
    excess = handicap + float(np.dot([1.5, 1.5, 1, 0.5], np.square(offsets)))
    return 1 + 9 * effort, 1.4 + excess - math.sqrt(effort) - 0.3 * effort * math.sin(5 * math.pi * effort)


def _target(params: Params, seed: int) -> dict[str, float]:
    (work, loss), rng = _means(params), own_generator(params, seed)
    return {"work": work * log_normal(rng, 0.1), "loss": loss * log_normal(rng, 0.15 + 0.25 * params["b"])}


TASK = FrontTask(
    "disconnected",
    _target,
    Space(
        method=Choice(["light", "heavy", "plain"]),
        effort=Real(0, 1),
        rate=Real(1e-4, 1, log=True),
        size=Integer(1, 256, log=True),
        a=Real(0, 1),
        b=Real(0, 1),
        **unused(2),
    ),
    objectives=("work", "loss"),
    ideal=(1, 0.2),
    reference=(10, 1.52),
    closed_form=_means,
)
