"""Harik and Lobo's race between populations, which removes the population size as a parameter."""

from collections.abc import Callable, Iterator

from baseline_ea.binary.population import MAX_SIZE, Population
from baseline_ea.binary.search import Search

FIRST_SIZE = 4
BASE = 4


def race(
    search: Search,
    create: Callable[[int], Population],
    breed: Callable[[Population], None],
) -> Iterator[None]:
    """Run populations of doubling size, one generation to a step.

    Each gets `BASE` generations for every one of the next larger. A population is dropped, with all smaller
    ones, when it has converged or a larger one has reached its mean fitness.
    """
    live: list[Population] = []
    size, cursor = FIRST_SIZE, 0
    while True:
        if cursor == len(live):
            live.append(create(size))
            size = min(2 * size, MAX_SIZE)
            if search.finished:
                return
        population = live[cursor]
        breed(population)
        population.generations += 1
        population.offer_champion(search)
        dropped = _beaten(live, cursor)
        del live[:dropped]
        moves_up = not dropped and population.generations % BASE == 0 and len(population.fitness) < MAX_SIZE
        cursor = cursor + 1 if moves_up else 0
        yield


def _beaten(live: list[Population], cursor: int) -> int:
    """How many of the smallest populations to drop after a generation of the one at `cursor`."""
    if live[cursor].converged:
        return cursor + 1
    mean = live[cursor].mean
    return max((place + 1 for place in range(cursor) if live[place].mean <= mean), default=0)
