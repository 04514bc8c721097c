from problems.benchmarks import ackley, griewank, rastrigin, rosenbrock, schwefel, sphere
from problems.binary import Binary
from problems.binary_benchmarks import (
    binary_rastrigin,
    four_peaked_himmelblau,
    onemax,
    trap,
    unimodal_himmelblau,
)
from problems.binary_encoding import Encoded
from problems.binary_landscapes import max_sat, nk_landscape
from problems.continuous import Continuous
from problems.errors import FitnessError

__all__ = [
    "Binary",
    "Continuous",
    "Encoded",
    "FitnessError",
    "ackley",
    "binary_rastrigin",
    "four_peaked_himmelblau",
    "griewank",
    "max_sat",
    "nk_landscape",
    "onemax",
    "rastrigin",
    "rosenbrock",
    "schwefel",
    "sphere",
    "trap",
    "unimodal_himmelblau",
]
