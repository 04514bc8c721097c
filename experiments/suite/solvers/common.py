"""What the tasks on third-party solvers share."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tuning import Choice, Space
from tuning.space.parameters import Parameter

Options = Mapping[str, tuple[Parameter, Any]]  # each parameter with the solver's default

# An instance is a number, which seeds its generator.
_TRAINING, _UNSEEN = 30, 120


def fields(options: Options, training: int = _TRAINING, unseen: int = _UNSEEN) -> dict[str, Any]:
    """A task's space, defaults and instances."""
    space = Space({name: parameter for name, (parameter, _) in options.items()})
    return {
        "space": space,
        "defaults": space.check({name: default for name, (_, default) in options.items()}),
        "instances": tuple(range(training)),
        "unseen": tuple(range(training, training + unseen)),
    }


def switch(default: int, **when: list[Any]) -> tuple[Choice, int]:
    """An option that is 0 or 1."""
    return Choice((0, 1), when=when or None), default


def size(number: int, low: float, high: float) -> int:
    """An instance's size. Steps of the golden ratio spread any run of instances evenly over the range."""
    return round(low + (high - low) * (number * (math.sqrt(5) - 1) / 2 % 1))


def random_edges(rng: np.random.Generator, vertices: int, degree: float) -> np.ndarray:
    """The edges of a uniform random graph with that mean degree, one in each row."""
    pairs = np.transpose(np.triu_indices(vertices, 1))
    return rng.permutation(pairs)[: round(degree * vertices / 2)]
