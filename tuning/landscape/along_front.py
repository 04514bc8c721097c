"""Which parameters make the trade-offs of a front differ."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tuning._base.display import Block
from tuning._base.text import listed, show
from tuning.landscape.landscape import Landscape
from tuning.results.result import ResultData
from tuning.space import Choice

_APART = 0.1  # of a range, on its own scale: a number that spans this much along the front moves
_MOST_NAMED = 8


class Movement(NamedTuple):
    """The parameters that clearly affect some objective, the most important first.

    The others are left out. They differ along the front too, but only because nothing holds them in place.
    """

    moving: list[str]
    steady: list[str]

    def blocks(self) -> list[Block]:
        if not self.moving:
            return ["The tests do not show which parameters make the trade-offs differ."]
        words = f"These parameters affect an objective, and change along the front: {_named(self.moving)}."
        if self.steady:
            words += (
                f" These affect one too, but are nearly the same in all trade-offs: {_named(self.steady)}."
            )
        return [words]


def movement(result: ResultData, get_landscape: Callable[[str], Landscape]) -> Movement:
    totals: dict[str, float] = {}
    for objective in result.settings.objectives:
        for name, share in get_landscape(objective.name).importance().items():
            if share.is_clear:
                totals[name] = max(share.total, totals.get(name, 0.0))
    ranked = sorted(totals, key=lambda name: -totals[name])
    moving = [name for name in ranked if _moves(result, name)]
    used = [name for name in ranked if any(name in one.params for one in result.front)]
    return Movement(moving, [name for name in used if name not in moving])


def units_along(result: ResultData, name: str) -> np.ndarray:
    """A parameter's coordinate in each trade-off, or NaN where it is inactive."""
    parameter, vectors = result.space[name], [one.params for one in result.front]
    return np.array([parameter.encode(one[name], one) if name in one else np.nan for one in vectors])


def _moves(result: ResultData, name: str) -> bool:
    units = units_along(result, name)
    units = units[~np.isnan(units)]
    return len(units) > 1 and np.ptp(units) > (0 if isinstance(result.space[name], Choice) else _APART)


def _named(names: list[str]) -> str:
    return listed(list(map(show, names)), _MOST_NAMED)
