"""Bounds that hold the best vector back: it lies at one, and the model expects better values beyond it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from tuning._base.display import Block
from tuning._base.text import listed, show
from tuning.landscape.surface import Surface
from tuning.results.result import ResultData
from tuning.space import Choice, Integer, Parameter

_NEAR = 0.1  # of a range, on its own scale: a value this near a bound lies at it
_STEP = 0.125  # of a range, between the points from which the utility is extrapolated
_BEYOND = 0.05  # of a range: how far it is extrapolated, if an integer's next value lies no further
# Standard deviations by which a gain must exceed 0: the one extrapolated beyond the bound, which is always
# less certain, and the one on the way to the bound.
_SURE = np.array([1.0, 2.5])
_MOST_NAMED = 5


class Bound(NamedTuple):
    name: str
    side: Literal["lower", "upper"]
    value: float


def at_bounds(result: ResultData, get_model: Callable[[], Surface]) -> list[Bound]:
    """The model is asked for only if a value lies near a bound."""
    near = [
        (bound, units)
        for name, value in result.best.items()
        for bound, units in _near(name, result.space[name], value)
    ]
    if not near or not (model := get_model()).found:
        return []
    points = np.tile(result.space.encode(result.best), (len(near), 3, 1))
    for rows, (bound, units) in zip(points, near, strict=True):
        rows[:, list(result.space).index(bound.name)] = units[1:]
    losses = model.samples(np.vstack(list(points))).losses.reshape(len(near), 3, -1)
    return [bound for (bound, units), own in zip(near, losses, strict=True) if _falls_beyond(units, own)]


def _near(name: str, parameter: Parameter, value: Any) -> list[tuple[Bound, np.ndarray]]:
    """The bound that a value lies at, if any, with four coordinates: beyond it, on it, and two inside."""
    if isinstance(parameter, Choice) or parameter.dependent or parameter.low == parameter.high:
        return []
    grid = np.unique(parameter.snap(np.linspace(0, 1, 81)))
    unit, found = parameter.encode(value, {}), []
    for bound, units in (
        (Bound(name, "lower", parameter.low), grid),
        (Bound(name, "upper", parameter.high), grid[::-1]),
    ):
        depths = np.abs(units - units[0])
        if len(units) < 3 or abs(unit - units[0]) > _NEAR:
            continue
        first = min(int(np.searchsorted(depths, _STEP)), len(units) - 2)
        second = int(np.clip(np.searchsorted(depths, 2 * depths[first] - 1e-9), first + 1, len(units) - 1))
        beyond = units[0] + np.sign(units[0] - units[1]) * max(_BEYOND, depths[1])
        found.append((bound, np.array([beyond, units[0], units[first], units[second]])))
    return found


def _falls_beyond(units: np.ndarray, losses: np.ndarray) -> bool:
    """Whether the loss falls towards the bound, and a parabola through it goes on falling beyond.

    A slope alone would not do: the loss also falls towards an optimum that lies just inside the bound.
    """
    beyond = np.polyval(np.polyfit(units[1:] - units[0], losses, 2), 0.0)
    gains = np.array([losses[0] - beyond, losses[1] - losses[0]])
    gains /= np.abs(gains).max() or 1.0  # or the squares of tiny values would underflow
    return bool((gains[:, 0] > _SURE * gains[:, 1:].std(1)).all())


def blocks(result: ResultData, bounds: list[Bound]) -> list[Block]:
    if not bounds:
        return []
    named = [f"the {side} bound of {show(name)} ({show(value)})" for name, side, value in bounds]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more, which result.at_bounds() lists"]
    words = (
        f"The {'winner' if result.finished else 'best vector so far'} lies at or near {listed(named)}, and "
        f"the model expects better results beyond {'it' if len(bounds) == 1 else 'them'}. "
    )
    if any(may_be_natural(result.space[bound.name], bound) for bound in bounds):
        return [f"{words}That may be a natural limit, such as 0 or 1 for a probability."]
    return [words.strip()]


def may_be_natural(parameter: Parameter, bound: Bound) -> bool:
    """A space does not say what its parameters mean. But sizes end at 0, counts at 1, and shares at 1."""
    ends_at_one = isinstance(parameter, Integer) == (bound.side == "lower")
    return bound.value == 0 or (bound.value == 1 and ends_at_one)
