"""Adaptive large neighbourhood search (Ropke and Pisinger, 2006) for vehicle routing, with 61 parameters.

An iteration removes customers by one of eight rules, inserts each again at its cheapest place, and may
polish the result by local search. A solution is one tour in which each 0, the depot, starts a route.
"""

import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.cities import tour_length
from experiments.suite.task import Task
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params
from tuning.space.parameters import Parameter

_WORK = 120_000  # places and moves looked at in one run
_CAPACITY = 100

_REMOVALS = ("random", "costly", "near", "string", "route", "ring", "demand", "oldest")
_MOVES = ("reverse", "swap", "relocate")
_WEIGHTS = {"off": 0.0, "rare": 0.2, "normal": 1.0, "often": 5.0}
_NOISES = {"none": 0.0, "low": 0.1, "high": 1.0}
_ORDERS = ("random", "heavy", "light", "far", "close")  # which customers are inserted first
_TRIGGERS = ("never", "best", "better", "always")  # the solutions that a local search polishes
_ACCEPTANCES = ("better", "metropolis", "threshold", "record", "late", "always")
_RESTARTS = ("never", "best", "new")
_SWITCH = ("off", "on")


class Problem(NamedTuple):
    distance: np.ndarray  # with a mean of 1
    demand: np.ndarray
    vehicles: int


class Solver(NamedTuple):
    """Choices are places in their lists. A part that is switched off has the value that makes it idle."""

    removals: np.ndarray  # for each rule: weight, customers removed, noise, order of insertion
    moves: np.ndarray  # for each move: trigger, whether it takes the best or the first gain, passes
    first_order: int
    starts: int
    acceptance: int
    restart: int
    temperature: float = 0.0
    cooling: float = 1.0  # the last temperature as a share of the first
    threshold: float = 0.0
    deviation: float = 0.0  # allowed above the best cost
    memory: int = 1  # of late acceptance
    patience: int = 0
    blink_rate: float = 0.0  # the probability of passing over a place
    jitter_size: float = 0.0  # of the noise on a place's cost
    reaction: float = 0.0  # of a rule's weight to its rewards
    segment: int = 1  # iterations between updates of the weights
    reward_best: float = 0.0
    reward_better: float = 0.0
    reward_accepted: float = 0.0


def problem(customers: int, seed: int) -> Problem:
    rng = np.random.default_rng([11, seed])
    places, demand = rng.random((customers + 1, 2)), np.append(0, rng.integers(1, 25, customers))
    distance = np.linalg.norm(places[:, None] - places, axis=2)
    # With so many vehicles, one of them always has room for the largest demand.
    return Problem(distance / distance.mean(), demand, int(demand.sum() // (_CAPACITY - demand.max())) + 1)


@jit
def solve(random: Random, problem: Problem, solver: Solver, work: int) -> np.ndarray:
    """The shortest tour found."""
    nodes, rules = len(problem.demand), len(solver.removals)
    size = nodes - 1 + problem.vehicles
    tour, trial, best = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    keys, removed_at, loads = np.zeros(nodes), np.zeros(nodes), np.zeros(size, np.int64)
    out = np.zeros(nodes, np.int64)  # 1 for the customers that are not in the trial
    weights, rewards, uses = np.ones(rules), np.zeros(rules), np.zeros(rules)
    history = np.zeros(solver.memory)
    cost = least = math.inf
    spent, iteration, improved, starts = 0, 0, 0, solver.starts
    while spent < work:
        iteration, left = iteration + 1, 1 - spent / work
        rule = _roulette(random, solver.removals, weights)
        _, count, noise, order = solver.removals[rule]
        _copy(tour, trial)
        if starts:
            count, order = nodes - 1, solver.first_order
            for place in range(size):
                trial[place] = max(0, place + 1 - problem.vehicles)
        _rank(random, problem, trial, rule, noise, removed_at, keys)
        for _ in range(min(int(count), nodes - 1)):
            customer = _first(keys, out, 0)
            out[customer], removed_at[customer] = 1, iteration
        spent += _rebuild(random, problem, solver, trial, out, int(order), keys, loads)
        new = tour_length(problem.distance, trial)
        for move in range(len(solver.moves)):
            trigger, steepest, passes = solver.moves[move]
            if trigger == 3 or (trigger == 2 and new < cost - 1e-9) or (trigger == 1 and new < least - 1e-9):
                spent += _polish(problem, trial, move, steepest, passes, loads)
        new, slot = tour_length(problem.distance, trial), iteration % solver.memory
        limit = cost + solver.threshold * left
        limit -= solver.temperature * solver.cooling ** (1 - left) * math.log(1 - uniform(random))
        if solver.acceptance >= 3:
            limit = max(cost, (least + solver.deviation, history[slot], math.inf)[solver.acceptance - 3])
        uses[rule] += 1
        if new < least - 1e-9:
            rewards[rule] += solver.reward_best
            least, improved = new, iteration
            _copy(trial, best)
        elif new < limit and abs(new - cost) > 1e-9:
            rewards[rule] += solver.reward_better if new < cost else solver.reward_accepted
        if new <= (cost if starts else limit):
            cost = new
            _copy(trial, tour)
        for place in range(solver.memory if starts else 0):
            history[place] = cost
        history[slot], starts = cost, max(0, starts - 1)
        for rule in range(rules if iteration % solver.segment == 0 else 0):
            if uses[rule]:
                weights[rule] += solver.reaction * (0.01 + rewards[rule] / uses[rule] - weights[rule])
            rewards[rule] = uses[rule] = 0
        if solver.restart and iteration - improved > solver.patience:
            _copy(best, tour)
            improved = iteration
            cost, starts = (least, 0) if solver.restart == 1 else (math.inf, 1)
    return best


@step(forceinline=False)
def _roulette(random: Random, removals: np.ndarray, weights: np.ndarray) -> int:
    """A removal rule. If all are off, it is the first."""
    pick, total = 0, 0.0
    for rule in range(len(weights)):
        weight = removals[rule, 0] * weights[rule]
        total += weight
        if uniform(random) * total < weight:
            pick = rule
    return pick


@step(forceinline=False)
def _rank(
    random: Random,
    problem: Problem,
    tour: np.ndarray,
    rule: int,
    noise: float,
    removed_at: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Give the lowest keys to the customers that a rule of `_REMOVALS` would remove."""
    distance, demand, _ = problem
    centre, spot, route = 1 + below(random, len(keys) - 1), below(random, len(tour)), 0.0
    for place in range(len(tour)):
        node, before, after = tour[place], tour[place - 1], tour[(place + 1) % len(tour)]
        if node == 0:
            route = uniform(random)
        keys[node] = (
            uniform(random),
            distance[before, after] - distance[before, node] - distance[node, after],
            distance[centre, node],
            abs(place - spot) / 10,
            route,
            abs(distance[0, node] - distance[0, centre]),
            abs(demand[node] - demand[centre]) / 10,
            removed_at[node] / 10,
        )[rule] + noise * uniform(random)


@step(forceinline=False)
def _rebuild(
    random: Random,
    problem: Problem,
    solver: Solver,
    tour: np.ndarray,
    out: np.ndarray,
    order: int,
    keys: np.ndarray,
    loads: np.ndarray,
) -> int:
    """Take out the customers marked in `out`, insert each at its cheapest place, and return the work done."""
    distance, demand, _ = problem
    size = 0
    for node in tour:
        if not out[node]:
            tour[size], size = node, size + 1
        weight, way = 1.0 * demand[node], distance[0, node]
        keys[node] = (0.0, -weight, weight, -way, way)[order] + 1e-3 * uniform(random)
    work = len(tour) * (5 + 2 * (len(tour) - size))
    while size < len(tour):
        customer, chosen, least = _first(keys, out, 1), 0, math.inf
        _weigh(demand, tour, size, loads)
        for place in range(size):
            if loads[place] + demand[customer] <= _CAPACITY:
                before, after = tour[place], tour[place + 1] if place + 1 < size else 0
                cost = distance[customer, before] + distance[customer, after] - distance[before, after]
                if cost < least:  # A place that is passed over still serves if no other does.
                    cost += solver.jitter_size * uniform(random) + 100 * (uniform(random) < solver.blink_rate)
                    if cost < least:
                        chosen, least = place, cost
        tour[size], out[customer] = customer, 0
        _shift(tour, size, chosen + 1)
        size += 1
    return work


@step(forceinline=False)
def _polish(
    problem: Problem, tour: np.ndarray, move: int, steepest: int, passes: int, loads: np.ndarray
) -> int:
    """Local search with a move of `_MOVES`. It returns the work done."""
    distance, demand, _ = problem
    size, work = len(tour), 0
    _weigh(demand, tour, size, loads)
    for _ in range(passes):
        changed = False
        for one in range(1, size):
            a, x, b = tour[one - 1], tour[one], tour[(one + 1) % size]
            chosen, least = 0, -1e-9
            for other in range(one + 1 + (move == 1), size if x else 0):
                c, y, d = tour[other - 1], tour[other], tour[other + 1] if other + 1 < size else 0
                work += 1
                if move == 0:
                    if y == 0:
                        break
                    change = distance[a, y] + distance[x, d] - distance[a, x] - distance[y, d]
                elif move == 1:
                    gain = demand[y] - demand[x]
                    if y == 0 or max(loads[one] + gain, loads[other] - gain) > _CAPACITY:
                        continue
                    change = distance[a, y] + distance[y, b] - distance[a, x] - distance[x, b]
                    change += distance[c, x] + distance[x, d] - distance[c, y] - distance[y, d]
                else:
                    if loads[other] + demand[x] > _CAPACITY:
                        continue
                    change = distance[a, b] - distance[a, x] - distance[x, b]
                    change += distance[y, x] + distance[x, d] - distance[y, d]
                if change < least:
                    chosen, least = other, change
                    if not steepest:
                        break
            if not chosen:
                continue
            if move == 2:
                _shift(tour, one, chosen)
            for gap in range(((chosen - one + 1) // 2, 1, 0)[move]):
                tour[one + gap], tour[chosen - gap] = tour[chosen - gap], tour[one + gap]
            _weigh(demand, tour, size, loads)
            changed, work = True, work + size
        if not changed:
            break
    return work


@step(forceinline=False)
def _weigh(demand: np.ndarray, tour: np.ndarray, size: int, loads: np.ndarray) -> None:
    """For each place, the load of its route."""
    load = 0
    for place in range(size):
        load = load + demand[tour[place]] if tour[place] else 0
        loads[place] = load
    for place in range(size - 1, 0, -1):
        if tour[place]:
            loads[place - 1] = loads[place]


@step
def _first(keys: np.ndarray, out: np.ndarray, mark: int) -> int:
    """The customer with the lowest key among those with that mark."""
    pick, least = 0, math.inf
    for customer in range(1, len(keys)):
        if out[customer] == mark and keys[customer] < least:
            pick, least = customer, keys[customer]
    return pick


@step
def _shift(tour: np.ndarray, source: int, goal: int) -> None:
    node, way = tour[source], 1 if goal > source else -1
    for place in range(source, goal, way):
        tour[place] = tour[place + way]
    tour[goal] = node


@step
def _copy(source: np.ndarray, goal: np.ndarray) -> None:
    for place in range(len(source)):
        goal[place] = source[place]


def configured(params: Params) -> Solver:
    removals = [
        (
            _WEIGHTS[params[rule]],
            params.get(f"{rule}_size", 4),
            _NOISES[params.get(f"{rule}_noise", "none")],
            _ORDERS.index(params.get(f"{rule}_order", "random")),
        )
        for rule in _REMOVALS
    ]
    moves = [
        (
            _TRIGGERS.index(params[move]),
            params.get(f"{move}_pivot") == "best",
            params.get(f"{move}_passes", 0),
        )
        for move in _MOVES
    ]
    return Solver(
        np.array(removals),
        np.array(moves),
        _ORDERS.index(params["first_order"]),
        params["starts"],
        _ACCEPTANCES.index(params["acceptance"]),
        _RESTARTS.index(params["restart"]),
        **{name: params[name] for name in Solver._field_defaults if name in params},
    )


def _parameters() -> dict[str, tuple[Parameter, object]]:
    """Each parameter with its default."""
    listed: dict[str, tuple[Parameter, object]] = {}
    for rule in _REMOVALS:
        used = {rule: list(_WEIGHTS)[1:]}
        listed[rule] = Choice(list(_WEIGHTS)), "normal" if rule in ("random", "near", "string") else "off"
        listed[f"{rule}_size"] = Choice((1, 2, 4, 8, 16, 32), when=used), 8
        listed[f"{rule}_noise"] = Choice(list(_NOISES), when=used), "low"
        listed[f"{rule}_order"] = Choice(_ORDERS, when=used), "far"
    for move in _MOVES:
        used = {move: list(_TRIGGERS[1:])}
        listed[move] = Choice(_TRIGGERS), "best" if move == "reverse" else "never"
        listed[f"{move}_pivot"] = Choice(("first", "best"), when=used), "first"
        listed[f"{move}_passes"] = Choice((1, 2, 10), when=used), 10
    adaptive = {"adaptive": ["on"]}
    return listed | {
        "first_order": (Choice(_ORDERS), "far"),
        "starts": (Choice((1, 4, 16)), 1),
        "acceptance": (Choice(_ACCEPTANCES), "better"),
        "temperature": (Real(0.001, 10, log=True, when={"acceptance": ["metropolis"]}), 0.1),
        "cooling": (Real(0.001, 1, log=True, when={"acceptance": ["metropolis"]}), 0.01),
        "threshold": (Real(0.01, 10, log=True, when={"acceptance": ["threshold"]}), 0.1),
        "deviation": (Real(0.01, 10, log=True, when={"acceptance": ["record"]}), 0.1),
        "memory": (Integer(2, 200, log=True, when={"acceptance": ["late"]}), 10),
        "restart": (Choice(_RESTARTS), "never"),
        "patience": (Integer(2, 200, log=True, when={"restart": ["best", "new"]}), 50),
        "blink": (Choice(_SWITCH), "off"),
        "blink_rate": (Real(0.005, 0.5, log=True, when={"blink": ["on"]}), 0.01),
        "jitter": (Choice(_SWITCH), "off"),
        "jitter_size": (Real(0.01, 3, log=True, when={"jitter": ["on"]}), 0.05),
        "adaptive": (Choice(_SWITCH), "on"),
        "reaction": (Real(0.01, 1, log=True, when=adaptive), 0.1),
        "segment": (Choice((5, 20, 80), when=adaptive), 20),
        "reward_best": (Choice((1.0, 3.0, 10.0, 30.0), when=adaptive), 30.0),
        "reward_better": (Choice((0.0, 1.0, 3.0, 10.0), when=adaptive), 10.0),
        "reward_accepted": (Choice((0.0, 1.0, 3.0, 10.0), when=adaptive), 10.0),
    }


_PROBLEMS = {customers: problem(customers, seed=customers) for customers in range(36, 56, 2)}
_PARAMETERS = _parameters()
_SPACE = Space({name: parameter for name, (parameter, _) in _PARAMETERS.items()})


def _target(params: Params, seed: int, customers: int) -> float:
    routes = _PROBLEMS[customers]
    return tour_length(routes.distance, solve(generator(seed), routes, configured(params), _WORK))


TASK = Task(
    "vehicle_routing",
    _target,
    _SPACE,
    tuple(_PROBLEMS),
    runs=500,
    defaults=_SPACE.check({name: default for name, (_, default) in _PARAMETERS.items()}),
)
