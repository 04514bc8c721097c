"""Selection, mutation, hill climbing, perturbation and mixing."""

import math

import numpy as np
import pytest

from baseline_ea import Search, solve
from baseline_ea._random import generator
from baseline_ea.binary.ils import ILS, first_strength, next_strength
from baseline_ea.binary.optimal_mixing import mix
from baseline_ea.binary.sampling import mutate
from baseline_ea.binary.simple_ga import SimpleGA, cross
from baseline_ea.binary.tournament import select
from problems import Binary, onemax, trap
from problems._packed import pack, unpack


def strings_tried(function, bits, method, evaluations):
    seen = []
    solve(Binary(lambda x: seen.append(x) or function(x), bits), method, evaluations=evaluations, seed=1)
    return np.array(seen)


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_every_member_enters_exactly_as_many_tournaments_as_their_size(size):
    winners = np.empty(64, np.int64)
    select(generator(size), np.arange(64.0), size, np.arange(64), winners)
    copies = np.bincount(winners, minlength=64)
    assert copies[-1] == copies.max() == size
    assert not copies[: size - 1].any()


def test_a_tournament_size_need_not_divide_the_population():
    winners = np.full(7, -1)
    select(generator(1), np.arange(7.0), 5, np.arange(7), winners)
    assert set(winners) <= {4, 5, 6}


@pytest.mark.parametrize("probability", [0.0, 1e-300, 0.01, 0.5, 1.0])
def test_each_bit_flips_with_the_given_probability(probability):
    strings = np.zeros((4000, 2), np.uint64)
    mutate(generator(1), strings, 70, probability)
    rates = unpack(strings, 128).mean(axis=0)
    assert rates[:70] == pytest.approx(probability, abs=4 * math.sqrt(probability * (1 - probability) / 4000))
    assert not rates[70:].any()


def test_crossover_swaps_half_of_the_bits():
    first, second = pack(np.zeros(4000)), pack(np.ones(4000))
    cross(generator(1), first, second)
    assert (unpack(first, 4000) + unpack(second, 4000) == 1).all()
    assert unpack(first, 4000).mean() == pytest.approx(0.5, abs=0.03)


def test_with_mutation_the_ga_counts_whole_generations():
    run = solve(onemax(), SimpleGA(31, 0.9, 0.005), evaluations=50_000, seed=1)
    assert run.evaluations == 31 * math.ceil(run.first_hit / 31)


def test_without_mutation_the_ga_evaluates_only_crossed_pairs():
    search = Search(onemax(), None, math.inf, math.inf)
    search.watch(lambda: None)
    steps = SimpleGA(10_000, 0.25, 0).steps(search, 1)
    next(steps), next(steps)
    assert search.evaluations == pytest.approx(12_500, abs=200)


def test_the_climber_tries_every_bit_once_after_its_last_gain():
    tried = strings_tried(sum, 30, ILS(), 500)
    top = tried.sum(axis=1).argmax()
    assert tried[top].all()
    assert (tried[top + 1 : top + 31].sum(axis=0) == 29).all()


def test_the_perturbation_rule():
    assert (first_strength(24), first_strength(100)) == (3, 5)
    assert next_strength(5.0, 100, True) == 7
    assert next_strength(99.0, 100, True) == 100
    assert next_strength(31.0, 100, False) == 5
    assert next_strength(3.0, 40, False) == 2  # The paper's equation has no floor.


def test_perturbations_grow_while_the_walk_falls_back():
    tried = strings_tried(sum, 100, ILS(), 25_000)
    ones = tried.sum(axis=1)
    arrivals = np.flatnonzero(ones == 100)
    flipped = 100 - ones[arrivals[:40] + 101]
    slope, start = np.polyfit(np.arange(40), flipped, 1)
    assert (slope, start) == (pytest.approx(2, abs=0.2), pytest.approx(5, abs=3))


def test_perturbations_stay_small_while_the_walk_moves():
    optima = strings_tried(lambda x: 0, 200, ILS(), 201 * 60)[::201]
    assert (optima[1:] != optima[:-1]).sum(axis=1).mean() == pytest.approx(10, abs=1.2)


def test_mixing_takes_gains_refuses_losses_and_skips_what_is_equal():
    search = Search(trap(3), None, math.inf, math.inf)
    search.watch(lambda: None)
    strings, fitness = pack([[0] * 4 + [1] * 8]), np.array([11.0])
    donors, masks = pack([[1] * 4 + [0] * 4 + [1] * 4]), pack(np.repeat(np.eye(3), 4, axis=1))
    mix(search.ledger, generator(1), strings, fitness, donors, masks)
    assert unpack(strings, 12).all()
    assert (fitness[0], search.evaluations) == (12, 2)
