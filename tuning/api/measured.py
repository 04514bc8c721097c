"""Studies that measure the utility, and pick and validate no winner.

A survey samples the whole space. A scan tests a grid over one or two parameters, with the others held.
An ablation goes from one vector to another by single changes, always the one that helps most.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from tuning._base import checks
from tuning._base.display import Block, Displayed, Table
from tuning._base.errors import CallError, TuningError
from tuning._base.records import Params
from tuning._base.text import show
from tuning.api import arguments
from tuning.api.result import Result
from tuning.api.running import tune
from tuning.core import keywords
from tuning.core.objectives import only_objective_of
from tuning.estimators import Repeat
from tuning.execution import Target
from tuning.models.estimate import Estimate
from tuning.planning.protocols import Contest, Search
from tuning.results import estimates
from tuning.space import Choice, Space, cube, stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OPTIONS = (
    *("seed", "objective", "maximize", "instances", "deterministic", "utility", "penalty"),
    *("workers", "timeout", "path", "accept_changed_target", "progress"),
)
# Room in a plan's budget for outage checks, which would otherwise push out its last tests.
_SPARE = 10

_ROUNDS = 12  # of a survey at least, each with a seed of its own


def survey(target: Target, space: Space, *, budget: int, **options: Any) -> Result:
    """Spend `budget` tests along a Sobol sequence; the result's `landscape()` models them.

    `options` are those of `tune`. A larger budget extends a stored survey.
    """
    return _run(target, space, Survey(), 1, budget, options)


@dataclass(frozen=True)
class Survey:
    stored_name: ClassVar[str] = "survey"
    final_share: ClassVar[float] = 0.0

    def propose(self, search: Search) -> Contest:
        settings = search.settings
        batch, done = search.state or (max(4, search.room // max(_ROUNDS, len(settings.instances))), 0)
        # The study runs its incumbent in every round. A second such vector tells seeds' effects from noise.
        again = search.steps[0].entrants[:1] if search.steps and batch >= 10 else []
        count = max(1, min(batch, search.room - len(again) - bool(search.steps)))
        points = cube.sobol(done + count, len(search.space), settings.seed)[done:]
        allowed = cube.made_allowed(search.space, points, search.rng)
        return Contest(allowed, again, fresh=True, state=[batch, done + count])


@dataclass(frozen=True, repr=False, eq=False)
class Scan(Displayed):
    """What `scan` gives: the grid's `values`, and the arrays `utility`, `low` and `high`. `plot` draws them.

    Arrays have an axis for each parameter, and NaN where a vector is forbidden or always failed.
    """

    names: tuple[str, ...]
    values: tuple[list[Any], ...]
    units: tuple[np.ndarray, ...]  # the same, in the unit cube
    through: Params
    utility: np.ndarray  # a failed test counts as the penalty, and without one is left out
    low: np.ndarray  # its 95% interval
    high: np.ndarray
    result: Result  # every test

    def plot(self) -> "Figure":
        from tuning.report.plots import landscape  # matplotlib is slow to import

        ends = np.array([self.low, self.high])
        return landscape.scan(self.result.settings, self.names, self.units, self.utility, ends)

    def blocks(self) -> list[Block]:
        top = ["Utility"] if len(self.names) == 1 else list(map(show, self.values[1]))
        rows = [
            [show(value), *("-" if np.isnan(one) else show(one) for one in row)]
            for value, row in zip(self.values[0], self.utility.reshape(-1, len(top)).tolist(), strict=True)
        ]
        return [Table.of([" \\ ".join(map(show, self.names)), *top], *rows)]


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
    if not (allowed := space.allows_each(nodes)).any():
        raise TuningError("Every vector of this scan is forbidden.")
    count = _tests_per_vector(tests, 5, options)
    budget = count * int(allowed.sum()) + _SPARE
    result = _run(target, space, Grid(nodes[allowed].tolist()), count, budget, options)

    figures = np.full((len(nodes), 3), np.nan)
    for place, number in zip(np.flatnonzero(allowed), result.history.steps[0].entrants, strict=True):
        if (estimate := _measure(result, result.history.candidates[number].tests.values())) is not None:
            figures[place] = estimate.utility, estimate.utility_low, estimate.utility_high
    utility, low, high = figures.T.reshape(3, *map(len, axes.values()))
    values = tuple(cube.values_at(space, name, units) for name, units in axes.items())
    return Scan(names, values, tuple(axes.values()), held, utility, low, high, result)


def _axes(space: Space, names: tuple[str, ...], held: Params, points: Any) -> dict[str, np.ndarray]:
    if not isinstance(points, Mapping):
        return {name: cube.axis(space, name, checks.whole("points", points, 2)) for name in names}
    has_values = all(np.iterable(values) and list(values) for values in points.values())
    if set(points) != set(names) or not has_values:
        raise TuningError(f"points must be a number, or give a list of values for each of {list(names)}.")
    return {name: np.unique([_unit(space, name, value, held) for value in points[name]]) for name in names}


def _unit(space: Space, name: str, value: Any, held: Params) -> float:
    parameter = space[name]
    value = parameter.check(f"{name!r} in points", value)
    if not isinstance(parameter, Choice):
        low, high = parameter.bounds(held)
        if not low <= value <= high:
            raise TuningError(f"{name!r} in points is {value!r}, but its bounds are {low} and {high}.")
    return parameter.encode(value, held)


@dataclass(frozen=True)
class Grid:
    points: list[list[float]]
    stored_name: ClassVar[str] = "scan"
    final_share: ClassVar[float] = 0.0

    @property
    def batch(self) -> int:
        """The first round visits every node: a failing corner must not pass for a broken target."""
        return len(self.points)

    def propose(self, search: Search) -> Contest | None:
        return None if search.steps else Contest(self.points)


class Stop(NamedTuple):
    changed: Params  # the values that are new at this stop; empty at the start
    params: Params
    estimate: Estimate | None  # from seeds that played no part in choosing the path; None if all failed
    gain: float | None  # in utility over the stop before; positive is better

    @property
    def label(self) -> str:
        changes = (f"{show(name)} = {show(value)}" for name, value in self.changed.items())
        return ", ".join(changes) or "Start"


@dataclass(frozen=True, repr=False, eq=False)
class Ablation(Displayed):
    """What `ablation` gives. Each stop of `path` has the values that `changed`, its `estimate` and `gain`."""

    path: list[Stop]
    result: Result  # every test

    def plot(self) -> "Figure":
        from tuning.report.plots import landscape  # matplotlib is slow to import

        labels, estimates = [stop.label for stop in self.path], [stop.estimate for stop in self.path]
        return landscape.ablation(self.result.settings, labels, estimates)

    def blocks(self) -> list[Block]:
        rows = [["Change", "Utility", "Gain"]]
        for stop in self.path:
            utility = "failed" if stop.estimate is None else show(stop.estimate.utility)
            rows.append([stop.label, utility, "-" if stop.gain is None else show(stop.gain)])
        return [Table.of(*rows)]


def ablation(
    target: Target,
    space: Space,
    start: Mapping[str, Any],
    end: Mapping[str, Any],
    *,
    tests: int | None = None,
    **options: Any,
) -> Ablation:
    """Show which changes bought the gain from `start`, usually the defaults, to `end`, usually the winner.

    Each vector gets `tests` tests: by default 10, or one for each instance if that is more. With k parameters
    to change, at most (k + 1)(k + 2) / 2 + 1 vectors are tested. `options` are those of `tune`.
    """
    first, last = arguments.space_of(space).check(start, "start"), space.check(end, "end")
    # A parameter that only one of the two uses has that one's value all along the path.
    source = np.where([name in first for name in space], space.encode(first), space.encode(last))
    goal = np.where([name in last for name in space], space.encode(last), source)
    if not (changes := int((source != goal).sum())):
        raise TuningError("start and end are the same vector, so there is no path between them.")
    count, vectors = _tests_per_vector(tests, 10, options), (changes + 1) * (changes + 2) // 2 + 1
    plan = Greedy(source.tolist(), goal.tolist())
    result = _run(target, space, plan, count, count * vectors + _SPARE, options)

    history = result.history
    step, path = history.contests[-1], list[Stop]()
    for number in step.entrants:
        candidate, before = history.candidates[number], path[-1] if path else None
        fresh = [test for pair, test in candidate.tests.items() if pair >= step.first_pair]
        estimate = _measure(result, candidate.tests.values() if history.settings.deterministic else fresh)
        changed, gain = {}, None
        if before is not None:
            old, new = (stored.dump_params(space, params) for params in (before.params, candidate.params))
            changed = {name: candidate.params[name] for name in new if old.get(name) != new[name]}
            if before.estimate is not None and estimate is not None:
                gain = history.settings.sign * (before.estimate.utility - estimate.utility)
        path.append(Stop(changed, dict(candidate.params), estimate, gain))
    return Ablation(path, result)


@dataclass(frozen=True)
class Greedy:
    """Each contest tries every change that is left. The last measures the chosen path on fresh seeds."""

    source: list[float]
    goal: list[float]
    stored_name: ClassVar[str] = "ablation"
    final_share: ClassVar[float] = 0.0

    def propose(self, search: Search) -> Contest | None:
        if search.state == "measured":
            return None
        goal, path = np.array(self.goal), [np.array(self.source)]
        for step in search.steps:
            path.append(step.points[step.entrants.index(step.ranking[0])])
        if (left := np.flatnonzero(path[-1] != goal)).size:
            moves = np.where(np.eye(len(goal), dtype=bool)[left], goal, path[-1])
            moves = moves[search.space.allows_each(moves)]
            if len(left) > 1 and len(moves):
                return Contest(moves)
            path.append(goal)  # one change is left, or none can be made alone
        return Contest(path, fresh=True, state="measured")


def _run(
    target: Target,
    space: Space,
    plan: "Survey | Grid | Greedy",
    tests: int,
    budget: int,
    options: dict[str, Any],
) -> Result:
    for word in options:
        if word not in _OPTIONS:
            raise CallError(f"There is no keyword {word!r} here. {checks.suggestion(word, _OPTIONS)}")
    aim = options.get("objective"), options.get("maximize", False), options.get("penalty")
    only_objective_of(plan.stored_name, *aim, target)
    options = options | {"tuner": plan, "estimator": Repeat(tests), "validation": 0, "capping": False}
    return tune(target, space, budget=budget, **options)


def _tests_per_vector(tests: int | None, usual: int, options: dict[str, Any]) -> int:
    """As many as were asked for, or else the usual number, raised to visit every instance."""
    if tests is not None:
        return checks.whole("tests", tests, 1)
    instances = len(keywords.instances_of("instances", options.get("instances")))
    return max(1 if options.get("deterministic") else usual, instances)


def _measure(result: Result, numbers: Iterable[int]) -> Estimate | None:
    """The estimate from some of a study's tests."""
    tests = [result.history.tests[number] for number in numbers]
    return estimates.of_metric(result.history, result.settings.objective, tests, tests)
