"""The EA of Smit and Eiben on Rastrigin: the best fitness against the evaluations spent."""

import problems
from experiments import tasks
from experiments.suite.fronts.task import FrontTask

_READY = tasks.fitness_against_evaluations(problems.rastrigin(10), goal=0.1, evaluations=8_000)

TASK = FrontTask(
    "ea",
    _READY.target,
    _READY.space,
    defaults=_READY.defaults,
    objectives=("fitness", "evaluations"),
    ideal=(0, 400),
    reference=(33, 5_500),
)
