"""The linkage tree: sets of bits, clustered by how much they tell about each other (Thierens, 2010)."""

import numpy as np
from numpy.typing import NDArray

from baseline_ea._random import Random
from baseline_ea.binary.columns import columns_of, shared, surprisals
from baseline_ea.binary.sampling import shuffle
from baseline_ea.binary.search import Groups
from problems._jit import step
from problems._packed import Integers, Reals, Words, flip, unpack

_EPSILON = 1e-9


def learn(random: Random, strings: Words, bits: int) -> Words:
    """Return the tree's sets as packed masks, in the order of their making: single bits first.

    Clustering is by average linkage on normalised mutual information. The root is left out, and so are the
    two halves of a set whose bits all determine each other, since copying a half could only break it.
    """
    from scipy.cluster.hierarchy import linkage  # Slow to import.

    order = np.arange(bits)
    shuffle(random, order)  # Small populations give many ties, which would favour neighbouring bits.
    merges = np.empty((0, 4))
    if bits > 1:
        distances = np.empty(bits * (bits - 1) // 2)
        columns, weights, _ = columns_of(strings, np.ones(len(strings), np.int64), bits)
        columns = columns[order]
        counts = np.bitwise_count(columns).sum(axis=1, dtype=np.int64)
        _measure(columns, weights, counts, surprisals(len(strings)), distances)
        merges = linkage(distances, method="average")[:-1]
    masks = np.zeros((bits + len(merges), strings.shape[1]), np.uint64)
    halves = merges[:, :2].astype(np.int64)
    _fill_masks(order, halves, masks)
    return np.delete(masks, halves[merges[:, 2] < _EPSILON], axis=0)


def groups(masks: Words, bits: int) -> Groups:
    """The positions of each set of two or more bits."""
    joined = masks[np.bitwise_count(masks).sum(axis=1) > 1]
    return [tuple(unpack(mask, bits).nonzero()[0].tolist()) for mask in joined]


@step
def _measure(
    columns: Words, weights: NDArray[np.uint32], counts: Integers, surprisal: Reals, distances: Reals
) -> None:
    """For each pair in scipy's condensed order, 1 - I(a; b) / H(a, b). Two constant bits are 1 apart."""
    size, pair = len(surprisal) - 1, 0
    for a in range(len(columns)):
        entropy_a = surprisal[counts[a]] + surprisal[size - counts[a]]
        for b in range(a + 1, len(columns)):
            both = shared(columns[a], columns[b], weights)
            only_a, only_b = counts[a] - both, counts[b] - both
            joint = (
                surprisal[both] + surprisal[only_a] + surprisal[only_b] + surprisal[size - counts[a] - only_b]
            )
            apart = entropy_a + surprisal[counts[b]] + surprisal[size - counts[b]]
            distances[pair] = max(0.0, 2.0 - apart / joint) if joint > 0 else 1.0
            pair += 1


@step
def _fill_masks(order: Integers, halves: Integers, masks: Words) -> None:
    for leaf in range(len(order)):
        flip(masks[leaf], order[leaf])
    for merge in range(len(halves)):
        for index in range(masks.shape[1]):
            masks[len(order) + merge, index] = masks[halves[merge, 0], index] | masks[halves[merge, 1], index]
