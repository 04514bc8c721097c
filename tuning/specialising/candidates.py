"""Which vectors are worth testing as specialists, by a study's model."""

import dataclasses
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning.api.result import Result
from tuning.landscape.surface import Surface
from tuning.space import cube
from tuning.space.rules import alike

_VALUES, _SWEEPS = 11, 2  # of each parameter, in a coordinate search on a model
_FEWEST_TESTS = 15  # of a study on some instances, for a model of those alone


def promising(result: Result, count: int) -> list[Params]:
    """The winner, the vectors that the model prefers on some instances, the defaults and the runners-up."""
    surface, specialists = result.landscape().surface, list[Params]()
    if surface.found:
        first = int(np.abs(surface.points - result.space.encode(result.best)).sum(1).argmin())
        chosen = portfolio(surface.by_instance(surface.points).T, [first], 1 + count // 3)
        specialists = [surface.params[place] for place in chosen[1:]]
    defaults = [result.settings.defaults] if result.settings.defaults else []
    return distinct([result.best, *specialists, *defaults, *(one.params for one in result.top(count))])[
        :count
    ]


def portfolio(losses: np.ndarray, chosen: list[int], count: int) -> list[int]:
    """Add columns up to `count`, each the one that most lowers the mean of the rows' minima."""
    chosen = list(chosen)
    while len(chosen) < min(count, losses.shape[1]):
        means = np.minimum(losses, losses[:, chosen].min(1, keepdims=True)).mean(0)
        means[chosen] = np.inf
        chosen.append(int(np.lexsort((losses.mean(0), means))[0]))
    return chosen


def best_on(result: Result, instances: Iterable[int]) -> list[Params]:
    """The best vector by a model of the study's tests on these instances alone, if there is such a model."""
    wanted = set(instances)
    tests = [test for test in result.tests if test.instance_index in wanted]
    with suppress(TuningError, LinAlgError):  # None of the tests may have a value.
        if (
            len(tests) >= _FEWEST_TESTS
            and (surface := Surface(dataclasses.replace(result, tests=tests))).found
        ):
            return [result.space.decode(_lowest(surface))]
    return []


def _lowest(surface: Surface) -> np.ndarray:
    """A coordinate search from the best tested vector."""
    space, point = surface.space, surface.points[surface.predict(surface.points).losses().argmin()]
    # A loaded study does not know the functions given to `forbid`, so there only tested vectors are safe.
    if surface.settings.forbidding and not any(map(callable, space.forbidden)):
        return point
    for name in list(space) * _SWEEPS:
        line = cube.crossed(space, point[None], {name: cube.axis(space, name, _VALUES)}).reshape(
            -1, len(space)
        )
        line = np.vstack([point, line[space.allows_each(line)]])
        point = line[surface.predict(line).losses().argmin()]
    return point


def distinct(vectors: Iterable[Params]) -> list[Params]:
    found: list[Params] = []
    for params in vectors:
        if not any(alike(params, known) for known in found):
            found.append(dict(params))
    return found
