"""The problems, settings and Table 1 of Lima and Lobo's paper on ILS+ECGA."""

from collections.abc import Callable
from typing import NamedTuple

from baseline_ea import ECGA, ILS, Method, SimpleGA
from problems import (
    Binary,
    binary_rastrigin,
    four_peaked_himmelblau,
    onemax,
    trap,
    unimodal_himmelblau,
)

LIMIT = 2_000_000
RUNS = 20

PROBLEMS: dict[str, Callable[[], Binary]] = {
    "Onemax": onemax,
    "Unimodal": unimodal_himmelblau,
    "Four-peaked": four_peaked_himmelblau,
    "Rastrigin": binary_rastrigin,
    "Trap": trap,
}

HAND_TUNED = {
    "Onemax": SimpleGA(30, 0.9, 0.005, 2),
    "Unimodal": SimpleGA(100, 0.9, 0.01, 2),
    "Four-peaked": SimpleGA(200, 0.5, 1 / 26, 4),
    "Rastrigin": SimpleGA(10_000, 0.9, 1 / 160, 8),
    "Trap": SimpleGA(60_000, 0.5, 0, 4),
}


def methods(problem: str) -> dict[str, list[Method]]:
    """The columns of Table 1: SGA1 is the standard GA, and SGA2 the hand-tuned one."""
    return {
        "SGA1": [SimpleGA()],
        "SGA2": [HAND_TUNED[problem]],
        "ECGA": [ECGA()],
        "ILS": [ILS()],
        "ILS+ECGA": [ILS(), ECGA()],
    }


class Printed(NamedTuple):
    """A cell of Table 1. The mean and deviation are over successful runs."""

    successes: int
    mean: int = 0
    deviation: int = 0
    won_by_ils: int = 0


TABLE = {
    ("Onemax", "SGA1"): Printed(20, 2_990, 189),
    ("Onemax", "SGA2"): Printed(20, 1_256, 258),
    ("Onemax", "ECGA"): Printed(20, 13_735, 5_371),
    ("Onemax", "ILS"): Printed(20, 451, 65),
    ("Onemax", "ILS+ECGA"): Printed(20, 451, 65, 20),
    ("Unimodal", "SGA1"): Printed(16, 2_019, 790),
    ("Unimodal", "SGA2"): Printed(20, 1_750, 497),
    ("Unimodal", "ECGA"): Printed(20, 3_731, 2_290),
    ("Unimodal", "ILS"): Printed(20, 1_400, 1_385),
    ("Unimodal", "ILS+ECGA"): Printed(20, 3_174, 2_766, 14),
    ("Four-peaked", "SGA1"): Printed(14, 2_414, 750),
    ("Four-peaked", "SGA2"): Printed(20, 2_850, 668),
    ("Four-peaked", "ECGA"): Printed(20, 5_205, 2_725),
    ("Four-peaked", "ILS"): Printed(20, 2_593, 3_002),
    ("Four-peaked", "ILS+ECGA"): Printed(20, 4_990, 3_432, 12),
    ("Rastrigin", "SGA1"): Printed(3, 1_555_300, 306_600),
    ("Rastrigin", "SGA2"): Printed(20, 570_000, 87_240),
    ("Rastrigin", "ECGA"): Printed(20, 149_635, 85_608),
    ("Rastrigin", "ILS"): Printed(0),
    ("Rastrigin", "ILS+ECGA"): Printed(20, 275_170, 87_472, 0),
    ("Trap", "SGA1"): Printed(0),
    ("Trap", "SGA2"): Printed(20, 741_000, 95_416),
    ("Trap", "ECGA"): Printed(20, 15_388, 3_417),
    ("Trap", "ILS"): Printed(0),
    ("Trap", "ILS+ECGA"): Printed(20, 31_870, 15_306, 0),
}
