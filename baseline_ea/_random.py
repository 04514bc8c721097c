"""A random generator that compiles inline: SplitMix64 (Steele, Lea and Flood, 2014).

numpy's generators cost a call through a pointer for each draw. Here the state is an array of one word,
made by `generator(seed)` and passed to every draw. Import the draws by name (see `problems._jit`).
"""

import math

import numpy as np
from numpy.typing import NDArray

from problems._checks import whole_number
from problems._jit import step

Random = NDArray[np.uint64]


def generator(seed: int) -> Random:
    """The state for one run. Neighbouring seeds give unrelated streams."""
    return np.random.SeedSequence(whole_number("seed", seed, 0)).generate_state(1, np.uint64)


@step
def bits(random: Random) -> np.uint64:
    """64 random bits."""
    word = random[0] + np.uint64(0x9E3779B97F4A7C15)
    random[0] = word
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@step
def uniform(random: Random) -> float:
    """A float in [0, 1)."""
    return np.int64(bits(random) >> np.uint64(11)) * 2.0**-53


@step
def below(random: Random, count: int) -> int:
    """An integer from 0 to count - 1."""
    return int(uniform(random) * count)


@step
def normal(random: Random) -> float:
    """A standard normal value."""
    return math.sqrt(-2.0 * math.log(1.0 - uniform(random))) * math.cos(math.tau * uniform(random))
