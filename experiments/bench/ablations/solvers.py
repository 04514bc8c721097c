"""Made-up solvers with log-normal run times. They cost nothing to run, and their PAR10 has a closed form."""

import math
import random
from collections.abc import Callable
from statistics import NormalDist, fmean
from typing import NamedTuple

from experiments.suite.speed import PAR
from tuning import Choice, Real, Space
from tuning._base.records import Params

TIMEOUT = 200
_CUBE = Space({name: Real(0, 1) for name in "wxyz"})
_MODES = Space(risky=Choice([False, True]), x=Real(0, 1))


class Solver(NamedTuple):
    space: Space
    median: Callable[[Params], float]  # on an instance of hardness 1
    sigma: float  # of the logarithm of the time
    compute_time: int  # the budget, where time is budgeted
    hardness: tuple[float, ...] = (1,)  # of each instance
    risk: Callable[[Params], float] = lambda _: 0.0  # the chance that a run hangs
    hangs_by_seed: bool = False  # whether all risky vectors hang on the same seeds

    def time(self, params: Params, seed: int, hardness: float) -> float:
        luck = random.Random(f"{params} {seed}")
        if (random.Random(seed) if self.hangs_by_seed else luck).random() < self.risk(params):
            return math.inf
        return hardness * self.median(params) * luck.lognormvariate(0, self.sigma)

    def par10(self, params: Params) -> float:
        def on(hardness: float) -> float:
            median, ends = hardness * self.median(params), 1 - self.risk(params)
            z, cdf = math.log(TIMEOUT / median) / self.sigma, NormalDist().cdf
            in_time = median * math.exp(self.sigma**2 / 2) * cdf(z - self.sigma)
            return ends * in_time + (1 - ends * cdf(z)) * PAR * TIMEOUT

        return fmean(map(on, self.hardness))


def _valley(params: Params) -> float:
    """From 1 at the best vector to about 20 at a random one."""
    return math.exp(
        sum(k * abs(params[name] - 0.3) for name, k in zip("wxyz", (5, 3, 1.5, 0.5), strict=True))
    )


SOLVERS = {
    "steady": Solver(_CUBE, _valley, 0.3, 600),
    "erratic": Solver(_CUBE, _valley, 1.3, 2_000, (0.2, 0.5, 1, 2, 4)),
    "hard_instance": Solver(_CUBE, _valley, 0.5, 1_000, (0.1, 0.1, 0.2, 0.3, 0.5, 30)),
    "rare_hangs": Solver(
        _MODES,
        lambda p: (1 if p["risky"] else 2) * (1 + p["x"]),
        0.5,
        1_200,
        risk=lambda p: 0.05 * p["risky"],
    ),
    "slow_but_safe": Solver(
        _MODES,
        lambda p: (1 if p["risky"] else 20) * (1 + p["x"]),
        0.3,
        4_000,
        risk=lambda p: 0.2 * p["risky"],
        hangs_by_seed=True,
    ),
    "greedy": Solver(
        Space(x=Real(0, 1), y=Real(0, 1)),
        lambda p: math.exp(2 * (1 - p["x"]) + 2 * abs(p["y"] - 0.5)),
        0.4,
        3_000,
        risk=lambda p: 0.3 * max(0, p["x"] - 0.5),
    ),
}
HANGING = ("rare_hangs", "slow_but_safe", "greedy")
