"""The utility along one or two parameters: averaged over the others, or with those held at one vector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tuning._base.records import Params
from tuning.landscape import cube
from tuning.space import Choice

if TYPE_CHECKING:
    from tuning.landscape.surface import Surface

Z = 1.96  # deviations in each half of a 95% interval
_NEAR = 0.1  # of a range: a place has no data unless a test lies this near in the parameters shown


@dataclass(frozen=True, eq=False)
class Effect:
    """Arrays have an entry for each of `values`, and NaN where no vector is allowed."""

    name: str
    values: list[Any]
    units: np.ndarray  # the same, in the unit cube
    mean: np.ndarray  # the utility
    low: np.ndarray  # its 95% interval
    high: np.ndarray
    known: np.ndarray  # whether the model has data there
    through: Params | None  # the vector at which the others are held; None if they are averaged over


@dataclass(frozen=True, eq=False)
class Interaction:
    """As an Effect, with a row for each value of the first parameter and a column for each of the second."""

    names: tuple[str, str]
    values: tuple[list[Any], list[Any]]
    units: tuple[np.ndarray, np.ndarray]
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    known: np.ndarray
    through: Params | None
    share: float  # of the variance over the whole space, that needs both parameters
    share_low: float
    share_high: float


class Grid(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    known: np.ndarray


def sliced(surface: "Surface", axes: dict[str, np.ndarray], through: Params) -> Grid:
    space = surface.space
    points = cube.crossed(space, space.encode(through)[None], axes).reshape(-1, len(space))
    levels, deviations = surface.levels(points)
    losses = interval(surface, levels, deviations)
    losses[:, ~cube.usable(space, points)] = np.nan
    return _grid(surface, axes, losses, surface.known(deviations))


def averaged(surface: "Surface", axes: dict[str, np.ndarray]) -> Grid:
    """Over an even sample of the vectors in which the parameters are active."""
    space = surface.space
    active = cube.usable(space, surface.sample, list(axes))
    bases = (surface.sample[active] if active.any() else surface.sample)[: 64 if len(axes) == 1 else 32]
    points = cube.crossed(space, bases, axes).reshape(-1, len(space))
    allowed = cube.usable(space, points).reshape(-1, len(bases), 1)
    by_base = points.reshape(len(allowed), len(bases), -1).swapaxes(0, 1).reshape(points.shape)
    levels = surface.draws(by_base).reshape(len(bases), len(allowed), -1).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):  # 0 / 0 where nothing is allowed
        weights = allowed / allowed.sum(1, keepdims=True)
    common = np.append(0, np.random.default_rng(0).normal(0, surface.doubt**0.5, levels.shape[2] - 1))
    means = (weights * surface.bounded(levels + common)).sum(1)
    low, high = np.quantile(means[:, 1:], [0.025, 0.975], axis=1, method="weibull")
    losses = np.array([means[:, 0], np.minimum(low, means[:, 0]), np.maximum(high, means[:, 0])])
    return _grid(surface, axes, losses, surface.known(levels[..., 1:].std(2).mean(1)))


def interval(surface: "Surface", levels: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Three rows of losses: the utilities, and the ends of their intervals."""
    margins = Z * np.sqrt(deviations**2 + surface.doubt)
    return surface.loss(np.array([levels, levels - margins, levels + margins]))


def _grid(surface: "Surface", axes: dict[str, np.ndarray], losses: np.ndarray, sure: np.ndarray) -> Grid:
    shape = [len(units) for units in axes.values()]
    mean, *ends = surface.setup.sign * losses.reshape(3, *shape)
    return Grid(mean, np.minimum(*ends), np.maximum(*ends), sure.reshape(shape) & _near_tests(surface, axes))


def _near_tests(surface: "Surface", axes: dict[str, np.ndarray]) -> np.ndarray:
    space, seen, near = surface.space, surface.seen, []
    for name, units in axes.items():
        reach = 1e-9 if isinstance(space[name], Choice) else _NEAR
        active = [name in params for params in seen.params]
        near.append((np.abs(units[:, None] - seen.points[:, list(space).index(name)]) <= reach) & active)
    return near[0].any(1) if len(near) == 1 else near[0] @ near[1].T
