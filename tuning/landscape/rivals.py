"""The basins of the landscape, and those that are about as good as the winner's."""

from typing import NamedTuple

import numpy as np

from tuning._base.display import Block, Table
from tuning._base.records import Params
from tuning._base.text import assignments, capitalised, show
from tuning.landscape.surface import Surface
from tuning.landscape.top import least_differences
from tuning.models.basins import basins
from tuning.results.result import ResultData
from tuning.results.summary import quantity

_CONSIDERED = 20  # champions, the most isolated first
_FEWEST_TESTS = 5  # in a basin; with fewer, nothing shows that its champion is a local optimum
_SURE = 3  # standard deviations by which a ridge must rise above the basins on both of its sides
_MOST_NAMED = 4  # parameters


class Basin(NamedTuple):
    """Good vectors that a ridge of worse ones separates from any better basin."""

    params: Params  # of its best tested vector
    utility: float  # that vector's, as `Landscape.predict` gives it
    differs: list[str]  # the parameters that set it apart from the winner, the most telling first


def of(result: ResultData, surface: Surface) -> list[Basin]:
    """The winner's, then the others from the best down."""
    model, space = surface.model, result.space
    points = [space.encode(result.best)]
    found = [
        Basin(dict(result.best), result.settings.value(surface.predict(points[0][None]).losses()[0]), [])
    ]
    if surface.is_flat:
        return found
    losses = model.predict_rows().losses()
    for one in sorted(basins(model, losses, _CONSIDERED), key=lambda one: one.gap):
        point = model.rows.points[one.row]
        is_apart = (np.abs(np.array(points) - point) >= least_differences(space)).any(1).all()
        if (
            is_apart
            and len(one.members) >= _FEWEST_TESTS
            and all(_has_ridge(surface, point, other) for other in points)
        ):
            params = dict(result.history.candidates[model.rows.candidates[one.row]].params)
            utility = result.settings.value(surface.predict(point[None]).losses()[0])
            found.append(Basin(params, utility, _differences(surface, points[0], point)))
            points.append(point)
    return found


def _has_ridge(surface: Surface, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether every way from one point to the other leads through worse ones (Ursem's hill-valley test).

    The ways tried are the straight line, and the one that changes whole parameters, the least harmful first.
    """
    line = start + np.linspace(0, 1, 7)[1:-1, None] * (end - start)
    order = np.argsort(_swapped(surface, start, end), kind="stable")
    steps = np.where(np.tri(len(start), dtype=bool)[:-1, order.argsort()], end, start)
    for way in (line, steps) if len(steps) else (line,):
        latent = surface.samples(np.vstack([start, end, way])).latent
        rises = latent[2 + latent[2:, 0].argmax()] - latent[:2]
        if (rises[:, 0] <= _SURE * rises[:, 1:].std(1)).any():
            return False
    return True


def _swapped(surface: Surface, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """For each parameter, what is lost if it alone goes from its value in `start` to that in `end`."""
    losses = surface.predict(
        np.vstack([start, np.where(np.eye(len(start), dtype=bool), end, start)])
    ).losses()
    return losses[1:] - losses[0]


def _differences(surface: Surface, winner: np.ndarray, other: np.ndarray) -> list[str]:
    harm, names = _swapped(surface, winner, other) + _swapped(surface, other, winner), list(surface.space)
    first, *others = np.argsort(-harm, kind="stable")
    return [names[first], *(names[place] for place in others if harm[place] > harm[first] / 10)]


def named(basin: Basin) -> str:
    """Such as "kind=4, x=0.75"."""
    return assignments(
        {name: basin.params[name] for name in basin.differs[:_MOST_NAMED] if name in basin.params}
    )


def table(result: ResultData, found: list[Basin]) -> list[Block]:
    rows = [[named(one) or "The winner", show(one.utility)] for one in found]
    return [
        "These groups of good vectors are separated by worse ones, so their values cannot be mixed. "
        "result.landscape().basins() has the best tested vector of each.",
        Table.of(["Basin around", f"{capitalised(quantity(result.settings))}, predicted"], *rows),
    ]
