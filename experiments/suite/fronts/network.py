"""Training a small network, in a mixed and conditional space: its error, its training time and its size."""

import math

from baseline_ea._random import generator
from experiments.suite import network
from experiments.suite.fronts.task import FrontTask, log_normal, own_generator
from experiments.suite.task import coded
from tuning import Integer, Space
from tuning._base.records import Params

_UNTRAINED = 1.0  # The error of predicting the mean. A network that does worse is thrown away.
_UPDATE_COSTS = {"momentum": 1, "adam": 3}  # in samples


def _target(params: Params, seed: int) -> dict[str, float]:
    settings = coded(params, network.OPTIONS)
    samples = settings.pop("samples")
    plan = network.Training(**settings)
    error = network.train(generator(seed), plan, network.SEEN, network.HELD_OUT, samples)
    work = samples * (4 + plan.width) * (1 + _UPDATE_COSTS[params["optimiser"]] / plan.batch)
    return {
        "error": _UNTRAINED if math.isnan(error) else min(error, _UNTRAINED),
        "seconds": 1e-4 * work * log_normal(own_generator(params, seed), 0.15),
        "width": plan.width,
    }


TASK = FrontTask(
    "network",
    _target,
    Space(**{**network.TASK.space, "width": Integer(1, 16, log=True)}, samples=Integer(200, 4_000, log=True)),
    objectives=("error", "seconds", "width"),
    ideal=(0, 0.1, 1),
    reference=(0.6, 10, 17.5),
)
