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

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


def generator(seed: int) -> Random:
    """The state for one run. Neighbouring seeds give unrelated streams."""
    sequence = np.random.SeedSequence(whole_number("seed", seed, 0))
    return np.asarray(sequence.generate_state(1, np.uint64), dtype=np.uint64)


@step
def bits(random: Random) -> np.uint64:
    """64 random bits."""
    counter = random[0] + _INCREMENT
    random[0] = counter
    return _scramble(counter)


@step
def _scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@step
def uniform(random: Random) -> float:
    """A float in [0, 1)."""
    return np.int64(bits(random) >> np.uint64(11)) * 2.0**-53


@step
def between(random: Random, low: float, high: float) -> float:
    """A float from `low` to `high`."""
    return min(low + (high - low) * uniform(random), high)


@step
def below(random: Random, count: int) -> int:
    """An integer from 0 to count - 1."""
    return int(uniform(random) * count)


@step
def coins(random: Random, probability: float) -> np.uint64:
    """64 bits, each of them set with the given probability.

    Each bit stands for a uniform number that is compared with the probability one binary digit at a time,
    all 64 at once. A digit settles half of the open comparisons, so a dozen words settle them all.
    """
    if probability >= 1.0:
        return ~np.uint64(0)
    digits = np.uint64(probability * 2.0**64)
    heads, unsettled = np.uint64(0), ~np.uint64(0)
    while unsettled and digits:
        for _ in range(8):  # Asking after each digit costs more in wrong branches than it saves.
            settled = unsettled & bits(random)
            heads |= settled * (digits >> np.uint64(63))
            unsettled ^= settled
            digits <<= np.uint64(1)
    return heads


def _ziggurat(layers: int, tail: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Widths and floors of a stack of boxes of equal area that covers exp(-x^2 / 2) for x >= 0.

    The lowest box is wider than `tail` by just the area of the curve beyond it.
    """
    height = math.exp(-tail * tail / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    widths, floors = [area / height, tail], [0.0, height]
    for _ in range(layers - 2):
        floors.append(floors[-1] + area / widths[-1])
        widths.append(math.sqrt(-2 * math.log(floors[-1])))
    return np.array([*widths, 0.0]), np.array([*floors, 1.0])


_LAYERS = 1024
_TAIL = 4.038849846109505  # With this start, the top box ends at the curve's peak.
_WIDTHS, _FLOORS = _ziggurat(_LAYERS, _TAIL)


@step
def normal(random: Random) -> float:
    """A standard normal value, by the ziggurat method (Marsaglia and Tsang, 2000)."""
    layer, x, inside = _point(bits(random))
    return x if inside else _normal_edge(random, layer, x)


@step
def fill_normal(random: Random, values: NDArray[np.float64]) -> None:
    """As `normal` for each value, but faster: the inner loop makes no call, and keeps to registers."""
    filled, count = np.uint64(0), np.uint64(len(values))
    while filled < count:
        counter, inside = random[0], True
        while inside and filled < count:
            counter += _INCREMENT
            layer, x, inside = _point(_scramble(counter))
            values[filled] = x
            filled += np.uint64(1)
        random[0] = counter
        if not inside:
            values[filled - np.uint64(1)] = _normal_edge(random, layer, x)


@step
def _point(word: np.uint64) -> tuple[np.uint64, float, bool]:
    """A box, a signed position along it, and whether the curve there is above the whole box."""
    layer = word & np.uint64(_LAYERS - 1)
    x = (np.int64(word) >> 11) * 2.0**-52 * _WIDTHS[layer]
    return layer, x, abs(x) < _WIDTHS[layer + np.uint64(1)]


@step(forceinline=False)
def _normal_edge(random: Random, layer: np.uint64, x: float) -> float:
    """Finish one of the few draws, 0.4%, whose point may lie over the curve."""
    while layer:
        floor, ceiling = _FLOORS[layer], _FLOORS[layer + np.uint64(1)]
        if floor + (ceiling - floor) * uniform(random) < math.exp(-x * x / 2):
            return x
        layer, x, inside = _point(bits(random))
        if inside:
            return x
    return math.copysign(_normal_tail(random), x)


@step
def _normal_tail(random: Random) -> float:
    while True:
        excess = -math.log(1.0 - uniform(random)) / _TAIL
        if -2.0 * math.log(1.0 - uniform(random)) > excess * excess:
            return _TAIL + excess
