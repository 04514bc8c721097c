"""The tasks on which tuners are compared for speed. Changing one voids the peers' stored results for it.

task        algorithm                    parameters  instances  timeout / tuned mean  random runs timed out
sat         WalkSAT and probSAT                   6         20                    39                    23%
skewed_sat  the same, with 3 hard formulas        6         24                    28                    12%
ea          the paper's EA on Rastrigin           6                               90                    52%
quasigroup  backtracking with restarts            7         20                    54                    28%
colouring   tabu search                          12         30                    65                    85%
tours       iterated local search                18         12                    47                    17%
"""

from experiments.suite.speed import colouring, evolution, quasigroup, satisfiability, skewed, tours
from experiments.suite.speed.task import PAR, SpeedTask

TASKS = {
    module.TASK.name: module.TASK
    for module in (satisfiability, evolution, skewed, quasigroup, colouring, tours)
}
OPEN = (satisfiability.TASK.name, evolution.TASK.name, skewed.TASK.name)
SET_ASIDE = tuple(name for name in TASKS if name not in OPEN)  # Never develop a tuner on these.

__all__ = ["OPEN", "PAR", "SET_ASIDE", "TASKS", "SpeedTask"]
