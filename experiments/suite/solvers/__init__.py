"""Tasks whose target is other people's software, with its own parameters and defaults.

Work is counted, never timed, so results repeat. Tuners see 30 generated instances (48 for `modcma`), and
winners are scored on four times as many others of the same family. Sizes and cutoffs were set from runs of
the defaults and of random vectors alone. Changing a task, or its solver's version, voids its stored results.

task     solver          parameters  instances                                      cost
cadical  CaDiCaL                 66  uniform and planted 3-SAT, colourings          PAR10 of conflicts
clasp    clasp                   41  Hamiltonian cycles, colourings, domination     PAR10 of search steps
z3       Z3                      15  job shops, packings                            PAR10 of resources used
scs      SCS                     11  linear, quadratic and cone programs            PAR10 of iterations
pyvrp    PyVRP                   21  routing with capacities and time windows       length of the routes
modcma   modular CMA-ES          21  the BBOB functions                             logarithm of the error
"""

from experiments.suite.solvers import cadical, clasp, cma, conic, smt, vrp
from experiments.suite.task import picked_by_hash

_MODULES = (cadical, clasp, smt, conic, vrp, cma)
TASKS = {module.TASK.name: module.TASK for module in _MODULES}
PACKAGES = {module.TASK.name: module.PACKAGES for module in _MODULES}  # as PyPI names them
SET_ASIDE = picked_by_hash(TASKS, 2)  # Never develop a tuner on these.
OPEN = tuple(name for name in TASKS if name not in SET_ASIDE)

__all__ = ["OPEN", "PACKAGES", "SET_ASIDE", "TASKS"]
