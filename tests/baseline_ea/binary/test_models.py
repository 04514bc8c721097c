"""The marginal product model and the linkage tree."""

import functools
import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baseline_ea import GOMEA, solve
from baseline_ea._random import generator
from baseline_ea.binary import linkage_tree, marginal_product
from baseline_ea.binary.ecga import ECGA, sample
from problems import Binary
from problems._packed import pack, unpack


def fit(rows, copies=None):
    rows = np.array(rows)
    copies = np.ones(len(rows), np.int64) if copies is None else copies
    return marginal_product.learn(pack(rows), copies, rows.shape[1])


def plain_search(rows):
    @functools.cache
    def cost(group):
        counts = Counter((rows[:, group] @ 2 ** np.arange(len(group))).tolist()).values()
        table = math.log2(len(rows) + 1) * (2 ** len(group) - 1)
        return table - sum(count * math.log2(count / len(rows)) for count in counts)

    groups = [(position,) for position in range(rows.shape[1])]
    while True:
        gains = {(a, b): cost(a) + cost(b) - cost(a + b) for a, b in itertools.combinations(groups, 2)}
        top = max(gains.values(), default=0)
        if top <= 1e-7:
            return groups, sum(map(cost, groups))
        a, b = next(pair for pair, gain in gains.items() if gain > top - 1e-7)
        groups = sorted([group for group in groups if group not in (a, b)] + [tuple(sorted(a + b))])


def test_the_cost_of_a_case_worked_by_hand():
    # Bits 0 and 2 agree, bit 1 is independent of them, and bit 3 is constant; N = 8.
    # Apart: 4 table entries and 8 + 8 + 8 + 0 bits of data. With {0, 2}: 3 + 1 + 1 entries and 8 + 8 bits.
    model = fit([[0, 0, 0, 1], [0, 1, 0, 1], [1, 0, 1, 1], [1, 1, 1, 1]] * 2)
    assert model.groups() == [(0, 2), (1,), (3,)]
    assert model.cost == pytest.approx(5 * math.log2(9) + 16)
    assert model.saving == pytest.approx(8 - math.log2(9))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    size=st.sampled_from([2, 4, 8, 30, 64, 65, 400]),
    bits=st.integers(1, 10),
    sources=st.integers(1, 5),
    noise=st.sampled_from([0, 0.02, 0.2]),
    seed=st.integers(0, 999),
)
def test_the_fast_search_equals_a_plain_one(size, bits, sources, noise, seed):
    rng = np.random.default_rng(seed)
    hidden = rng.random((size, sources)) < rng.random(sources)
    rows = (hidden[:, rng.integers(sources, size=bits)] ^ (rng.random((size, bits)) < noise)).astype(np.uint8)
    copies = rng.integers(5, size=size)
    copies[0] = 1
    groups, cost = plain_search(np.repeat(rows, copies, axis=0))
    model = fit(rows, copies)
    assert model.groups() == groups
    assert model.cost == pytest.approx(cost)


def test_a_group_with_more_patterns_than_the_first_store_holds():
    rng = np.random.default_rng(1)
    rows = (rng.integers(2, size=(6000, 1)) ^ (rng.random((6000, 7)) < 0.2)).astype(np.uint8)
    groups, cost = plain_search(rows)
    assert max(map(len, groups)) >= 7
    assert (fit(rows).groups(), fit(rows).cost) == (groups, pytest.approx(cost))


def test_both_models_link_bits_across_words():
    half = np.random.default_rng(1).integers(2, size=(300, 75))
    rows, pairs = np.hstack([half, 1 - half]), [(bit, bit + 75) for bit in range(75)]
    assert fit(rows).groups() == pairs
    masks = linkage_tree.learn(generator(1), pack(rows), 150)
    assert sorted(linkage_tree.groups(masks, 150)[:75]) == pairs
    sizes = unpack(masks, 150).sum(axis=1)
    assert sizes.min() == 2  # Halves of a perfect pair are left out,
    assert sizes.max() < 150  # and so is the root.


@pytest.mark.parametrize("method", [ECGA(), GOMEA()])
def test_scattered_trap_blocks_are_recovered(method):
    blocks = np.random.default_rng(5).permutation(32).reshape(8, 4)
    problem = Binary(lambda x: np.array([3, 2, 1, 0, 4])[x[blocks].sum(axis=1)].sum(), 32)
    run = solve(problem, method, evaluations=30_000, seed=1)
    assert run.value == 32
    assert {tuple(sorted(block)) for block in blocks.tolist()} <= set(run.linkage[method.name])


def test_sampling_keeps_groups_whole_and_mixes_them_freely():
    labels = np.arange(70) % 2
    children = np.zeros((4000, 2), np.uint64)
    sample(generator(1), pack([[0] * 70, [0] * 70, [0] * 70, [1] * 70]), labels, children, np.arange(4000))
    rows = unpack(children, 70)
    assert (rows == rows[:, labels]).all()
    shares = np.bincount(2 * rows[:, 0] + rows[:, 1]) / 4000
    assert shares == pytest.approx([9 / 16, 3 / 16, 3 / 16, 1 / 16], abs=0.02)
