"""The benchmark's tasks, and the algorithms written for them."""

import itertools
import math

import numpy as np
import pytest

from baseline_ea._random import generator
from experiments import suite
from experiments.bench.tuners import records
from experiments.suite import annealing, ants, cities, climber, differential, strategy, swarm
from tuning import Real, Space

EVERY = [*suite.TASKS.values(), suite.WIDE]
every_task = pytest.mark.parametrize("task", EVERY, ids=lambda task: task.name)


def length(distance, tour):
    return sum(distance[a, b] for a, b in zip(tour, np.roll(tour, 1), strict=True))


def shortest(distance):
    return min(length(distance, (0, *rest)) for rest in itertools.permutations(range(1, len(distance))))


def test_a_third_is_set_aside_and_the_papers_task_is_open():
    assert set(suite.SET_ASIDE) == {"differential_evolution", "ea_problems", "simple_ga"}
    assert len(suite.OPEN) == 6 and suite.PAPER.name in suite.OPEN
    sizes = [len(task.space) for task in suite.TASKS.values()]
    assert (min(sizes), max(sizes), len(suite.WIDE.space)) == (2, 30, 50)


@every_task
def test_corners_and_random_vectors_give_repeatable_positive_values(task):
    rng, size = np.random.default_rng(1), len(task.space)
    points = [np.zeros(size), np.ones(size), *rng.integers(2, size=(4, size)), *rng.random((6, size))]
    vectors = [task.space.decode(point) for point in points]
    first, again, other = ([task.test(v, seed, n) for n, v in enumerate(vectors)] for seed in (1, 1, 2))
    assert first == again != other
    assert min(first) > 0


@pytest.mark.parametrize("task", [swarm.TASK, strategy.TASK, climber.TASK], ids=lambda task: task.name)
def test_unused_parameters_change_nothing(task):
    params = task.space.decode(np.full(len(task.space), 0.3))
    moved = {name: 0.9 if name.startswith("unused") else value for name, value in params.items()}
    assert moved != params and task.target(moved, 1) == task.target(params, 1)


@pytest.mark.parametrize("task", suite.TASKS.values(), ids=lambda task: task.name)
def test_a_stored_score_still_holds(task):
    """If this fails, the task has changed, and the peers must run on it again."""
    stored = next(old for old in records.read(records.STORE) if old.task == task.name and old.winner)
    means = [task.score(stored.winner, block, runs=5) for block in range(100, 120)]
    assert abs(np.mean(means) - stored.score) < 5 * np.std(means) / math.sqrt(len(means))


def test_a_score_weighs_instances_alike_counts_the_penalty_and_uses_fresh_seeds():
    seeds = []

    def target(params, seed, instance):
        seeds.append(seed)
        return {"a": 1.0, "b": 2.0, "c": math.nan}[instance]

    task = suite.Task("toy", target, Space(x=Real(0, 1)), ("a", "b", "c"), penalty=30.0)
    assert task.score({}, block=0, runs=4) == task.score({}, block=1, runs=4) == 11
    assert len(set(seeds)) == 12 and min(seeds) >= 2**31
    with pytest.raises(ValueError, match="no penalty"):
        suite.Task("toy", target, task.space, ("c",)).score({})


def test_annealing_finds_the_shortest_tour_of_a_few_cities():
    distance = cities.distances(8, 1, seed=1)
    tour = annealing.anneal(generator(1), distance, 1.0, 0.001, 20_000)
    assert sorted(tour) == list(range(8))
    assert length(distance, tour) == pytest.approx(shortest(distance))


@pytest.mark.parametrize("rule", range(4))
def test_ants_learn_from_their_trails(rule):
    distance = cities.random_distances(20, seed=1)
    colony = ants.Colony(rule, 10, 1.0, 0.0, 0.3, 0.0, 1.0, 5.0, 4, 0.01)
    guided, blind = (ants.forage(generator(1), distance, colony._replace(alpha=a), 1_000) for a in (1.0, 0.0))
    assert sorted(guided) == list(range(20))
    assert length(distance, guided) < 0.85 * length(distance, blind)


def test_the_continuous_algorithms_converge_with_textbook_settings():
    settings = differential.Settings(0, 40, 0.6, 0.3, False, 0.9, 1)
    assert differential.differ(generator(1), settings, 150_000) < 1e-6
    assert climber.climb(generator(1), np.ones(40), 1, 1e-4, 40_000) < 1e-6
    parts = strategy.Strategy(10, 7.0, False, 2, 0, 1.0, 10.0, 1e-9, 2, learning_rate=0.25)
    assert strategy.adapt(generator(1), parts, np.ones(16), 30_000) < 1e-3


def test_a_swarm_fails_only_outside_its_stable_region():
    stable = swarm.Swarm(30, 0.73, 0.73, 1.5, 1.5, 0.5, 0)
    assert swarm.fly(generator(1), stable, 20_000) < 25  # A random place scores about 250.
    assert math.isnan(swarm.fly(generator(1), stable._replace(cognitive=4.0, social=4.0), 20_000))
