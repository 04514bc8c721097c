"""Points of a space's unit cube: even samples, grids, and which of them stand for real vectors."""

from typing import Any

import numpy as np

from tuning.space.parameters import Choice
from tuning.space.space import Space


def sobol(count: int, size: int, seed: int = 0) -> np.ndarray:
    """The start of a scrambled Sobol sequence."""
    from scipy.stats import qmc

    return qmc.Sobol(size, rng=seed).random_base2((count - 1).bit_length())[:count]


def made_allowed(space: Space, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The points, with a random allowed one in place of each that is forbidden."""
    allowed = space.allows_each(points)
    return np.array([point if fine else space.draw(rng) for point, fine in zip(points, allowed, strict=True)])


def axis(space: Space, name: str, count: int) -> np.ndarray:
    """Up to `count` coordinates evenly along a parameter's range, or one for each choice."""
    parameter = space[name]
    if isinstance(parameter, Choice):
        return (np.arange(len(parameter.values)) + 0.5) / len(parameter.values)
    units = np.linspace(0, 1, count)
    return units if parameter.dependent else np.unique(parameter.snap(units))


def values_at(space: Space, name: str, units: np.ndarray) -> list[Any]:
    """A parameter's values. Where its bounds depend on other parameters, they are shares of its range."""
    parameter = space[name]
    if not isinstance(parameter, Choice) and parameter.dependent:
        return units.tolist()
    return [parameter.decode(unit, {}) for unit in units.tolist()]


def crossed(space: Space, bases: np.ndarray, axes: dict[str, np.ndarray]) -> np.ndarray:
    """Every base point at every node of a grid: an array of shape (*grid, bases, parameters)."""
    nodes = np.meshgrid(*axes.values(), indexing="ij")
    points = np.tile(bases, (*nodes[0].shape, 1, 1))
    for name, units in zip(axes, nodes, strict=True):
        points[..., list(space).index(name)] = units[..., None]
    return points
