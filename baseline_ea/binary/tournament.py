"""Tournament selection without replacement."""

import numpy as np

from baseline_ea._random import Random
from baseline_ea.binary.sampling import draw
from problems._jit import step
from problems._packed import Integers, Reals


@step
def select(random: Random, fitness: Reals, size: int, order: Integers, winners: Integers) -> None:
    """Fill `winners` with the number of the fittest in each group of `size` of a shuffled population.

    Ties go to the first. The population is shuffled afresh when too few are left for a group. `order` is any
    permutation of the members' numbers.
    """
    drawn = 0
    for place in range(len(winners)):
        if drawn + size > len(order):
            drawn = 0
        winner = draw(random, order, drawn)
        best = fitness[np.uint64(winner)]
        for offset in range(1, size):
            rival = draw(random, order, drawn + offset)
            score = fitness[np.uint64(rival)]
            winner += (rival - winner) * (score > best)  # A branch here would be mispredicted.
            best = max(best, score)
        drawn += size
        winners[place] = winner
