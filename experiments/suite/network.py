"""Stochastic gradient descent on a network with one hidden layer. Training that diverges fails."""

import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, normal
from experiments.suite.task import Task, coded
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_SAMPLES = 2_500  # drawn in one training
_LOST = 10.0  # Ten times the error of predicting the mean.
OPTIONS = {
    "optimiser": ("momentum", "adam"),
    "activation": ("relu", "softsign"),
    "schedule": ("constant", "linear"),
}


class Training(NamedTuple):
    optimiser: int  # This and the next two are places in `OPTIONS`.
    activation: int
    schedule: int
    width: int
    batch: int
    rate: float
    first_scale: float
    weight_decay: float
    forgetting: float  # 1 - momentum, or Adam's 1 - beta1
    square_forgetting: float = 0.0  # Adam's 1 - beta2


def _friedman(count: int, seed: int) -> np.ndarray:
    """Rows of five inputs, a 1 for the bias, and Friedman's first function with noise, standardised."""
    rng = np.random.default_rng(seed)
    a, b, c, d, e = inputs = rng.random((5, count))
    output = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(0, 0.5, count)
    return np.column_stack([*(inputs - 0.5) * 12**0.5, np.ones(count), (output - 14.4) / 4.9])


SEEN, HELD_OUT = _friedman(300, seed=1), _friedman(300, seed=2)


@step
def residual(weights: np.ndarray, activation: int, row: np.ndarray, gradient: np.ndarray) -> float:
    """The error on one row. The gradient of half its square is added to `gradient`.

    A hidden unit has a row of `weights`: one for each input, and then one for its output.
    """
    last, error = len(row) - 1, -row[-1]
    for backward in range(2):
        for unit in range(len(weights)):
            total = 0.0
            for axis in range(last):
                total += weights[unit, axis] * row[axis]
            gain = 1 / (1 + abs(total)) if activation else 1.0 * (total > 0)  # Its square is the slope.
            if backward:
                gradient[unit, last] += error * gain * total
                for axis in range(last):
                    gradient[unit, axis] += error * weights[unit, last] * gain * gain * row[axis]
            else:
                error += weights[unit, last] * gain * total
    return error


@jit
def train(random: Random, plan: Training, seen: np.ndarray, held_out: np.ndarray, samples: int) -> float:
    """The mean squared error on the rows held out, or NaN."""
    weights = np.empty((plan.width, seen.shape[1]))
    gradient, mean, square = np.zeros_like(weights), np.zeros_like(weights), np.zeros_like(weights)
    last, updates = seen.shape[1] - 1, samples // plan.batch
    for unit, axis in np.ndindex(weights.shape):
        weights[unit, axis] = (
            plan.first_scale * normal(random) / math.sqrt(last if axis < last else plan.width)
        )
    mass = square_mass = 0.0  # Adam's corrections for averages that start at zero
    for update in range(updates):
        for _ in range(plan.batch):
            residual(weights, plan.activation, seen[below(random, len(seen))], gradient)
        rate = plan.rate * (1 - update / updates if plan.schedule else 1.0)
        mass += plan.forgetting * (1 - mass)
        square_mass += plan.square_forgetting * (1 - square_mass)
        for at in np.ndindex(weights.shape):
            slope, gradient[at] = gradient[at] / plan.batch + plan.weight_decay * weights[at], 0.0
            mean[at] += plan.forgetting * (slope - mean[at])
            if plan.optimiser:
                square[at] += plan.square_forgetting * (slope * slope - square[at])
                weights[at] -= rate / mass * mean[at] / (math.sqrt(square[at] / square_mass) + 1e-8)
            else:
                weights[at] -= rate / plan.forgetting * mean[at]
    loss = 0.0
    for row in held_out:
        loss += residual(weights, plan.activation, row, gradient) ** 2 / len(held_out)
    return loss if loss < _LOST else math.nan


def _target(params: Params, seed: int) -> float:
    plan = Training(**coded(params, OPTIONS))
    return train(generator(seed), plan, SEEN, HELD_OUT, _SAMPLES)


TASK = Task(
    "neural_network",
    _target,
    Space(
        **{name: Choice(options) for name, options in OPTIONS.items()},
        width=Integer(2, 32, log=True),
        batch=Integer(2, 128, log=True),
        rate=Real(1e-4, 1, log=True),
        first_scale=Real(0.01, 3, log=True),
        weight_decay=Real(1e-6, 0.1, log=True),
        forgetting=Real(0.01, 1, log=True),
        square_forgetting=Real(1e-4, 0.1, log=True, when={"optimiser": ["adam"]}),
    ),
    penalty=_LOST,
)
