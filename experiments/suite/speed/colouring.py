"""Tabu search to a colouring without conflicts, on 30 graphs of very different hardness.

Time is the number of vertices, edges and moves looked at.
"""

import functools
import math

import numpy as np

from baseline_ea._random import generator
from experiments.suite import colouring
from experiments.suite.speed.task import SpeedTask
from experiments.suite.task import coded
from tuning._base.records import Params

_CUTOFF = 2_000_000
_GRAPHS = 30
_DEGREES = {3: 4.2, 4: 7.6, 5: 11.8}  # by the number of colours: a mean degree a little below the hardest


@functools.cache
def graph(number: int) -> tuple[np.ndarray, int]:
    """The neighbour lists of a graph of 25 to 75 vertices with a planted colouring, and its colours."""
    rng = np.random.default_rng([16, number])
    vertices, colours = round(25 * 3 ** (number / (_GRAPHS - 1))), 3 + number % 3
    classes = rng.permutation(vertices) % colours
    allowed = np.argwhere(np.triu(classes[:, None] != classes))
    one, other = rng.permutation(allowed)[: round(_DEGREES[colours] * vertices / 2)].T
    adjacent = np.zeros((vertices, vertices), bool)
    adjacent[one, other] = adjacent[other, one] = True
    return colouring.neighbour_lists(adjacent), colours


def _target(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    neighbours, colours = graph(number)
    tabu, work = colouring.Tabu(**coded(params, colouring.OPTIONS)), math.ceil(limit)
    _, left = colouring.run(generator(seed), neighbours, colours, tabu, work)
    return {"time": min(neighbours.size + work - left, limit)}  # The first colouring looks at every edge.


TASK = SpeedTask(
    "colouring",
    _target,
    colouring.TASK.space,
    tuple(range(_GRAPHS)),
    cutoff=_CUTOFF,
    total_time=320 * _CUTOFF,
)
