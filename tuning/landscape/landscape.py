"""The questions that a user can put to the model: predictions, effects and interactions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np

from tuning._base import checks, labels
from tuning._base.display import Block, Displayed
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import show
from tuning.landscape import rivals
from tuning.landscape.importance import Importance, Share, SobolIndices
from tuning.landscape.quality import Quality
from tuning.landscape.region import Region
from tuning.landscape.rivals import Basin
from tuning.landscape.surface import Surface, sampled_interval
from tuning.models.transforms import VALUES
from tuning.results.result import ResultData
from tuning.space import Choice, cube
from tuning.space.rules import alike
from tuning.tuners import REVAC

Through = Literal["best"] | Mapping[str, Any] | None

_NEAR = 0.1  # of a range: a place is not known unless a test lies this near in the parameters shown


@dataclass(frozen=True, repr=False)
class Prediction:
    """Far from the tests, a Gaussian process returns to their mean, and its interval covers little more than
    their range. The truth often lies beyond that, so the interval holds only where the prediction is `known`.
    """

    mean: float  # the utility: the mean, or the quantile that the study asked for
    low: float  # its 95% interval if it is known, else a rough range
    high: float
    known: bool  # whether the model is nearly as sure there as at tested vectors

    def __repr__(self) -> str:
        mean, low, high = map(show, (self.mean, self.low, self.high))
        if self.known:
            return f"{mean} (95% interval: {low} to {high})"
        return f"{mean} (a guess: the truth may lie outside {low} to {high})"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Grid:
    """Predictions on a grid of values, with NaN where no vector is allowed."""

    mean: np.ndarray  # the utility
    low: np.ndarray  # its 95% interval
    high: np.ndarray
    known: np.ndarray  # whether the model is sure there, and a tested vector lies near
    certainty: np.ndarray  # 1 where it is known, and falling to 0 away from there


@dataclass(frozen=True, eq=False)
class Effect(_Grid):
    """The utility along one parameter. Arrays follow `values`."""

    name: str
    values: list[Any]
    units: np.ndarray  # the same, in the unit cube
    through: Params | None  # the vector at which the others are held; None if they are averaged over


@dataclass(frozen=True, eq=False)
class Interaction(_Grid):
    """As an Effect, with a row for each value of the first parameter and a column for each of the second."""

    names: tuple[str, str]
    values: tuple[list[Any], list[Any]]
    units: tuple[np.ndarray, np.ndarray]
    through: Params | None
    share: float  # of the variance over the whole space, that needs both parameters
    share_low: float
    share_high: float


class Landscape(Displayed):
    """A model of the utility over a study's whole space. All figures have the user's sign and scale."""

    def __init__(self, result: ResultData, stored_fit: dict[str, Any] | None = None) -> None:
        self.result, self.space, self.surface = result, result.space, Surface(result, stored_fit)
        self.found = self.surface.found

    @property
    def quality(self) -> Quality:
        return self.surface.quality

    @cached_property
    def best(self) -> Params:
        """The winner. One that was not validated may be merely lucky, and gives way to the model's choice."""
        if self.result.estimate is not None or not self.found:
            return dict(self.result.best)
        return self._best_with(())

    def predict(self, params: Mapping[str, Any], instance: Any = None) -> Prediction:
        """The utility over all instances, or on one."""
        point, number = self.space.encode(self.space.check(params))[None], self._number_of(instance)
        losses, deviations = self.surface.interval(point, number)
        mean, *ends = self.result.settings.values(losses[:, 0]).tolist()
        return Prediction(mean, min(ends), max(ends), bool(self.surface.known(deviations, number)[0]))

    def importance(
        self, within: Region | None = None, scale: Literal["values", "model"] = "values"
    ) -> Importance:
        """Each parameter's shares of the variance, over the whole space or `within` a good region."""
        if scale not in ("values", "model"):
            raise TuningError(f"scale must be 'values' or 'model', not {scale!r}.")
        if not isinstance(within, Region | None):
            raise TuningError(f"within must be what good_region() returns, not {within!r}.")
        sobol = None
        if self.found and within is not None:
            nearby = SobolIndices(self.surface, scale == "values", within.members)
            sobol = nearby if nearby.exceeds_uncertainty else None
        elif self.found:
            sobol = self._sobol if scale == "values" else SobolIndices(self.surface, on_values=False)
        shares = dict.fromkeys(self.space, Share.at_most(1.0)) | (sobol.shares() if sobol else {})
        left_out = self._sobol.left_out if self.found else []
        for name, relevance in self._relevance.items():
            shares[name] = replace(shares[name], relevance=relevance)
        return Importance(
            dict(sorted(shares.items(), key=lambda item: (-item[1].total, item[0] in left_out))),
            sobol is not None,
            self.surface.named(VALUES) if scale == "values" else self.quality.scale,
            "over the whole space" if within is None else "within the good region",
            left_out,
        )

    def effect(self, name: str, through: Through = None) -> Effect:
        """The utility along a parameter: averaged over the others, or `through` "best" or a vector."""
        self.space.require(name, "effect")
        units = cube.axis(self.space, name, 41 if through is None else 101)
        held, grid = self._grid({name: units}, through)
        return Effect(name, cube.values_at(self.space, name, units), units, held, **vars(grid))

    def interaction(self, first: str, second: str, through: Through = None) -> Interaction:
        """As `effect`, over two parameters, with the share of variance that needs them both."""
        share = self.joint_share(first, second)
        size = 21 if through is None else 41
        rows, columns = (cube.axis(self.space, name, size) for name in (first, second))
        held, grid = self._grid({first: rows, second: columns}, through)
        values = cube.values_at(self.space, first, rows), cube.values_at(self.space, second, columns)
        return Interaction((first, second), values, (rows, columns), held, *share, **vars(grid))

    def joint_share(self, first: str, second: str) -> tuple[float, float, float]:
        """The share of the variance over the whole space that needs both parameters, and its 95% interval."""
        for name in (first, second):
            self.space.require(name, "An interaction")
        if first == second:
            raise TuningError(f"An interaction needs two different parameters, not {first!r} twice.")
        return self._sobol.joint([(first, second)])[0] if self.found else (0.0, 0.0, 1.0)

    def pairs(self, count: int = 3) -> list[tuple[str, str]]:
        """The pairs that interact most, among the four parameters that matter most."""
        pairs = list(combinations(self.importance().modelled[:4], 2))
        if self.found:  # all at once is quicker
            self._sobol.joint(pairs)
        return sorted(pairs, key=lambda pair: -round(self.joint_share(*pair)[0], 2))[:count]

    def good_region(self, tolerance: float | None = None) -> Region:
        """The vectors whose utility is within `tolerance` of the best's, in the units of the values.

        By default it is a tenth of the way from the best to a typical vector, on the model's scale.
        """
        if tolerance is not None and checks.number("tolerance", tolerance) < 0:
            raise TuningError(f"tolerance must be 0 or more, not {tolerance!r}.")
        return Region(self.surface, self.best, tolerance, self._sobol.left_out if self.found else [])

    def basins(self) -> list[Basin]:
        """The groups of good vectors that worse ones separate: the winner's, then the others, best first."""
        return rivals.of(self.result, self.surface)

    def _number_of(self, instance: Any) -> int | None:
        if instance is None:
            return None
        for number, index in enumerate(
            self.surface.model.rows.indices.tolist() if self.result.settings.instances else ()
        ):
            known = self.result.settings.all_instances[index]  # a stored study has only an object's label
            if alike(known, instance) or alike(known, labels.restore(labels.dump(instance))):
                return number
        raise TuningError(f"The landscape has no test on the instance {instance!r} that gave a value.")

    def _grid(self, axes: dict[str, np.ndarray], through: Through) -> tuple[Params | None, _Grid]:
        if through is None:
            return None, _averaged(self.surface, axes)
        if through == "best":
            held = self.best if axes.keys() <= self.best.keys() else self._best_with(tuple(axes))
        elif isinstance(through, Mapping):
            held = self.space.check(through, "through")
        else:
            raise TuningError(f"through must be 'best', a vector or None, not {through!r}.")
        return held, _sliced(self.surface, axes, held)

    def _best_with(self, names: tuple[str, ...]) -> Params:
        """Among the tested vectors that use `names`, the one with the lowest upper confidence bound."""
        surface = self.surface
        bounds = surface.predict(surface.points).losses((surface.deviations(surface.points), 0))
        missing = [sum(name not in params for name in names) for params in surface.params]
        return dict(surface.params[np.lexsort((bounds, np.array(missing)))[0]])

    @cached_property
    def _sobol(self) -> SobolIndices:
        return SobolIndices(self.surface, on_values=True)

    @cached_property
    def _relevance(self) -> dict[str, float]:
        if self.result.settings.tuner["name"] != "REVAC" or not self.result.history.contests:
            return {}
        return {name: float(series[-1]) for name, series in REVAC.trace(self.result).relevance.items()}

    def blocks(self) -> list[Block]:
        return [str(self.quality), *(self.importance().blocks() if self.found else [])]


def _sliced(surface: Surface, axes: dict[str, np.ndarray], through: Params) -> _Grid:
    space = surface.space
    points = cube.crossed(space, space.encode(through)[None], axes).reshape(-1, len(space))
    losses, deviations = surface.interval(points)
    losses[:, ~space.allows_each(points)] = np.nan
    return _grid(surface, axes, losses, deviations)


def _averaged(surface: Surface, axes: dict[str, np.ndarray]) -> _Grid:
    """Partial dependence: the mean over an even sample of the vectors in which the parameters are active."""
    space = surface.space
    active = space.allows_each(surface.sample, list(axes))
    bases = (surface.sample[active] if active.any() else surface.sample)[: 64 if len(axes) == 1 else 32]
    points = cube.crossed(space, bases, axes).reshape(-1, len(space))
    allowed = space.allows_each(points).reshape(-1, len(bases), 1)
    with np.errstate(invalid="ignore"):  # 0 / 0 where nothing is allowed
        weights = allowed / allowed.sum(1, keepdims=True)
    latent, losses = (one.reshape(len(allowed), len(bases), -1) for one in surface.samples(points, True)[:2])
    errors = latent - latent[..., :1]
    deviations = (errors - errors.mean((0, 1)))[..., 1:].std(2).mean(1)  # less what all predictions share
    return _grid(surface, axes, sampled_interval((weights * losses).sum(1)), deviations)


def _grid(surface: Surface, axes: dict[str, np.ndarray], losses: np.ndarray, deviations: np.ndarray) -> _Grid:
    shape = [len(units) for units in axes.values()]
    mean, *ends = surface.settings.values(losses.reshape(3, *shape))
    low, high = np.minimum(*ends), np.maximum(*ends)
    nearness = np.interp(_gaps(surface, axes), [_NEAR, 3 * _NEAR], [1, 0])
    certainty = np.minimum(surface.certainty(deviations).reshape(shape), nearness)
    return _Grid(mean=mean, low=low, high=high, known=certainty == 1, certainty=certainty)


def _gaps(surface: Surface, axes: dict[str, np.ndarray]) -> np.ndarray:
    """From each node of a grid to the nearest tested vector, as the larger distance along the grid's axes.

    A vector with another choice, or one that does not use the parameter, is a whole range away.
    """
    space, gaps = surface.space, []
    for name, units in axes.items():
        distances = np.abs(units[:, None] - surface.points[:, list(space).index(name)])
        distances = distances > 1e-9 if isinstance(space[name], Choice) else distances
        gaps.append(np.where([name in params for params in surface.params], distances, 1.0))
    return (
        gaps[0].min(1) if len(gaps) == 1 else np.array([np.maximum(row, gaps[1]).min(1) for row in gaps[0]])
    )
