"""A scan: a grid of real tests over one or two parameters, with the others held."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import as_text, show
from tuning.api import arguments
from tuning.api.measured import SPARE, measure, run, tests_per_vector
from tuning.api.result import Result
from tuning.core.protocols import Contest, Search
from tuning.execution import Target
from tuning.space import Choice, Space, cube

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Scan:
    """Arrays have an axis for each parameter, and NaN where a vector is forbidden or always failed."""

    names: tuple[str, ...]
    values: tuple[list[Any], ...]
    units: tuple[np.ndarray, ...]  # the same, in the unit cube
    through: Params
    utility: np.ndarray  # a failed test counts as the penalty, and without one is left out
    low: np.ndarray  # the 95% interval of the mean
    high: np.ndarray
    result: Result  # every test

    def plot(self) -> "Figure":
        from tuning.plots.measured import plot_scan

        return plot_scan(self)

    def __repr__(self) -> str:
        top = ["Utility"] if len(self.names) == 1 else list(map(show, self.values[1]))
        rows = [
            [show(value), *("-" if np.isnan(one) else show(one) for one in row)]
            for value, row in zip(self.values[0], self.utility.reshape(-1, len(top)).tolist(), strict=True)
        ]
        return as_text([[[" \\ ".join(map(show, self.names)), *top], *rows]])


def scan(
    target: Target,
    space: Space,
    *names: str,
    through: Mapping[str, Any],
    points: int | Mapping[str, Any] = 9,
    tests: int | None = None,
    **options: Any,
) -> Scan:
    """Test a grid over one or two parameters, with the others as in `through`, all on the same seeds.

    `points` is the number of values for each parameter, or lists of them by name. Each vector gets `tests`
    tests: by default 5, or one for each instance if that is more. `options` are those of `tune`.
    """
    for name in names:
        arguments.space_of(space).require(name, "scan")
    if len(set(names)) != len(names) or len(names) not in (1, 2):
        raise TuningError(f"scan takes the names of one or two different parameters, not {list(names)}.")
    held = space.check(through, "through")
    if idle := [name for name in names if name not in held]:
        raise TuningError(f"{idle[0]!r} is inactive in through={held}, so a scan of it would change nothing.")
    axes = _axes(space, names, held, points)
    nodes = cube.crossed(space, space.encode(held)[None], axes).reshape(-1, len(space))
    if not (allowed := cube.usable(space, nodes)).any():
        raise TuningError("Every vector of this scan is forbidden.")
    count = tests_per_vector(tests, 5, options)
    result = run(
        target, space, Grid(nodes[allowed].tolist()), count, count * int(allowed.sum()) + SPARE, options
    )

    figures = np.full((len(nodes), 3), np.nan)
    for place, number in zip(np.flatnonzero(allowed), result.history.steps[0].entrants, strict=True):
        if (estimate := measure(result, result.history.candidates[number].tests.values())) is not None:
            figures[place] = estimate.utility, estimate.low, estimate.high
    utility, low, high = figures.T.reshape(3, *map(len, axes.values()))
    values = tuple(cube.values_at(space, name, units) for name, units in axes.items())
    return Scan(names, values, tuple(axes.values()), held, utility, low, high, result)


def _axes(space: Space, names: tuple[str, ...], held: Params, points: Any) -> dict[str, np.ndarray]:
    if not isinstance(points, Mapping):
        return {name: cube.axis(space, name, checks.whole("points", points, 2)) for name in names}
    if set(points) != set(names) or not all(
        np.iterable(values) and list(values) for values in points.values()
    ):
        raise TuningError(f"points must be a number, or give a list of values for each of {list(names)}.")
    return {
        name: np.unique(
            [space[name].encode(_checked(space, name, value, held), held) for value in points[name]]
        )
        for name in names
    }


def _checked(space: Space, name: str, value: Any, held: Params) -> Any:
    parameter = space[name]
    value = parameter.check(f"{name!r} in points", value)
    if not isinstance(parameter, Choice):
        low, high = parameter.bounds(held)
        if not low <= value <= high:
            raise TuningError(f"{name!r} in points is {value!r}, but its bounds are {low} and {high}.")
    return value


@dataclass(frozen=True)
class Grid:
    points: list[list[float]]
    final_share: ClassVar[float] = 0.0

    @property
    def batch(self) -> int:
        """The first round visits every node: a failing corner must not pass for a broken target."""
        return len(self.points)

    def propose(self, search: Search) -> Contest | None:
        return None if search.steps else Contest(self.points)
