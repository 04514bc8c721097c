"""Where each cell of Table 1 should lie, for 20 runs.

The bands are widened 99.9% bootstrap ranges from a separate C++ implementation of the same reading of the
paper. The paper's own figures lie inside all that can be checked against them.
"""

import math
from collections.abc import Callable

import numpy as np

from experiments.studies._solves import Solves
from tuning._base.text import listed

Band = tuple[Callable[[Solves], float], float, float]


def successes(runs: Solves) -> float:
    return runs.solved.sum()


def mean(runs: Solves) -> float:
    return runs.evaluations[runs.solved].mean() if runs.solved.any() else math.inf


def median(runs: Solves) -> float:
    return float(np.median(np.where(runs.solved, runs.evaluations, math.inf)))


def quick(runs: Solves) -> float:
    return (runs.evaluations <= 10_000).sum()


def won_by_ils(runs: Solves) -> float:
    return (runs.solved & (runs.found_by == "ILS")).sum()


_ALWAYS: Band = (successes, 20, 20)
_HARDLY_EVER: Band = (successes, 0, 1)

BANDS: dict[tuple[str, str], list[Band]] = {
    ("Onemax", "SGA1"): [_ALWAYS, (mean, 2_800, 3_300)],
    ("Onemax", "SGA2"): [_ALWAYS, (mean, 1_080, 1_550)],
    ("Onemax", "ECGA"): [_ALWAYS, (mean, 9_400, 17_200)],
    ("Onemax", "ILS"): [_ALWAYS, (mean, 410, 505)],
    ("Onemax", "ILS+ECGA"): [_ALWAYS, (mean, 410, 505), (won_by_ils, 20, 20)],
    ("Unimodal", "SGA1"): [(successes, 14, 20), (median, 1_400, 4_500)],
    ("Unimodal", "SGA2"): [(successes, 19, 20), (median, 1_500, 2_600)],
    ("Unimodal", "ECGA"): [_ALWAYS, (mean, 2_050, 5_200)],
    ("Unimodal", "ILS"): [_ALWAYS, (mean, 600, 2_700)],
    ("Unimodal", "ILS+ECGA"): [_ALWAYS, (mean, 900, 4_100), (won_by_ils, 10, 20)],
    ("Four-peaked", "SGA1"): [(successes, 8, 20), (quick, 6, 20)],
    ("Four-peaked", "SGA2"): [(successes, 13, 20), (mean, 2_300, 4_100)],
    ("Four-peaked", "ECGA"): [_ALWAYS, (mean, 3_300, 8_500)],
    ("Four-peaked", "ILS"): [_ALWAYS, (mean, 1_450, 7_000)],
    ("Four-peaked", "ILS+ECGA"): [_ALWAYS, (mean, 2_250, 8_700), (won_by_ils, 6, 19)],
    ("Rastrigin", "SGA1"): [(successes, 0, 10)],
    ("Rastrigin", "SGA2"): [(successes, 19, 20), (mean, 535_000, 690_000)],
    ("Rastrigin", "ECGA"): [_ALWAYS, (mean, 145_000, 310_000)],
    ("Rastrigin", "ILS"): [_HARDLY_EVER],
    ("Rastrigin", "ILS+ECGA"): [_ALWAYS, (mean, 250_000, 480_000), (won_by_ils, 0, 1)],
    ("Trap", "SGA1"): [_HARDLY_EVER],
    ("Trap", "SGA2"): [(successes, 16, 20), (mean, 650_000, 870_000)],
    ("Trap", "ECGA"): [_ALWAYS, (mean, 13_400, 20_200)],
    ("Trap", "ILS"): [_HARDLY_EVER],
    ("Trap", "ILS+ECGA"): [_ALWAYS, (mean, 24_500, 37_000), (won_by_ils, 0, 1)],
}


def checked(problem: str, method: str) -> str:
    """The statistics of a cell that have a band, in words."""
    return listed([_name(statistic) for statistic, *_ in BANDS[problem, method]])


def _name(statistic: Callable[[Solves], float]) -> str:
    names = {"quick": "runs solved within 10,000 evaluations", "won_by_ils": "runs won by ILS"}
    return names.get(statistic.__name__, statistic.__name__)


def misses(problem: str, method: str, runs: Solves) -> list[str]:
    """Each statistic of a cell that lies outside its band, in words."""
    return [
        f"{_name(statistic)} {statistic(runs):,.0f} is outside {low:,} to {high:,}"
        for statistic, low, high in BANDS[problem, method]
        if not low <= statistic(runs) <= high
    ]
