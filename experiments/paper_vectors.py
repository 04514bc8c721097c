"""Parameter vectors from Smit and Eiben, "Comparing parameter tuning methods for evolutionary algorithms".

They are keyed by the keywords of `baseline_ea.evolve`. The paper negates Rastrigin; here lower is better.
"""

from typing import Any, NamedTuple

# Table VI: the "common sense" choice, and the utility that the paper reports for it.
HAND_SET: dict[str, Any] = {
    "population_size": 100,
    "tournament_proportion": 0.03,
    "generation_gap": 0.02,
    "crossover_probability": 0.8,
    "mutation_probability": 1.0,
    "mutation_size": 0.1,
}
HAND_SET_UTILITY = 44.0


class Found(NamedTuple):
    """A row of Table VIII. After a tuner's name, R is racing and S is sharpening."""

    tuner: str
    utility: float
    params: dict[str, Any]


_COLUMNS = (
    "population_size",
    "mutation_probability",
    "mutation_size",
    "crossover_probability",
    "tournament_proportion",
    "generation_gap",
)

# Table VIII: the ten best vectors, best first. Two of them were found twice.
BEST_FOUND = tuple(
    Found(tuner, utility, dict(zip(_COLUMNS, values, strict=True)))
    for tuner, utility, values in [
        ("CMA-ES (R, S)", 0.0388, (37, 0.0510, 0.5641, 0.5225, 0.8702, 0.5535)),
        ("CMA-ES (R, S)", 0.0457, (14, 0.0502, 0.5684, 0.4537, 0.8782, 0.8443)),
        ("SPO", 0.0457, (448, 0.0540, 0.6219, 0.5000, 0.3503, 0.0215)),
        ("SPO", 0.0472, (23, 0.0686, 0.6130, 0.7789, 0.8580, 0.0408)),
        ("SPO", 0.0482, (33, 0.0472, 0.6370, 0.7536, 0.6725, 0.2173)),
        ("CMA-ES (R, S)", 0.0490, (122, 0.0631, 0.5897, 0.6525, 0.5108, 0.1582)),
        ("CMA-ES (S)", 0.0508, (271, 0.0557, 0.5955, 0.3886, 0.9207, 0.1078)),
        ("CMA-ES", 0.0508, (271, 0.0557, 0.5955, 0.3886, 0.9207, 0.1078)),
        ("CMA-ES (S)", 0.0514, (11, 0.0416, 0.6358, 0.5791, 0.4946, 0.6300)),
        ("CMA-ES", 0.0514, (11, 0.0416, 0.6358, 0.5791, 0.4946, 0.6300)),
    ]
)
