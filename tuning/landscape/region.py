"""The vectors that are about as good as the best."""

from functools import cached_property
from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.display import Block, Displayed, Table
from tuning._base.records import Params
from tuning._base.text import show, values_of
from tuning.landscape.importance import left_out_note
from tuning.landscape.surface import Surface, Z
from tuning.results.summary import quantity
from tuning.space import Choice, cube

Range = tuple[Any, Any] | list[Any]  # the ends of a number's range, or a choice's good values

RANGE_TITLES = "Good range", "Range if the others are adjusted too"

_WALKERS, _STEPS = 64, 40


class Region(Displayed):
    """The vectors whose whole 95% interval lies within `tolerance` of the utility of `best`.

    Where nothing was `found`, no vector can be told from the best, and the region is the whole space.
    """

    def __init__(self, surface: Surface, best: Params, tolerance: float | None, left_out: list[str]) -> None:
        self._surface, self._space, self._centre = surface, surface.space, surface.space.encode(best)
        self.best, self.found, self._left_out = best, surface.found, left_out
        at_best = surface.predict(self._centre[None])
        settings, lowest = surface.settings, float(at_best.losses()[0])
        if tolerance is None:
            typical = np.median(surface.predict(surface.sample).latent)
            step = np.maximum((typical - at_best.latent) / 10, 2 * Z * surface.deviations(self._centre[None]))
            tolerance = float(f"{settings.gains(at_best.losses((step, 0))[0], lowest):.2g}")
        self.tolerance = tolerance
        self.limit = (
            float(settings.values(lowest)) + settings.sign * tolerance
        )  # the worst utility that is good

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """How far each parameter can move while all others stay at `best`. They hold one at a time."""
        return {name: self._span(name, self._along(name)) for name in self._lines}

    @cached_property
    def jointly(self) -> float:
        """The share of vectors that are still good when all parameters move within `ranges` at once."""
        rng, points = np.random.default_rng(0), np.tile(self._centre, (256, 1))
        for name, line in self._lines.items():
            points[:, list(self._space).index(name)] = rng.choice(line, len(points))
        return float(self._holds(points).mean())

    @cached_property
    def extent(self) -> dict[str, Range]:
        """The values that each parameter takes in the region: good only if the others are set to suit."""
        space, spans = self._space, {}
        for name, units in zip(space, space.snap(self.members, inactive=np.nan).T, strict=True):
            parameter, used = space[name], ~np.isnan(units)
            if isinstance(parameter, Choice) or not parameter.dependent:
                values = cube.values_at(space, name, np.unique(units[used]))
            else:
                values = [params[name] for params in self._vectors if name in params]
            if values := values + (self._along(name) if name in self.best else []):
                spans[name] = self._span(name, values)
        return spans

    def sample(self, count: int = 20, seed: int = 0) -> list[Params]:
        """Vectors from all over the region. If it is too small to move in, they repeat."""
        rng = np.random.default_rng(checks.whole("seed", seed, 0))
        starts = rng.choice(self.members, checks.whole("count", count, 1))
        return [self._space.decode(point) for point in self._walk(starts, _STEPS // 2, rng)[-1]]

    def __contains__(self, params: Params) -> bool:
        return bool(self._holds(self._space.encode(self._space.check(params))[None])[0])

    @cached_property
    def members(self) -> np.ndarray:
        """Points of the region in the unit cube, from walks that start at the good tested vectors."""
        rng = np.random.default_rng(0)
        leaders = self._surface.points[np.argsort(self._surface.tested())[:256]]
        known = np.vstack([self._centre, leaders, self._surface.sample])
        starts = rng.choice(known[self._holds(known)], _WALKERS)
        return np.vstack(self._walk(starts, _STEPS, rng)[_STEPS // 2 :])

    @cached_property
    def _vectors(self) -> list[Params]:
        return [self._space.decode(point) for point in self.members]

    def _holds(self, points: np.ndarray) -> np.ndarray:
        allowed = self._space.allows_each(points)
        if not self.found:
            return allowed
        bounds = self._surface.predict(points).losses((Z * self._surface.deviations(points), 0))
        settings = self._surface.settings
        good = allowed & (settings.sign * (settings.values(bounds) - self.limit) <= 0)
        return good | (np.abs(self._space.snap(points) - self._centre).max(1) < 1e-9)

    def _walk(self, points: np.ndarray, steps: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Metropolis steps of all sizes, in few or many coordinates. They tend to a uniform sample."""
        trail, size = [], points.shape[1]
        for _ in range(steps):
            shares = np.exp(rng.uniform(-np.log(size), 0, (len(points), 1)))
            moves = np.exp(rng.uniform(-4, 0, points.shape)) * rng.standard_normal(points.shape)
            moved = 1 - np.abs((points + moves * (rng.random(points.shape) < shares)) % 2 - 1)  # reflected
            trail.append(points := np.where(self._holds(moved)[:, None], moved, points))
        return trail

    @cached_property
    def _lines(self) -> dict[str, np.ndarray]:
        """For each parameter of `best`, its good coordinates with the others held, up to the first gap."""
        space, axes, lines = self._space, {}, {}
        centre = dict(zip(space, self._centre, strict=True))
        for name in self.best:
            size = 11 if name in self._left_out else 201
            axes[name] = np.union1d(cube.axis(space, name, size), centre[name])
        blocks = [cube.crossed(space, self._centre[None], {n: units})[:, 0] for n, units in axes.items()]
        points = np.vstack(blocks)
        verdicts = np.split(self._holds(points), np.cumsum([len(units) for units in axes.values()]))
        for (name, units), good in zip(axes.items(), verdicts, strict=False):
            if not isinstance(space[name], Choice):
                segments = np.cumsum(~good)
                good = good & (segments == segments[np.searchsorted(units, centre[name])])
            lines[name] = units[good]
        return lines

    def _along(self, name: str) -> list[Any]:
        """A parameter's good values while the others stay at `best`."""
        values = (self._space[name].decode(unit, self.best) for unit in self._lines[name].tolist())
        return [self.best[name], *values]

    def _span(self, name: str, values: list[Any]) -> Range:
        if isinstance(parameter := self._space[name], Choice):
            places = {parameter.index(value) or 0 for value in values}
            return [parameter.values[place] for place in sorted(places)]
        return min(values), max(values)

    def blocks(self) -> list[Block]:
        if not self.found:
            return ["Nothing was found: the tests cannot tell a good region from the rest of the space."]
        rows = [["Parameter", "Best vector", *RANGE_TITLES]]
        for name in (name for name in self.extent if name not in self._left_out):
            (best,) = values_of(name, [self.best])
            rows.append([show(name), best, worded(self.ranges.get(name)), worded(self.extent[name])])
        return [
            "A vector counts as good if the model is confident that its "
            f"{quantity(self._surface.settings)} is "
            f"{self.limit:.4g} or better, which is within {self.tolerance:.4g} of the best vector's.",
            Table.of(*rows),
            *left_out_note(len(self._left_out)),
            "Each good range is for changing one parameter and keeping the others at the best vector. If all "
            f"change at once, each within its range, {self.jointly:.0%} of the vectors are still good.",
        ]


def worded(span: Range | None) -> str:
    if not span:
        return "-"
    if isinstance(span, list):
        return ", ".join(map(show, span))
    return " to ".join(dict.fromkeys(map(show, span)))
