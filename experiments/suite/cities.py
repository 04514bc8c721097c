"""Instances of the travelling salesman problem."""

import numpy as np

from problems._jit import step


def distances(cities: int, side: float, seed: int) -> np.ndarray:
    """Between random cities in a square."""
    places = side * np.random.default_rng(seed).random((cities, 2))
    return np.linalg.norm(places[:, None] - places, axis=2)


def random_distances(cities: int, seed: int) -> np.ndarray:
    """Symmetric but with no geometry, so that going to the nearest city is a poor guide."""
    upper = np.triu(np.random.default_rng(seed).uniform(1, 100, (cities, cities)), 1)
    return upper + upper.T


@step
def tour_length(distance: np.ndarray, tour: np.ndarray) -> float:
    total = 0.0
    for place in range(len(tour)):
        total += distance[tour[place - 1], tour[place]]
    return total
