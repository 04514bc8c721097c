"""Walker's alias method: a draw from any discrete distribution for one random word and no branch."""

import numpy as np
from numpy.typing import NDArray

from baseline_ea._random import Random, bits
from problems._jit import jit, step
from problems.continuous import Vector

# A row for each outcome: the chance to keep it, in units of 2^-32, and the outcome to take otherwise.
AliasTable = NDArray[np.uint64]


def alias_table(probabilities: Vector) -> AliasTable:
    count = len(probabilities)
    table = np.empty((count, 2), np.uint64)
    _pair_outcomes(probabilities * count, table)
    return table


@jit
def _pair_outcomes(mass: Vector, table: AliasTable) -> None:
    """Top up each outcome whose mass is under 1 from one that has some to spare."""
    for outcome in range(len(mass)):
        table[outcome, 0], table[outcome, 1] = 0, outcome
    donor = 0
    for scanned in range(len(mass)):
        outcome = scanned
        while outcome <= scanned and mass[outcome] < 1.0:
            while donor < len(mass) and mass[donor] < 1.0:
                donor += 1
            if donor == len(mass):
                return  # What is still lacking is rounding error.
            table[outcome, 0], table[outcome, 1] = max(mass[outcome], 0.0) * 2.0**32, donor
            mass[donor] -= 1.0 - mass[outcome]
            outcome = donor  # If it now lacks mass itself and the scan has passed it, it is next.


@step
def draw(random: Random, table: AliasTable) -> np.uint64:
    word = bits(random)
    outcome = (word >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)
    other = table[outcome, 1]
    return outcome if word & np.uint64(0xFFFFFFFF) < table[outcome, 0] else other
