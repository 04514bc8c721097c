"""Random strings, orders and mutations."""

import math

import numpy as np

from baseline_ea._random import Random, below, bits, uniform
from problems._jit import step
from problems._packed import Integers, Words, flip


@step
def randomise(random: Random, strings: Words, length: int) -> None:
    """Fill each row with a random string of `length` bits."""
    for row in range(len(strings)):
        for index in range(strings.shape[1]):
            strings[row, index] = bits(random)
        strings[row, strings.shape[1] - 1] &= ~np.uint64(0) << np.uint64(-length & 63)


@step
def draw(random: Random, order: Integers, drawn: int) -> int:
    """Move one of the items after the first `drawn` into the next place, and return it (Fisher-Yates)."""
    place, chosen = np.uint64(drawn), np.uint64(drawn + below(random, len(order) - drawn))
    item = order[chosen]
    order[chosen] = order[place]
    order[place] = item
    return item


@step
def shuffle(random: Random, order: Integers) -> None:
    for drawn in range(len(order)):
        draw(random, order, drawn)


@step
def mutate(random: Random, strings: Words, length: int, probability: float) -> None:
    """Flip each bit of each row with the given probability, by jumping from one flip to the next."""
    if probability <= 0:
        return
    scale = 1.0 / math.log1p(-probability)
    place = -1.0  # A float, because a tiny probability gives jumps past any integer.
    while True:
        place += 1.0 + np.floor(scale * math.log(1.0 - uniform(random)))
        if not place < len(strings) * length:
            return
        row = np.uint64(place) // np.uint64(length)
        flip(strings[row], np.int64(place) - np.int64(row) * length)
