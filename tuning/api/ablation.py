"""Ablation: from one vector to another by single changes, always the one that helps most."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import as_text, show
from tuning.api import arguments
from tuning.api.measured import SPARE, measure, run, tests_per_vector
from tuning.api.result import Result
from tuning.core.protocols import Contest, Search
from tuning.execution import Target
from tuning.models.estimate import Estimate
from tuning.space import Space, cube, stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
class Ablation:
    path: list[Stop]
    result: Result  # every test

    def plot(self) -> "Figure":
        from tuning.plots.measured import plot_ablation

        return plot_ablation(self)

    def __repr__(self) -> str:
        rows = [["Change", "Utility", "Gain"]]
        for stop in self.path:
            utility = "failed" if stop.estimate is None else show(stop.estimate.utility)
            rows.append([stop.label, utility, "-" if stop.gain is None else show(stop.gain)])
        return as_text([rows])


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
    count, vectors = tests_per_vector(tests, 10, options), (changes + 1) * (changes + 2) // 2 + 1
    result = run(
        target, space, Greedy(source.tolist(), goal.tolist()), count, count * vectors + SPARE, options
    )

    history = result.history
    step, path = history.contests[-1], list[Stop]()
    for number in step.entrants:
        candidate, before = history.candidates[number], path[-1] if path else None
        fresh = [test for slot, test in candidate.tests.items() if slot >= step.first_slot]
        estimate = measure(result, candidate.tests.values() if history.setup.deterministic else fresh)
        changed, gain = {}, None
        if before is not None:
            old, new = (stored.dump_params(space, params) for params in (before.params, candidate.params))
            changed = {name: candidate.params[name] for name in new if old.get(name) != new[name]}
            if before.estimate is not None and estimate is not None:
                gain = history.setup.sign * (before.estimate.utility - estimate.utility)
        path.append(Stop(changed, dict(candidate.params), estimate, gain))
    return Ablation(path, result)


@dataclass(frozen=True)
class Greedy:
    """Each contest tries every change that is left. The last measures the chosen path on fresh seeds."""

    source: list[float]
    goal: list[float]
    final_share: ClassVar[float] = 0.0

    def propose(self, search: Search) -> Contest | None:
        if search.state == "measured":
            return None
        goal, path = np.array(self.goal), [np.array(self.source)]
        for step in search.steps:
            path.append(step.points[step.entrants.index(step.ranking[0])])
        if (left := np.flatnonzero(path[-1] != goal)).size:
            moves = np.where(np.eye(len(goal), dtype=bool)[left], goal, path[-1])
            moves = moves[cube.usable(search.space, moves)]
            if len(left) > 1 and len(moves):
                return Contest(moves)
            path.append(goal)  # one change is left, or none can be made alone
        return Contest(path, fresh=True, state="measured")
