"""Walker's alias method: a draw from any discrete distribution for one random word and no branch."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from baseline_ea._random import Random, bits
from problems._jit import jit, step
from problems.continuous import Vector

# A word for each outcome. Its high half is the chance to keep that outcome, in units of 2^-32, and its low
# half is the outcome to take otherwise. Loading both at once lets the choice compile without a branch.
AliasTable = NDArray[np.uint64]
HALF, LOW_HALF = uint64(32), uint64(2**32 - 1)


@jit
def alias_table(probabilities: Vector) -> AliasTable:
    """Top up each outcome that has less than an equal share from one that has some to spare."""
    count = len(probabilities)
    mass, table = probabilities * count, np.empty(count, uint64)
    for outcome in range(count):
        table[outcome] = outcome
    donor = 0
    for scanned in range(count):
        outcome = scanned
        while outcome <= scanned and mass[outcome] < 1.0:
            while donor < count and mass[donor] < 1.0:
                donor += 1
            if donor == count:
                return table  # What is still lacking is rounding error.
            table[outcome] = uint64(max(mass[outcome], 0.0) * 2.0**32) << HALF | uint64(donor)
            mass[donor] -= 1.0 - mass[outcome]
            outcome = donor  # If it now lacks mass itself and the scan has passed it, it is next.
    return table


@step
def draw(random: Random, table: AliasTable) -> uint64:
    word = bits(random)
    outcome = (word >> HALF) * uint64(len(table)) >> HALF
    entry = table[outcome]
    return outcome if word & LOW_HALF < entry >> HALF else entry & LOW_HALF
