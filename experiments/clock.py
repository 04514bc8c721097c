"""Runs a study on a simulated clock, so that many workers and long tests cost no time."""

import heapq
import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple


class Run(NamedTuple):
    result: Any
    wall_time: float  # in mean lengths of a test
    utilisation: float


def length(sigma: float, *key: object) -> float:
    """A log-normal length with a mean of 1, whose logarithm has the standard deviation `sigma`."""
    return math.exp(random.Random(repr(key)).gauss(-(sigma**2) / 2, sigma))


def simulate(study: Any, target: Callable[..., Any], workers: int, sigma: float, seed: int = 0) -> Run:
    """`study` needs `next`, `tell`, `finished` and `result`. Its own decisions take no time."""
    out: list[tuple[float, int, Any]] = []
    now = busy = 0.0
    while not study.finished:
        while len(out) < workers and (test := study.next()):
            busy += (seconds := length(sigma, seed, test.number))
            heapq.heappush(out, (now + seconds, test.number, test))
        now, _, test = heapq.heappop(out)
        instance = () if test.instance_index is None else (test.instance,)
        study.tell(test, target(test.params, test.seed, *instance))
    return Run(study.result(), now, busy / now / workers)
