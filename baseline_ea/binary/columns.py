"""A population by columns, for counting patterns 64 members at a time."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from problems._jit import step
from problems._packed import Integers, Reals, Words, ones, word_count

# Both linkage models hold a number for every pair of bits: 200 MB at this length.
MAX_MODEL_BITS = 5_000


def check_length(name: str, bits: int) -> None:
    if bits > MAX_MODEL_BITS:
        raise ValueError(
            f"{name} models every pair of bits, so it takes at most {MAX_MODEL_BITS:,}, but the problem has "
            f"{bits:,}. Use fewer bits, or ILS or SimpleGA alone."
        )


class Columns(NamedTuple):
    """Row i of `sets` is the set of members in which bit i is one, packed."""

    sets: Words
    weights: NDArray[np.uint32]
    """How many members each bit of a word stands for."""
    everyone: Words


def columns_of(strings: Words, copies: Integers, bits: int) -> Columns:
    """Transpose a population that holds each string as often as `copies` says.

    Strings with equally many copies share words, 64 to a word, and are stored once. After tournaments of
    four, that halves the cost of counting.
    """
    members, weights = np.empty(copies.sum(), np.int64), np.ones(word_count(copies.sum()), np.uint32)
    stored = _arrange(copies, copies.max(), members, weights)
    sets = np.zeros((64 * strings.shape[1], word_count(stored)), np.uint64)
    _transpose(strings.take(members[:stored], axis=0), sets)
    everyone = np.full(sets.shape[1], 2**64 - 1, np.uint64)
    everyone[-1] <<= np.uint64(-stored % 64)
    return Columns(sets[:bits], weights, everyone)


@lru_cache(maxsize=32)
def surprisals(size: int) -> Reals:
    """Entry c is what c members with one pattern add to size * entropy: c log2(size / c)."""
    counts = np.arange(size + 1.0)
    return counts * np.log2(size / np.maximum(counts, 1))


@step
def shared(first: Words, second: Words, weights: NDArray[np.uint32]) -> int:
    """How many members are in both of two packed sets."""
    count = 0
    for index in range(len(first)):
        count += ones(first[index] & second[index]) * np.int64(weights[index])
    return count


@step
def _arrange(copies: Integers, most: int, members: Integers, weights: NDArray[np.uint32]) -> int:
    """List the members in their stored order, set the words' weights, and return the list's length."""
    stored, loose = 0, len(members)  # Those that fill no word wait at the end, once for each copy.
    for weight in range(most, 0, -1):
        for member in range(len(copies)):
            if copies[member] == weight:
                members[stored] = member
                stored += 1
                if stored % 64 == 0:
                    weights[stored // 64 - 1] = weight
        while weight > 1 and stored % 64:
            stored -= 1
            member = members[stored]
            for _ in range(weight):
                loose -= 1
                members[loose] = member
    for place in range(loose, len(members)):
        members[stored] = members[place]
        stored += 1
    return stored


@step
def _transpose(strings: Words, columns: Words) -> None:
    for block in range(columns.shape[1]):
        for word in range(strings.shape[1]):
            square = columns[64 * word : 64 * word + 64, block]
            for row in range(min(64, len(strings) - 64 * block)):
                square[row] = strings[64 * block + row, word]
            _transpose_square(square)


@step
def _transpose_square(square: Words) -> None:
    """Transpose 64 by 64 bits: swap the off-diagonal quarters, then those of each quarter, and so on."""
    width, mask = 32, np.uint64(0xFFFFFFFF)
    while width:
        for row in range(64):
            if not row & width:
                swaps = (square[row] ^ (square[row + width] >> np.uint64(width))) & mask
                square[row] ^= swaps
                square[row + width] ^= swaps << np.uint64(width)
        width >>= 1
        mask ^= mask << np.uint64(width)
