"""The EA of Smit and Eiben, with their ranges and hand-set vector, on Rastrigin. Time is evaluations."""

import problems
from experiments import tasks
from experiments.suite.speed.task import SpeedTask

_CUTOFF = 100_000
_READY = tasks.time_to_goal(problems.rastrigin(10), goal=5.0)

TASK = SpeedTask(
    "ea", _READY.target, _READY.space, defaults=_READY.defaults, cutoff=_CUTOFF, total_time=120 * _CUTOFF
)
