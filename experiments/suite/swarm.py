"""Particle swarm optimisation on Rastrigin's function. A swarm that flies apart fails."""

import math
from typing import NamedTuple

import numpy as np

import problems
from baseline_ea._random import Random, below, between, generator, uniform
from experiments.suite.task import Task, unused
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_DIMENSION, _BOUND, _EVALUATIONS = 10, 5.12, 5_000
_LOST = 1e4  # A particle this fast has diverged.
_TOPOLOGIES = ("star", "ring", "random")
_STAR, _RING, _RANDOM = range(3)
_OPTIMUM = problems.rastrigin(_DIMENSION, shift_seed=2).optimum
_fitness = problems.rastrigin().function


class Swarm(NamedTuple):
    size: int
    first_inertia: float
    last_inertia: float
    cognitive: float
    social: float
    first_speed: float
    topology: int
    radius: int = 0
    informants: int = 0


@jit
def fly(random: Random, swarm: Swarm, evaluations: int) -> float:
    """The best fitness found, or NaN. Places are measured from the optimum, and no wall bounds them."""
    places, speeds = np.empty((swarm.size, _DIMENSION)), np.empty((swarm.size, _DIMENSION))
    values = np.empty(swarm.size)
    for particle in range(swarm.size):
        for axis in range(_DIMENSION):
            places[particle, axis] = between(random, -_BOUND, _BOUND) - _OPTIMUM[axis]
            speeds[particle, axis] = swarm.first_speed * between(random, -_BOUND, _BOUND)
        values[particle] = _fitness(places[particle])
    memories, best = places.copy(), int(np.argmin(values))
    for spent in range(swarm.size, evaluations):
        particle = spent % swarm.size
        guide = best if swarm.topology == _STAR else _best_neighbour(random, swarm, values, particle)
        inertia = swarm.first_inertia + (swarm.last_inertia - swarm.first_inertia) * spent / evaluations
        for axis in range(_DIMENSION):
            here, speed = places[particle, axis], inertia * speeds[particle, axis]
            speed += swarm.cognitive * uniform(random) * (memories[particle, axis] - here)
            speed += swarm.social * uniform(random) * (memories[guide, axis] - here)
            if abs(speed) > _LOST:
                return math.nan
            places[particle, axis], speeds[particle, axis] = here + speed, speed
        value = _fitness(places[particle])
        if value < values[particle]:
            memories[particle], values[particle] = places[particle], value
            best = particle if value < values[best] else best
    return values[best]


@step
def _best_neighbour(random: Random, swarm: Swarm, values: np.ndarray, particle: int) -> int:
    best, ring = particle, swarm.topology == _RING
    for count in range(2 * swarm.radius + 1 if ring else swarm.informants):
        other = (particle + count - swarm.radius) % swarm.size if ring else below(random, swarm.size)
        best = other if values[other] < values[best] else best
    return best


def _target(params: Params, seed: int) -> float:
    used = {name: params[name] for name in Swarm._fields if name in params}
    swarm = Swarm(**used | {"topology": _TOPOLOGIES.index(params["topology"])})
    return fly(generator(seed), swarm, _EVALUATIONS)


TASK = Task(
    "particle_swarm",
    _target,
    Space(
        size=Integer(4, 200, log=True),
        first_inertia=Real(0, 1.2),
        last_inertia=Real(0, 1.2),
        cognitive=Real(0, 4),
        social=Real(0, 4),
        first_speed=Real(0.001, 1, log=True),
        topology=Choice(_TOPOLOGIES),
        radius=Integer(1, 5, when={"topology": ["ring"]}),
        informants=Integer(1, 10, when={"topology": ["random"]}),
        **unused(5),
    ),
    penalty=200.0,
)
