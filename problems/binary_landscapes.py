"""Random problems with overlapping structure and a known optimum: NK landscapes and MAX-SAT."""

import numpy as np

from problems._checks import whole_number
from problems._jit import step
from problems._packed import Integers, Reals, Words, bit
from problems.binary import MAX_BITS, Binary
from problems.binary_benchmarks import BuiltIn

_CLAUSES_PER_BIT = 4.27  # Where random 3-SAT is hardest.
_MAX_TABLE_ENTRIES = 2**25


def nk_landscape(bits: int = 50, k: int = 4, seed: int = 0) -> Binary:
    """A sum of random tables, one for each run of k + 1 bits along a hidden order of the string.

    Entries are whole numbers below 2^20, so sums are exact. The target is the true optimum.
    """
    k = whole_number("k", k, 0, 16)
    bits = whole_number("bits", bits, k + 1, min(MAX_BITS, _MAX_TABLE_ENTRIES >> (k + 1)))
    random = np.random.default_rng(whole_number("seed", seed, 0))
    positions = np.lib.stride_tricks.sliding_window_view(random.permutation(bits), k + 1)
    tables = random.integers(2**20, size=(len(positions), 2 ** (k + 1))).astype(float)
    recipe = (nk_landscape, bits, k, seed)
    return BuiltIn(recipe, bits, _chain_optimum(tables), _sum_of_tables, positions.flatten(), tables)


def max_sat(bits: int = 50, seed: int = 0) -> Binary:
    """The number of satisfied clauses in a random 3-SAT formula with 4.27 clauses to a variable.

    A hidden string and its complement satisfy every clause, so the target is all of them, and the signs of
    the literals do not point to a solution.
    """
    bits = whole_number("bits", bits, 3, MAX_BITS)
    random = np.random.default_rng(whole_number("seed", seed, 0))
    clauses = round(_CLAUSES_PER_BIT * bits)
    hidden = random.integers(2, size=bits)
    positions = np.array([random.choice(bits, 3, replace=False) for _ in range(clauses)])
    # One pattern of its three bits fails a clause: any but the hidden string's and its complement's.
    failing = (hidden[positions] @ [4, 2, 1]) ^ random.integers(1, 7, size=clauses)
    tables = (np.arange(8) != failing[:, None]).astype(float)
    return BuiltIn((max_sat, bits, seed), bits, clauses, _sum_of_tables, positions.flatten(), tables)


def _chain_optimum(tables: Reals) -> float:
    """Dynamic programming along the chain: the best sum so far for each setting of the last k bits."""
    best = np.zeros(tables.shape[1] // 2)
    for table in tables:
        best = (np.repeat(best, 2) + table).reshape(2, -1).max(axis=0)
    return float(best.max())


@step
def _sum_of_tables(words: Words, positions: Integers, tables: Reals) -> float:
    width = len(positions) // len(tables)
    total = 0.0
    for row in range(len(tables)):
        pattern = 0
        for place in range(width):
            pattern = 2 * pattern + bit(words, positions[np.uint64(row * width + place)])
        total += tables[row, np.uint64(pattern)]
    return total
