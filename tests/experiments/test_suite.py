"""The benchmark's tasks, and the algorithms written for them."""

import itertools
import math

import numpy as np
import pytest

from baseline_ea._random import generator
from experiments import suite
from experiments.bench.tuners import records
from experiments.suite import (
    annealing,
    ants,
    cities,
    climber,
    clustering,
    colouring,
    differential,
    greedy,
    network,
    routing,
    satisfiability,
    strategy,
    swarm,
)
from tuning import Real, Space

EVERY = [*suite.TASKS.values(), suite.WIDE]
every_task = pytest.mark.parametrize("task", EVERY, ids=lambda task: task.name)


def length(distance, tour):
    return sum(distance[a, b] for a, b in zip(tour, np.roll(tour, 1), strict=True))


def shortest(distance):
    return min(length(distance, (0, *rest)) for rest in itertools.permutations(range(1, len(distance))))


def makespan(times, order):
    ends = [0] * (times.shape[1] + 1)
    for job in order:
        for machine, time in enumerate(times[job], 1):
            ends[machine] = max(ends[machine], ends[machine - 1]) + time
    return ends[-1]


def test_the_open_tasks_stay_the_same_six():
    assert set(suite.OPEN) == {
        "ea_rastrigin", "ea_speed", "annealing", "ant_colony", "particle_swarm", "evolution_strategy"
    }  # fmt: skip
    assert sorted(suite.OPEN + suite.SET_ASIDE) == sorted(suite.TASKS) and len(suite.TASKS) == 15


@every_task
def test_corners_and_random_vectors_give_repeatable_values(task):
    rng, size = np.random.default_rng(1), len(task.space)
    points = [np.zeros(size), np.ones(size), *rng.integers(2, size=(4, size)), *rng.random((6, size))]
    vectors = [task.space.decode(point) for point in points]
    first, again, other = ([task.test(v, seed, n) for n, v in enumerate(vectors)] for seed in (1, 1, 2))
    assert first == again != other
    assert min(first) >= 0


@pytest.mark.parametrize("task", [swarm.TASK, strategy.TASK, climber.TASK], ids=lambda task: task.name)
def test_unused_parameters_change_nothing(task):
    params = task.space.decode(np.full(len(task.space), 0.3))
    moved = {name: 0.9 if name.startswith("unused") else value for name, value in params.items()}
    assert moved != params and task.target(moved, 1) == task.target(params, 1)


@pytest.mark.parametrize("task", suite.TASKS.values(), ids=lambda task: task.name)
def test_a_stored_score_still_holds(task):
    """If this fails, the task has changed, and the peers must run on it again."""
    stored = next(old for old in records.read(records.STORE) if old.task == task.name and old.winner)
    turn = len(task.instances or "1")
    rounds = max(2, 40 // turn)
    values = np.reshape([task.test(stored.winner, n, n) for n in range(rounds * turn)], (rounds, turn))
    error = math.sqrt(values.var(axis=0, ddof=1).mean() / values.size)
    assert abs(values.mean() - stored.score) < 5 * error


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


@pytest.mark.parametrize(
    "search",
    [
        greedy.Search(0, 0, 0, 4, 0),
        greedy.Search(1, 1, 1, 3, 2, temperature=0.5),
        greedy.Search(1, 0, 2, 2, 1, threshold=0.5),
    ],
)
def test_iterated_greedy_finds_the_best_order_of_a_few_jobs(search):
    times = np.random.default_rng(1).integers(1, 100, (7, 4))
    order, span = greedy.schedule(generator(1), times, search, 2_000)
    assert sorted(order) == list(range(7))
    assert span == makespan(times, order) == min(makespan(times, o) for o in itertools.permutations(range(7)))


def test_a_job_is_inserted_at_its_best_place():
    times, order = np.random.default_rng(2).integers(1, 100, (15, 6)), np.arange(15)
    tables = np.zeros((2, 16, 6), np.int64)
    for job in range(15):
        best = min(makespan(times, np.insert(order[:job], place, job)) for place in range(job + 1))
        assert greedy.insert(times, order, job, tables) == makespan(times, order[: job + 1]) == best


@pytest.mark.parametrize("rule", [(0, 0.5, 1.0, 0.0), (1, 0.0, 2.5, 0.0), (2, 0.0, 1.0, 2.4)])
def test_sat_search_satisfies_every_clause_sooner_than_a_blind_walk(rule):
    clauses, uses = satisfiability.formula(40, 168, seed=1)
    walk, values = satisfiability.Walk(rule[0], 1_000, *rule[1:]), np.empty(40, np.int64)
    guided, blind = [], []
    for seed in range(20):
        guided.append(satisfiability.solve(generator(seed), clauses, uses, walk, values))
        assert (values[clauses // 2] == clauses % 2).any(axis=1).all()
        blind.append(
            satisfiability.solve(generator(seed), clauses, uses, satisfiability.Walk(1, 1_000), values)
        )
    assert np.mean(guided) < np.nanmean(blind) / 3


def test_sat_search_fails_where_no_assignment_will_do():
    clauses = np.array(list(itertools.product((0, 1), (2, 3), (4, 5))))
    uses = np.array([np.nonzero(clauses == literal)[0] for literal in range(6)])
    walk = satisfiability.Walk(0, 100, 0.5)
    assert math.isnan(satisfiability.solve(generator(1), clauses, uses, walk, np.empty(3, np.int64)))


@pytest.mark.parametrize("kind, activate", [(0, lambda x: np.maximum(x, 0)), (1, lambda x: x / (1 + abs(x)))])
def test_the_networks_gradient_matches_finite_differences(kind, activate):
    rng = np.random.default_rng(1)
    weights, row, gradient = rng.normal(size=(6, 4)), rng.normal(size=4), np.zeros((6, 4))

    def error(w):
        return w[:, -1] @ activate(w[:, :-1] @ row[:-1]) - row[-1]

    assert network.residual(weights, kind, row, gradient) == pytest.approx(error(weights))
    nudges = 1e-6 * np.eye(24).reshape(24, 6, 4)
    slopes = [(error(weights + nudge) ** 2 - error(weights - nudge) ** 2) / 4e-6 for nudge in nudges]
    assert gradient.ravel() == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("optimiser", range(2))
def test_a_network_learns_what_it_can_represent_and_fails_at_a_huge_rate(optimiser):
    a, b = np.random.default_rng(1).normal(size=(2, 400))
    seen, held_out = np.split(np.column_stack([a, b, np.ones(400), abs(a) - b]), 2)
    plan = network.Training(optimiser, 0, 1, 12, 8, 0.02, 1.0, 0.0, 0.1, 0.001)
    assert network.train(generator(1), plan, seen, held_out, 40_000) < 1e-3
    assert math.isnan(network.train(generator(1), plan._replace(rate=1e4), seen, held_out, 400))


@pytest.mark.parametrize("start, forbidden", [(0, 0), (1, 1)])
def test_tabu_search_finds_a_planted_colouring(start, forbidden):
    rng, classes = np.random.default_rng(1), np.arange(45) % 3
    upper = np.triu((rng.random((45, 45)) < 0.3) & (classes[:, None] != classes), 1)
    neighbours = -np.sort(-np.where(upper | upper.T, np.arange(45), -1), axis=1)
    tabu = colouring.Tabu(start, forbidden, 1, 1, 1.0, 0.01, 5, 0.3, 1.0, 0.0, 500, 0.2)
    colours, (one, other) = colouring.search(generator(1), neighbours, 3, tabu, 10**7), upper.nonzero()
    assert set(colours) == {0, 1, 2} and (colours[one] != colours[other]).all()


def test_the_graphs_vary_in_size():
    sizes = [len(colouring.graph(number)[0]) for number in colouring.TASK.instances]
    assert len(sizes) >= 200 and max(sizes) > 3 * min(sizes)


def test_routes_serve_everyone_within_the_capacity_whatever_the_parameters():
    rng, space, problem = np.random.default_rng(1), routing.TASK.space, routing.problem(30, seed=1)
    assert len(space) >= 60
    for seed in range(40):
        tour = routing.solve(
            generator(seed), problem, routing.configured(space.decode(space.draw(rng))), 30_000
        )
        assert tour[0] == 0 and sorted(tour[tour > 0]) == list(range(1, 31))
        assert np.bincount(np.cumsum(tour == 0), problem.demand[tour]).max() <= 100


def test_the_routing_defaults_find_the_shortest_tour_where_one_vehicle_will_do():
    problem = routing.problem(7, seed=1)._replace(demand=np.arange(8), vehicles=1)
    tour = routing.solve(generator(1), problem, routing.configured(routing.TASK.defaults), 100_000)
    assert length(problem.distance, tour) == pytest.approx(shortest(problem.distance))


@pytest.mark.parametrize("schedule", range(3))
def test_k_means_finds_the_means_of_distant_clusters(schedule):
    points = np.random.default_rng(1).normal(size=(90, 4)) + 30 * (np.arange(90) % 3)[:, None]
    means, centres = np.array([points[cluster::3].mean(axis=0) for cluster in range(3)]), np.zeros((3, 4))
    plan = clustering.Fitting(1, schedule, 10, 2, 0.1, 3, sample=90, rate=0.005, exponent=1.0)
    value = clustering.fit(generator(1), points, centres, plan, 30_000)
    assert centres[centres[:, 0].argsort()] == pytest.approx(means, abs=0.2)
    assert value**2 == pytest.approx(((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1).mean())


def test_the_seed_of_k_means_shifts_good_vectors_alike_and_far_more_than_they_differ():
    stored = [old for old in records.read(records.STORE) if old.task == "k_means" and old.budget == 1_000]
    values = np.array([[clustering.TASK.test(old.winner, seed) for seed in range(12)] for old in stored[:5]])
    assert values.mean(axis=0).std() > 3 * (values - values.mean(axis=0)).std()
