"""The questions that a user can put to the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import Block, as_html, as_text
from tuning.landscape import cube, effects
from tuning.landscape.effects import Effect, Interaction
from tuning.landscape.importance import Importance, Share, Variance
from tuning.landscape.observations import Observations
from tuning.landscape.region import Region
from tuning.landscape.scales import VALUES
from tuning.tuners import REVAC

if TYPE_CHECKING:
    from tuning.api.result import Result

Through = Literal["best"] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Prediction:
    mean: float  # the utility: the mean, or the quantile that the study asked for
    low: float  # its 95% interval
    high: float
    known: bool  # whether the model has data there


class Landscape:
    """A model of the utility over a study's whole space. All figures have the user's sign and scale."""

    def __init__(self, result: "Result") -> None:
        from tuning.landscape.surface import Surface

        self.result, self.space = result, result.space
        self.surface = Surface(result.setup, Observations.of(result.history, result.tests))
        self.quality = self.surface.quality
        self.found = self.quality.found

    @cached_property
    def best(self) -> Params:
        """The winner. One that was not validated may be merely lucky, and gives way to the model's choice."""
        if self.result.estimate is not None or not self.found:
            return dict(self.result.best)
        return self._best_with(())

    def predict(self, params: Mapping[str, Any]) -> Prediction:
        levels, deviations = self.surface.levels(self.space.encode(self.space.check(params))[None])
        mean, *ends = (self.result.setup.sign * effects.interval(self.surface, levels, deviations))[
            :, 0
        ].tolist()
        return Prediction(mean, min(ends), max(ends), bool(self.surface.known(deviations)[0]))

    def importance(
        self, within: Region | None = None, scale: Literal["values", "model"] = "values"
    ) -> Importance:
        """Each parameter's shares of the variance, over the whole space or `within` a good region."""
        if scale not in ("values", "model"):
            raise TuningError(f"scale must be 'values' or 'model', not {scale!r}.")
        if not isinstance(within, Region | None):
            raise TuningError(f"within must be what good_region() returns, not {within!r}.")
        found, rows = self.found, list[Any]([(0.0, 0.0, 0.0, 1.0, 0.0, 1.0)] * len(self.space))
        if found and within is not None:
            variance = Variance(self.surface, scale == "values", within.members)
            found = variance.beyond_doubt
            rows = variance.shares() if found else rows
        elif found:
            rows = (self._variance if scale == "values" else Variance(self.surface, on_values=False)).shares()
        shares = {
            name: Share(*row, *self._relevance.get(name, ()))
            for name, row in zip(self.space, rows, strict=True)
        }
        return Importance(
            dict(sorted(shares.items(), key=lambda item: -item[1].total)),
            found,
            VALUES if scale == "values" else self.quality.scale,
            "over the whole space" if within is None else "among the values of the good region",
        )

    def effect(self, name: str, through: Through = None) -> Effect:
        """The utility along a parameter: averaged over the others, or `through` "best" or a vector."""
        self.space.require(name, "effect")
        units = cube.axis(self.space, name, 41 if through is None else 101)
        held, grid = self._grid({name: units}, through)
        return Effect(name, cube.values_at(self.space, name, units), units, *grid, held)

    def interaction(self, first: str, second: str, through: Through = None) -> Interaction:
        """As `effect`, over two parameters, with the share of variance that needs them both."""
        share = self.joint_share(first, second)
        rows, columns = (
            cube.axis(self.space, name, 21 if through is None else 41) for name in (first, second)
        )
        held, grid = self._grid({first: rows, second: columns}, through)
        values = cube.values_at(self.space, first, rows), cube.values_at(self.space, second, columns)
        return Interaction((first, second), values, (rows, columns), *grid, held, *share)

    def joint_share(self, first: str, second: str) -> tuple[float, float, float]:
        """The share of the variance over the whole space that needs both parameters, and its 95% interval."""
        for name in (first, second):
            self.space.require(name, "An interaction")
        if first == second:
            raise TuningError(f"An interaction needs two different parameters, not {first!r} twice.")
        columns = list(self.space).index(first), list(self.space).index(second)
        return self._variance.joint([columns])[0] if self.found else (0.0, 0.0, 1.0)

    def pairs(self, count: int = 3) -> list[tuple[str, str]]:
        """The pairs that interact most, among the four parameters that matter most."""
        leaders = list(self.importance())[:4]
        pairs = [(first, second) for place, first in enumerate(leaders) for second in leaders[place + 1 :]]
        if self.found:  # all at once is quicker
            self._variance.joint([(list(self.space).index(a), list(self.space).index(b)) for a, b in pairs])
        return sorted(pairs, key=lambda pair: -round(self.joint_share(*pair)[0], 2))[:count]

    def good_region(self, tolerance: float | None = None) -> Region:
        """The vectors whose utility is within `tolerance` of the best's, in the units of the values.

        By default it is a tenth of the way from the best to a typical vector, on the model's scale.
        """
        if tolerance is not None and checks.number("tolerance", tolerance) < 0:
            raise TuningError(f"tolerance must be 0 or more, not {tolerance!r}.")
        return Region(self.surface, self.best, tolerance)

    def _grid(self, axes: dict[str, np.ndarray], through: Through) -> tuple[Params | None, effects.Grid]:
        if through is None:
            return None, effects.averaged(self.surface, axes)
        if through == "best":
            held = self.best if axes.keys() <= self.best.keys() else self._best_with(tuple(axes))
        elif isinstance(through, Mapping):
            held = self.space.check(through, "through")
        else:
            raise TuningError(f"through must be 'best', a vector or None, not {through!r}.")
        return held, effects.sliced(self.surface, axes, held)

    def _best_with(self, names: tuple[str, ...]) -> Params:
        """The tested vector of which the model is surest that it is good, among those that use `names`."""
        seen = self.surface.seen
        levels = self.surface.draws(seen.points)
        missing = [sum(name not in params for name in names) for params in seen.params]
        return dict(seen.params[np.lexsort((levels[:, 0] + levels.std(1), missing))[0]])

    @cached_property
    def _variance(self) -> Variance:
        return Variance(self.surface, on_values=True)

    @cached_property
    def _relevance(self) -> dict[str, list[float]]:
        if self.result.setup.tuner["name"] != "REVAC" or not self.result.history.contests:
            return {}
        return {name: [float(series[-1])] for name, series in REVAC.trace(self.result).relevance.items()}

    def _blocks(self) -> list[Block]:
        return [str(self.quality), *(self.importance().blocks() if self.found else [])]

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
