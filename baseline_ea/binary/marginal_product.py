"""The ECGA's model: a partition of the bits, chosen greedily for the shortest description (Harik, 1999).

For N strings a group G costs log2(N + 1) (2^|G| - 1) bits for its table and N H(G) for the data, where H is
the entropy of its patterns. The search merges the two groups that save the most, while any two save anything.

A group is known by its lowest position. For each pattern seen on it, it keeps the set of members that show
the pattern, packed in a row of `sets`.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baseline_ea.binary.columns import columns_of, shared, surprisals
from problems._jit import step
from problems._packed import Integers, Reals, Words

_EPSILON = 1e-7  # Smaller differences are rounding. Ties go to the lowest positions.


class Model(NamedTuple):
    labels: Integers
    """For each bit, the lowest position in its group."""
    cost: float
    """The description length, in bits."""
    saving: float
    """How much shorter that is than with every bit on its own."""

    def groups(self) -> list[tuple[int, ...]]:
        groups = defaultdict(list)
        for position, label in enumerate(self.labels.tolist()):
            groups[label].append(position)
        return [tuple(group) for group in groups.values()]


class _Groups(NamedTuple):
    labels: Integers
    cells: Reals  # 2^|G|
    data_cost: Reals  # N H(G); zero for a group that is constant or has been merged away.
    first: Integers  # The group's rows of `sets` and `counts`.
    last: Integers
    gains: Reals  # [a, b] for a < b: what merging would save, or zero.
    ceilings: Reals  # At least the largest gain in each row.
    surprisal: Reals
    cell_cost: float
    weights: NDArray[np.uint32]
    scratch: Integers


def learn(strings: Words, copies: Integers, bits: int) -> Model:
    """Fit the model to a population that holds each packed string as often as `copies` says."""
    size = int(copies.sum())
    columns, weights, everyone = columns_of(strings, copies, bits)
    sets = np.empty((16 * bits, columns.shape[1]), np.uint64)
    sets[: 2 * bits : 2], sets[1 : 2 * bits : 2] = columns ^ everyone, columns
    counts = np.empty(len(sets), np.int64)
    surprisal, first = surprisals(size), np.arange(0, 2 * bits, 2)
    groups = _Groups(
        labels=np.arange(bits),
        cells=np.full(bits, 2.0),
        data_cost=np.empty(bits),
        first=first,
        last=first + 2,
        gains=np.zeros((bits, bits)),
        ceilings=np.zeros(bits),
        surprisal=surprisal,
        cell_cost=math.log2(size + 1),
        weights=weights,
        scratch=np.empty(size, np.int64),
    )
    _count_single_bits(groups, sets, counts)
    _rate_single_bits(groups, sets, counts)
    unmerged = _total_cost(groups)
    while not _merge_greedily(groups, sets, counts):
        sets, counts = np.concatenate([sets, sets]), np.concatenate([counts, counts])
    cost = _total_cost(groups)
    return Model(groups.labels, cost, unmerged - cost)


def _total_cost(groups: _Groups) -> float:
    return float(groups.cell_cost * (groups.cells - 1).sum() + groups.data_cost.sum())


@step
def _count_single_bits(groups: _Groups, sets: Words, counts: Integers) -> None:
    size = len(groups.surprisal) - 1
    for a in range(len(groups.data_cost)):
        count = shared(sets[2 * a + 1], sets[2 * a + 1], groups.weights)
        counts[2 * a], counts[2 * a + 1] = size - count, count
        groups.data_cost[a] = groups.surprisal[size - count] + groups.surprisal[count]


@step
def _rate_single_bits(groups: _Groups, sets: Words, counts: Integers) -> None:
    """`_gain` for all pairs of single bits, where one count gives the other three."""
    surprisal, data_cost = groups.surprisal, groups.data_cost
    for a in range(len(data_cost)):
        if data_cost[a] <= groups.cell_cost:
            continue
        ceiling = 0.0
        for b in range(a + 1, len(data_cost)):
            if data_cost[b] > groups.cell_cost:
                both = shared(sets[2 * a + 1], sets[2 * b + 1], groups.weights)
                only_a, only_b = counts[2 * a + 1] - both, counts[2 * b + 1] - both
                joint = (
                    surprisal[both]
                    + surprisal[only_a]
                    + surprisal[only_b]
                    + surprisal[counts[2 * a] - only_b]
                )
                groups.gains[a, b] = gain = data_cost[a] + data_cost[b] - joint - groups.cell_cost
                ceiling = max(ceiling, gain)
        groups.ceilings[a] = ceiling


@step
def _gain(groups: _Groups, sets: Words, counts: Integers, a: int, b: int) -> float:
    table_growth = groups.cell_cost * (groups.cells[a] - 1) * (groups.cells[b] - 1)
    # Knowing one group saves at most the whole of the other's data.
    if table_growth >= min(groups.data_cost[a], groups.data_cost[b]):
        return 0.0
    # In the table of joint counts, the last row and the last column follow from the totals.
    surprisal, last_row, start = groups.surprisal, groups.scratch, groups.first[b]
    width = groups.last[b] - 1 - start
    joint, corner = 0.0, counts[start + width]
    for row in range(groups.first[a], groups.last[a] - 1):
        rest, opening = counts[row], row == groups.first[a]
        for column in range(width):
            count = shared(sets[row], sets[start + column], groups.weights)
            joint += surprisal[count]
            rest -= count
            last_row[column] = (counts[start + column] if opening else last_row[column]) - count
        joint += surprisal[rest]
        corner -= rest
    for column in range(width):
        joint += surprisal[last_row[column]]
    joint += surprisal[corner]
    return groups.data_cost[a] + groups.data_cost[b] - joint - table_growth


@step
def _largest(values: Reals, start: int) -> int:
    best = start
    top = values[start]
    for index in range(start + 1, len(values)):
        if values[index] > top + _EPSILON:
            best, top = index, values[index]
    return best


@step
def _merge_greedily(groups: _Groups, sets: Words, counts: Integers) -> bool:
    """Merge while that saves anything. Return False to ask for more rows in `sets` and `counts`."""
    gains, ceilings, first, last = groups.gains, groups.ceilings, groups.first, groups.last
    free = 0
    for group in range(len(last)):
        free = max(free, last[group])
    while True:
        a = _largest(ceilings, 0)
        if ceilings[a] <= _EPSILON:
            return True
        b = _largest(gains[a], a + 1)
        if gains[a, b] < ceilings[a] - _EPSILON or gains[a, b] <= _EPSILON:
            ceilings[a] = gains[a, b]  # It was out of date.
            continue
        if free + (last[a] - first[a]) * (last[b] - first[b]) > len(sets):
            return False
        free = _merge(groups, sets, counts, a, b, free)
        ceilings[a] = ceilings[b] = 0.0
        for other in range(len(ceilings)):
            gains[min(other, b), max(other, b)] = 0.0
            if other != a:
                low, high = min(other, a), max(other, a)
                gains[low, high] = _gain(groups, sets, counts, a, other)
                ceilings[low] = max(ceilings[low], gains[low, high])


@step
def _merge(groups: _Groups, sets: Words, counts: Integers, a: int, b: int, free: int) -> int:
    """Merge group b into a, with its patterns in rows from `free` on. Return the next free row."""
    start, data_cost = free, 0.0
    for row in range(groups.first[a], groups.last[a]):
        for other in range(groups.first[b], groups.last[b]):
            count = shared(sets[row], sets[other], groups.weights)
            if count > 0:
                for index in range(sets.shape[1]):
                    sets[free, index] = sets[row, index] & sets[other, index]
                counts[free] = count
                data_cost += groups.surprisal[count]
                free += 1
    groups.first[a], groups.last[a] = start, free
    groups.cells[a], groups.cells[b] = groups.cells[a] * groups.cells[b], 1.0
    groups.data_cost[a], groups.data_cost[b] = data_cost, 0.0
    for position in range(b, len(groups.labels)):
        if groups.labels[position] == b:
            groups.labels[position] = a
    return free
