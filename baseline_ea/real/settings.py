"""The EA's six parameters, and the counts that follow from them."""

import math
from dataclasses import dataclass

from problems._checks import real_number, whole_number

MAX_POPULATION = 1_000_000


@dataclass(frozen=True)
class Settings:
    population_size: int
    tournament_proportion: float
    generation_gap: float
    crossover_probability: float
    mutation_probability: float
    mutation_size: float

    def __post_init__(self) -> None:
        checked: dict[str, float] = {
            "population_size": whole_number("population_size", self.population_size, 2, MAX_POPULATION),
            "mutation_size": real_number("mutation_size", self.mutation_size, 0),
        }
        shares = "tournament_proportion", "generation_gap", "crossover_probability", "mutation_probability"
        checked |= {name: real_number(name, getattr(self, name), 0, 1) for name in shares}
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def tournament_size(self) -> int:
        return max(1, self._share(self.tournament_proportion))

    @property
    def children(self) -> int:
        """Children in a generation. The best member always survives."""
        return min(max(1, self._share(self.generation_gap)), self.population_size - 1)

    def _share(self, proportion: float) -> int:
        # Half up, also where binary fractions fall just short: 0.145 * 100 is 14.499999999999998.
        return math.floor(round(proportion * self.population_size, 9) + 0.5)
