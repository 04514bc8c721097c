from problems.benchmarks import ackley, griewank, rastrigin, rosenbrock, schwefel, sphere
from problems.continuous import Continuous
from problems.errors import FitnessError

__all__ = [
    "Continuous",
    "FitnessError",
    "ackley",
    "griewank",
    "rastrigin",
    "rosenbrock",
    "schwefel",
    "sphere",
]
