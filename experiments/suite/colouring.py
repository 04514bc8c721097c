"""Tabu search for graph colouring (Hertz and de Werra, 1987), on 240 graphs of varied size and hardness."""

import functools
import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.task import Task, coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_GRAPHS = 240
_WORK = 140_000  # vertices, edges and moves looked at in one run
OPTIONS = {
    "start": ("random", "greedy"),
    "forbidden": ("colour", "vertex"),
    "aspiration": ("off", "on"),
    "stagnation": ("go_on", "perturb"),
}


class Tabu(NamedTuple):
    start: int  # This and the next three are places in `OPTIONS`.
    forbidden: int  # what a move forbids: the vertex's old colour, or any change to the vertex
    aspiration: int
    stagnation: int
    sample: float  # the share of the vertices in conflict whose moves are compared
    walk: float  # the probability of a random move
    tenure: int  # the most iterations of a tenure's random part
    tenure_per_conflict: float
    noise: float  # the range of a random term in a move's cost
    memory: float  # the cost of a move for each earlier move of its vertex
    patience: int = 0  # iterations without a new best before a perturbation
    strength: float = 0.0  # the share of the vertices that it recolours


@functools.cache
def graph(number: int) -> tuple[np.ndarray, int]:
    """The neighbour lists, and the number of colours."""
    rng = np.random.default_rng([7, number])
    vertices, density = round(30 * 4 ** rng.random()), rng.uniform(0.05, 0.3)
    upper = np.triu(rng.random((vertices, vertices)) < density, 1)
    degree = density * vertices
    needed = 1.3 + degree / (1.25 * math.log(degree + 2))  # roughly the chromatic number
    return neighbour_lists(upper | upper.T), max(2, round(needed * rng.uniform(0.85, 1.1)))


def neighbour_lists(adjacent: np.ndarray) -> np.ndarray:
    """From an adjacency matrix: each vertex's neighbours, padded with -1."""
    neighbours = np.where(adjacent, np.arange(len(adjacent)), -1)
    return -np.sort(-neighbours, axis=1)[:, : adjacent.sum(axis=1).max()]


def search(random: Random, neighbours: np.ndarray, colours: int, tabu: Tabu, work: int) -> np.ndarray:
    """The colouring with the fewest edges in conflict."""
    return run(random, neighbours, colours, tabu, work)[0]


@jit
def run(
    random: Random, neighbours: np.ndarray, colours: int, tabu: Tabu, work: int
) -> tuple[np.ndarray, int]:
    """The best colouring, and the work left. Some is left only if no edge is in conflict."""
    vertices = len(neighbours)
    colouring, best = np.full(vertices, colours), np.empty(vertices, np.int64)  # The last colour is "none".
    around = np.zeros((vertices, colours + 1), np.int64)  # a vertex's neighbours of each colour
    free_from = np.zeros((vertices, colours), np.int64)  # the iteration at which a move is allowed again
    moved, conflicts = np.zeros(vertices), 0
    for vertex in range(vertices):
        colour = below(random, colours)
        for other in range(colours if tabu.start else 0):
            if around[vertex, other] < around[vertex, colour]:
                colour = other
        conflicts += around[vertex, colour]
        _recolour(neighbours, colouring, around, vertex, colour)
    least, iteration, improved, kicks = conflicts + 1, 0, 0, 0
    while True:
        if conflicts < least:
            least, improved = conflicts, iteration
            for vertex in range(vertices):
                best[vertex] = colouring[vertex]
        if work <= 0 or conflicts == 0:
            return best, work
        iteration += 1
        if tabu.stagnation and iteration - improved > tabu.patience:
            improved, kicks = iteration, math.ceil(tabu.strength * vertices)
        chosen, colour, change = below(random, vertices), below(random, colours), math.inf
        if kicks:
            improved, kicks = iteration, kicks - 1
        elif uniform(random) >= tabu.walk:
            work -= vertices
            for vertex in range(vertices):
                now = around[vertex, colouring[vertex]]
                if now == 0 or uniform(random) >= tabu.sample:
                    continue
                work -= colours + 4
                for other in range(colours):
                    delta = around[vertex, other] - now
                    if delta > change or other == colouring[vertex]:
                        continue
                    if free_from[vertex, other] <= iteration or (
                        tabu.aspiration and conflicts + delta < least
                    ):
                        key = delta + tabu.noise * uniform(random) + tabu.memory * moved[vertex]
                        if key < change:
                            chosen, colour, change = vertex, other, key
        old, moved[chosen] = colouring[chosen], moved[chosen] + 1
        conflicts += around[chosen, colour] - around[chosen, old]
        tenure = 1 + below(random, tabu.tenure) + int(tabu.tenure_per_conflict * conflicts)
        for other in range(colours):
            if tabu.forbidden or other == old:
                free_from[chosen, other] = iteration + tenure
        _recolour(neighbours, colouring, around, chosen, colour)
        work -= neighbours.shape[1] + colours


@step
def _recolour(
    neighbours: np.ndarray, colouring: np.ndarray, around: np.ndarray, vertex: int, colour: int
) -> None:
    for neighbour in neighbours[vertex]:
        if neighbour < 0:
            break
        around[neighbour, colouring[vertex]] -= 1
        around[neighbour, colour] += 1
    colouring[vertex] = colour


def _target(params: Params, seed: int, number: int) -> float:
    neighbours, colours = graph(number)
    colouring = search(generator(seed), neighbours, colours, Tabu(**coded(params, OPTIONS)), _WORK)
    return float(((colouring[neighbours] == colouring[:, None]) & (neighbours >= 0)).sum() / 2)


TASK = Task(
    "graph_colouring",
    _target,
    Space(
        **{name: Choice(options) for name, options in OPTIONS.items()},
        sample=Real(0.02, 1, log=True),
        walk=Real(0.001, 0.5, log=True),
        tenure=Integer(1, 300, log=True),
        tenure_per_conflict=Real(0.01, 10, log=True),
        noise=Real(0.1, 30, log=True),
        memory=Real(0.001, 10, log=True),
        patience=Integer(5, 2_000, log=True, when={"stagnation": ["perturb"]}),
        strength=Real(0.01, 1, log=True, when={"stagnation": ["perturb"]}),
    ),
    tuple(range(_GRAPHS)),
    runs=4 * _GRAPHS,
)
