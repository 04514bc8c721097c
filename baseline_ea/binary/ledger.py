"""The compiled side of a run's bookkeeping. Every evaluation of every method passes through `evaluate`."""

import math
from typing import Any, NamedTuple

import numpy as np

from problems._addresses import call_compiled, call_python
from problems._jit import step
from problems._packed import Integers, Reals, Words, copy

# Kernels call back into Python at least this often, for the clock, the progress display and Ctrl-C.
MAX_STRIDE = 4096

STATE = np.dtype(
    [
        ("fitness_address", np.int64),
        ("check_address", np.int64),
        ("evaluations", np.int64),
        ("next_check", np.int64),
        ("turn_end", np.int64),
        ("first_hit", np.int64),  # Zero until the target is met.
        ("halted", np.int64),
        ("failed", np.int64),
        ("target", np.float64),  # NaN if there is none.
        ("best", np.float64),  # NaN before the first evaluation.
        ("improvements", np.int64),  # How many rows of `curve` Python has yet to collect.
        ("curve", np.float64, (MAX_STRIDE, 2)),
    ]
)


class Ledger(NamedTuple):
    state: Any
    best: Words
    culprit: Words  # The string on which the fitness function failed.
    integers: Integers
    reals: Reals


@step
def evaluate(ledger: Ledger, string: Words) -> float:
    """Count and return a string's fitness.

    Once the run has halted, nothing is called or counted and the answer is minus infinity. So a kernel may
    finish what it is doing without looking after the limit.
    """
    state = ledger.state
    if state.halted:
        return -math.inf
    fitness = call_compiled(state.fitness_address, (string, ledger.integers, ledger.reals))
    state.evaluations += 1
    if math.isnan(fitness):
        state.halted = state.failed = 1
        copy(string, ledger.culprit)
        return -math.inf
    if not fitness <= state.best:
        _record(ledger, string, fitness)
    if state.evaluations >= state.next_check and call_python(state.check_address) != 0:
        state.halted = 1
    return fitness


@step
def _record(ledger: Ledger, string: Words, fitness: float) -> None:
    state = ledger.state
    state.best = fitness
    copy(string, ledger.best)
    state.curve[state.improvements, 0] = state.evaluations
    state.curve[state.improvements, 1] = fitness
    state.improvements += 1
    if fitness >= state.target and not state.first_hit:
        state.first_hit = state.evaluations


@step
def evaluate_all(ledger: Ledger, strings: Words, fitness: Reals) -> None:
    for index in range(len(strings)):
        fitness[index] = evaluate(ledger, strings[index])


@step
def finished(ledger: Ledger) -> bool:
    return ledger.state.halted != 0 or ledger.state.first_hit != 0


@step
def turn_over(ledger: Ledger) -> bool:
    """Whether a kernel that runs many short steps should return to the scheduler."""
    return finished(ledger) or ledger.state.evaluations >= ledger.state.turn_end
