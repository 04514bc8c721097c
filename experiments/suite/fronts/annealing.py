"""Simulated annealing on five maps whose tour lengths differ a thousandfold: length against time."""

from baseline_ea._random import generator
from experiments.suite.annealing import MAPS, anneal
from experiments.suite.cities import tour_length
from experiments.suite.fronts.task import FrontTask, log_normal, own_generator
from tuning import Integer, Real, Space
from tuning._base.records import Params

_SECONDS = 1e-6  # for each move and city, on a simulated clock as noisy as that of a shared machine


def _target(params: Params, seed: int, cities: int) -> dict[str, float]:
    distance, random = MAPS[cities], generator(seed)
    first = params["temperature"] * distance.mean()
    last, moves = first * params["cooling"], params["moves"] // params["starts"]
    tours = [anneal(random, distance, first, last, moves) for _ in range(params["starts"])]
    return {
        "length": min(tour_length(distance, tour) for tour in tours),
        "seconds": _SECONDS * params["moves"] * cities * log_normal(own_generator(params, seed), 0.15),
    }


TASK = FrontTask(
    "annealing",
    _target,
    Space(
        temperature=Real(1e-4, 100, log=True),
        cooling=Real(1e-6, 1, log=True),
        moves=Integer(4_000, 40_000, log=True),
        starts=Integer(1, 8, log=True),
    ),
    tuple(MAPS),
    objectives=("length", "seconds"),
    ideal=(2_250, 0.28),
    reference=(2_800, 3.05),
)
