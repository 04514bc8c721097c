"""Iterated greedy search on the permutation flow shop: remove jobs, and reinsert each at its best place."""

import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.task import Task, coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_INSERTIONS = 550
_OPTIONS = {
    "start": ("random", "longest_first"),
    "removal": ("scattered", "block"),
    "acceptance": ("better", "metropolis", "threshold"),
}
_SHOPS = {number: np.random.default_rng(number).integers(1, 100, (24, 10)) for number in range(1, 9)}


class Search(NamedTuple):
    start: int  # This and the next two are places in `_OPTIONS`.
    removal: int
    acceptance: int
    removed: int
    polish: int  # random jobs moved to their best place after each repair
    temperature: float = 0.0  # This and the next are in mean processing times.
    threshold: float = 0.0


@jit
def schedule(random: Random, times: np.ndarray, search: Search, insertions: int) -> tuple[np.ndarray, int]:
    """The best order of the jobs, and its makespan. `times` has a row per job and a column per machine."""
    jobs, unit = len(times), times.mean()
    tables = np.zeros((2, jobs + 1, times.shape[1]), np.int64)
    order, span = np.arange(jobs), 0
    for count in range(jobs):
        _move(order, count + below(random, jobs - count), count)
    for count in range(jobs):
        for other in range(count + 1, jobs if search.start else 0):
            if times[order[other]].sum() > times[order[count]].sum():
                _move(order, other, count)
        span = insert(times, order, count, tables)
    best, least = order.copy(), span
    for _ in range((insertions - jobs) // (search.removed + search.polish)):
        trial, new, first = order.copy(), span, below(random, jobs - search.removed + 1)
        for count in range(jobs, jobs - search.removed, -1):
            _move(trial, first if search.removal else below(random, count), count - 1)
        for count in range(jobs - search.removed, jobs):
            new = insert(times, trial, count, tables)
        for _ in range(search.polish):
            _move(trial, below(random, jobs), jobs - 1)
            new = insert(times, trial, jobs - 1, tables)
        if new <= span + unit * (search.threshold - search.temperature * math.log(1 - uniform(random))):
            order, span = trial, new
        if new < least:
            best, least = trial, new
    return best, least


@step(forceinline=False)
def insert(times: np.ndarray, order: np.ndarray, count: int, tables: np.ndarray) -> int:
    """Move `order[count]` to its best place among the jobs before it, and return their makespan.

    With the times at which each beginning ends and each ending must start, a place costs one pass
    over the machines (Taillard, 1990).
    """
    heads, tails, machines = tables[0], tables[1], times.shape[1]
    for place in range(count):
        head = tail = 0
        for machine in range(machines):
            head = max(head, heads[place, machine]) + times[order[place], machine]
            tail = max(tail, tails[place, machine]) + times[order[count - 1 - place], machines - 1 - machine]
            heads[place + 1, machine], tails[place + 1, machine] = head, tail
    best, least = 0, 0
    for place in range(count + 1):
        end = span = 0
        for machine in range(machines):
            end = max(end, heads[place, machine]) + times[order[count], machine]
            span = max(span, end + tails[count - place, machines - 1 - machine])
        if place == 0 or span < least:
            best, least = place, span
    _move(order, count, best)
    return least


@step
def _move(order: np.ndarray, source: int, goal: int) -> None:
    job, way = order[source], 1 if goal > source else -1
    for place in range(source, goal, way):
        order[place] = order[place + way]
    order[goal] = job


def _target(params: Params, seed: int, shop: int) -> float:
    search = Search(**coded(params, _OPTIONS))
    return float(schedule(generator(seed), _SHOPS[shop], search, _INSERTIONS)[1])


TASK = Task(
    "iterated_greedy",
    _target,
    Space(
        **{name: Choice(options) for name, options in _OPTIONS.items()},
        removed=Integer(1, 20, log=True),
        polish=Integer(0, 50),
        temperature=Real(0.001, 10, log=True, when={"acceptance": ["metropolis"]}),
        threshold=Real(0.01, 10, log=True, when={"acceptance": ["threshold"]}),
    ),
    tuple(_SHOPS),
    runs=400,
)
