"""Compares a tuner of our own with Evotune's, on a target of our own: annealing a short tour.

Usage: python compare_tuners.py [REPEATS [FOLDER]]
"""

import math
import random
import sys
from dataclasses import dataclass

from tuning import CMAES, REVAC, Contest, Racing, RandomSearch, Real, Repeat, Space, compare

_map = random.Random(0)
TOWNS = [(_map.random(), _map.random()) for _ in range(15)]
MOVES = 200

space = Space(temperature=Real(0.001, 10, log=True), cooling=Real(0.8, 1))


def anneal(params, seed):
    """The length of the tour that simulated annealing ends on. A move reverses a stretch of it."""
    rng = random.Random(seed)
    tour = rng.sample(TOWNS, len(TOWNS))
    temperature = params["temperature"]
    for _ in range(MOVES):
        start = rng.randrange(1, len(tour) - 1)
        end = rng.randrange(start + 1, len(tour))
        before, first, last, after = tour[start - 1], tour[start], tour[end], tour[(end + 1) % len(tour)]
        added = math.dist(before, last) + math.dist(first, after)
        removed = math.dist(before, first) + math.dist(last, after)
        if added - removed < temperature * rng.expovariate(1):
            tour[start : end + 1] = reversed(tour[start : end + 1])
        temperature *= params["cooling"]
    return sum(map(math.dist, tour, tour[1:] + tour[:1]))


@dataclass(frozen=True)
class Zoom:
    """Sample a cube around the best vector so far, and shrink it at every step."""

    shrink: float = 0.7

    def propose(self, search):
        if not search.steps:
            return Contest(search.hypercube(6))
        centre = search.candidates[search.incumbent].point
        reach = 0.5 * self.shrink ** len(search.steps)
        points = centre + search.rng.uniform(-reach, reach, (3, len(centre)))
        return Contest(points, again=[search.incumbent])


variants = {
    "Zoom": Zoom(),
    "Zoom, racing": (Zoom(), Racing(Repeat(5))),
    "CMA-ES": CMAES(),
    "REVAC": REVAC(),
    "Random search": RandomSearch(),
}

if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    defaults = {"temperature": 1.0, "cooling": 0.999}
    comparison = compare(anneal, space, variants, budget=150, repeats=repeats, seed=1, defaults=defaults)
    print(comparison)
    if len(sys.argv) > 2:
        comparison.save(sys.argv[2])
