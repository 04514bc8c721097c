"""The tasks with several objectives. Changing one voids the peers' stored results for it."""

from experiments.suite.fronts import annealing, concave, disconnected, evolution, network, satisfiability
from experiments.suite.fronts.task import FrontTask

_OPEN, _SET_ASIDE = (evolution, concave, annealing, satisfiability), (network, disconnected)
TASKS = {module.TASK.name: module.TASK for module in _OPEN + _SET_ASIDE}
OPEN = tuple(module.TASK.name for module in _OPEN)
SET_ASIDE = tuple(module.TASK.name for module in _SET_ASIDE)  # Never develop a tuner on these.

__all__ = ["OPEN", "SET_ASIDE", "TASKS", "FrontTask"]
