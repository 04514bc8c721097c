"""The tasks on which tuners are compared for speed. Changing one voids the peers' stored results for it."""

from experiments.suite.speed import colouring, evolution, quasigroup, satisfiability, tours
from experiments.suite.speed.task import PAR, SpeedTask

TASKS = {
    module.TASK.name: module.TASK for module in (satisfiability, evolution, quasigroup, colouring, tours)
}
OPEN = (satisfiability.TASK.name, evolution.TASK.name)
SET_ASIDE = tuple(name for name in TASKS if name not in OPEN)  # Never develop a tuner on these.

__all__ = ["OPEN", "PAR", "SET_ASIDE", "TASKS", "SpeedTask"]
