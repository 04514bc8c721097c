"""Each shortcut in the EA's steps against the distribution or the result that it stands for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from baseline_ea._random import below, bits, coins, fill_normal, generator, uniform
from baseline_ea.real.alias import alias_table
from baseline_ea.real.population import group, replace_worst, select, tournament_table
from baseline_ea.real.settings import Settings
from baseline_ea.real.variation import coin, cross, gaussian_mutation, mutate

LEVEL = 0.001
quick = settings(max_examples=60, deadline=None, derandomize=True)


def test_the_generator_is_splitmix64():
    random = np.array([1234567], np.uint64)
    assert [bits(random) for _ in range(3)] == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_neighbouring_seeds_start_unrelated():
    first = np.array([uniform(generator(seed)) for seed in range(2000)])
    assert stats.kstest(first, "uniform").pvalue > LEVEL
    assert stats.pearsonr(first[:-1], first[1:]).pvalue > LEVEL


def test_integers_are_uniform():
    random = generator(1)
    counts = np.bincount([below(random, 7) for _ in range(7000)])
    assert len(counts) == 7
    assert stats.chisquare(counts).pvalue > LEVEL


def test_normal_values_are_normal_out_to_the_tails():
    values = np.empty(4_000_000)
    fill_normal(generator(1), values)
    edges = np.concatenate([[-np.inf], np.linspace(-4.4, 4.4, 89), [np.inf]])
    expected = np.diff(stats.norm.cdf(edges)) * len(values)
    assert stats.chisquare(np.histogram(values, edges)[0], expected).pvalue > LEVEL
    assert stats.pearsonr(values[:-1], values[1:]).pvalue > LEVEL


@pytest.mark.parametrize("probability", [0, 0.001, 0.3, 0.5, 0.999, 1])
def test_coins_fall_with_their_probability(probability):
    random = generator(1)
    heads = sum(coins(random, float(probability)).bit_count() for _ in range(5000))
    assert stats.binomtest(heads, 64 * 5000, probability).pvalue > LEVEL


@quick
@given(st.lists(st.sampled_from([0.0, 1.0]) | st.floats(1e-30, 1), min_size=1, max_size=60).filter(any))
def test_an_alias_table_holds_its_distribution(weights):
    probabilities = np.array(weights) / sum(weights)
    kept, others = np.divmod(alias_table(probabilities), 2**32)
    kept = kept / 2**32
    held = kept + np.bincount(others.astype(int), 1 - kept, minlength=len(weights))
    np.testing.assert_allclose(held / len(weights), probabilities, atol=1e-9)


@pytest.mark.parametrize(("size", "entrants"), [(2, 1), (10, 3), (800, 800)])
def test_selection_is_a_tournament_with_replacement(size, entrants):
    random, members, table = generator(1), group(0, size), tournament_table(size, entrants)
    ours = [select(random, members, table) for _ in range(4000)]
    played = np.random.default_rng(1).integers(size, size=(4000, entrants)).min(axis=1)
    counts = [np.bincount(np.minimum(ranks, 4)) for ranks in (ours, played)]
    assert stats.chi2_contingency(counts).pvalue > LEVEL


@quick
@given(st.integers(2, 300), st.floats(0, 1), st.sampled_from([2, 10, 10**6]), st.integers(0, 2**32))
def test_children_replace_the_worst_and_go_before_their_equals(size, gap, levels, seed):
    count = max(1, round(gap * size))
    fitness = np.random.default_rng(seed).integers(levels, size=2 * size).astype(float)
    fitness[fitness == 1] = np.inf
    fitness[:size].sort()
    population, brood = group(0, size), group(size, size)
    population.values[:], brood.values[:] = fitness[:size], fitness[size:]
    replace_worst(population, brood, group(0, size), count)
    expected = sorted([*range(size, size + count), *range(size - count)], key=fitness.__getitem__)
    assert population.rows.tolist() == expected
    assert population.values.tolist() == fitness[expected].tolist()
    assert sorted([*population.rows, *brood.rows]) == list(range(2 * size))


def assert_independent_coins(flags, probability):
    """Each column has the right rate, and so have the flags that follow a set one."""
    count, columns = flags.shape
    scores = (flags.sum(axis=0) - count * probability) ** 2 / (count * probability * (1 - probability))
    assert stats.chi2.sf(scores.sum(), columns) > LEVEL
    assert stats.binomtest(flags.sum(), flags.size, probability).pvalue > LEVEL
    for lag in (1, 64, columns):
        followers = flags.ravel()[lag:][flags.ravel()[:-lag]]
        assert stats.binomtest(followers.sum(), len(followers), probability).pvalue > LEVEL


@pytest.mark.parametrize("dimension", [1, 20, 64, 150])
def test_crossover_takes_each_gene_with_its_probability(dimension):
    random, crossover, children = generator(1), coin(0.3), np.empty((3000, dimension))
    for child in children:
        cross(random, crossover, np.zeros(dimension), np.ones(dimension), child)
    assert_independent_coins(children == 1, 0.3)


def mutants(probability, size, dimension, count):
    """Zeros mutated within [-0.5, 2]."""
    genes = np.zeros((count, dimension))
    mutation = gaussian_mutation(probability, size, np.full(dimension, -0.5), np.full(dimension, 2.0))
    mutate(generator(1), mutation, genes, np.arange(count, dtype=np.uint32), count)
    return genes


@pytest.mark.parametrize("dimension", [3, 64, 150])
@pytest.mark.parametrize("probability", [0.002, 0.1, 0.7])
def test_mutation_hits_each_gene_with_its_probability(probability, dimension):
    assert_independent_coins(mutants(probability, 1.0, dimension, 10_000) != 0, probability)


@pytest.mark.parametrize("probability", [0.1, 0.5, 1.0])
@pytest.mark.parametrize(
    ("size", "expected"),
    [(0.5, stats.truncnorm(-1, 4, scale=0.5)), (1e9, stats.uniform(-0.5, 2.5))],
    ids=["drawn again", "uniform after 100 tries"],
)
def test_a_step_out_of_bounds(probability, size, expected):
    genes = mutants(probability, size, 10, 5000)
    assert stats.kstest(genes[genes != 0], expected.cdf).pvalue > LEVEL


@pytest.mark.parametrize(
    ("size", "share", "tournament", "children"),
    [(100, 0.03, 3, 3), (10, 0.25, 3, 3), (100, 0.145, 15, 15), (10, 0, 1, 1), (10, 1, 10, 9), (2, 1, 2, 1)],
)
def test_counts_round_half_up_within_their_limits(size, share, tournament, children):
    counts = Settings(size, share, share, 0, 0, 0)
    assert (counts.tournament_size, counts.children) == (tournament, children)
