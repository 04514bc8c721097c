"""A population that stays sorted: tournaments draw a rank, and children replace the worst.

Genes never move. A member is a row of one array, and only row numbers and fitness values are sorted.
Indices are unsigned, which spares numba's test for a negative one at each access.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy import uint64
from numpy.typing import NDArray

from baseline_ea._random import Random
from baseline_ea.real.alias import AliasTable, alias_table, draw
from problems._jit import step
from problems.continuous import Vector

ONE = uint64(1)
SHORT_RUN = 32  # Up to here, sorting by insertion beats merging.
LONG_MOVE = uint64(16)  # From here on, members move faster as a block than one by one.

_memmove: Any = types.ExternalFunction("memmove", types.voidptr(types.voidptr, types.voidptr, types.uintp))


class Group(NamedTuple):
    """Members: each one's row in the array of genes, and its fitness."""

    rows: NDArray[np.uint32]
    values: Vector


def group(first_row: int, size: int) -> Group:
    return Group(np.arange(first_row, first_row + size, dtype=np.uint32), np.full(size, np.inf))


def tournament_table(population_size: int, tournament_size: int) -> AliasTable:
    """The rank of the best of k members drawn with replacement: P(rank >= r) = (1 - r/N)^k."""
    at_least = (np.arange(population_size, -1, -1) / population_size) ** tournament_size
    return alias_table(at_least[:-1] - at_least[1:])


@step
def select(random: Random, population: Group, tournament: AliasTable) -> np.uint32:
    """The row of a tournament's winner."""
    return population.rows[draw(random, tournament)]


@step
def replace_worst(population: Group, brood: Group, spare: Group, count: int) -> None:
    """Put the first `count` of the brood in place of the worst members, whose rows the brood gets."""
    survivors = uint64(len(population.rows) - count)
    _sort(brood, spare, uint64(count))
    for child in range(uint64(count)):
        brood.rows[child] = population.rows[survivors + child]
    _merge_in(population, survivors, spare, uint64(count))


@step
def _sort(source: Group, result: Group, count: uint64) -> None:
    """Merge sort, from `source`, which it spoils, into `result`."""
    width = uint64(SHORT_RUN)
    for start in range(uint64(0), count, width):
        _insertion_sort(source, result, start, min(start + width, count))
    while width < count:
        for index in range(count):
            source.rows[index], source.values[index] = result.rows[index], result.values[index]
        for start in range(uint64(0), count, width + width):
            _merge(source, result, start, min(start + width, count), min(start + width + width, count))
        width += width


@step
def _insertion_sort(source: Group, result: Group, start: uint64, stop: uint64) -> None:
    rows, values = result
    for index in range(start, stop):
        value, rank = source.values[index], uint64(index)
        while rank > start and values[rank - ONE] > value:
            rows[rank], values[rank] = rows[rank - ONE], values[rank - ONE]
            rank -= ONE
        rows[rank], values[rank] = source.rows[index], value


@step
def _merge(source: Group, result: Group, start: uint64, middle: uint64, stop: uint64) -> None:
    rows, values = source
    left, right = start, middle
    for rank in range(start, stop):
        if left == middle or right == stop:
            from_right = uint64(left == middle)
        else:
            from_right = uint64(values[right] < values[left])
        taken = left + (right - left) * from_right  # A branch here would be mispredicted half of the time.
        result.rows[rank], result.values[rank] = rows[taken], values[taken]
        left, right = left + ONE - from_right, right + from_right


@step
def _merge_in(population: Group, survivors: uint64, children: Group, count: uint64) -> None:
    """Merge sorted children among the survivors, from the back. A child goes before its equals."""
    rows, values = population
    while count:
        value = children.values[count - ONE]
        if survivors >= LONG_MOVE and values[survivors - LONG_MOVE] >= value:
            rank = _first_no_better(values, survivors, value)
            _move(rows, rank, survivors, count)
            _move(values, rank, survivors, count)
            survivors = rank
        while survivors and values[survivors - ONE] >= value:
            survivors -= ONE
            rows[survivors + count], values[survivors + count] = rows[survivors], values[survivors]
        count -= ONE
        rows[survivors + count], values[survivors + count] = children.rows[count], value


@step
def _first_no_better(values: Vector, count: uint64, value: float) -> uint64:
    """Bisect the first `count` values, of which the last is known to be no better than `value`."""
    rank = uint64(0)
    while count > ONE:
        half = count >> ONE
        rank += half * uint64(values[rank + half - ONE] < value)
        count -= half
    return rank


@step
def _move(array: NDArray[Any], start: uint64, stop: uint64, distance: uint64) -> None:
    _memmove(array[start + distance :].ctypes, array[start:].ctypes, (stop - start) * uint64(array.itemsize))
