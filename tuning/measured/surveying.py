"""A survey: tests spread evenly over the space, to study a landscape without tuning."""

from dataclasses import dataclass
from typing import Any, ClassVar

from tuning.execution import Target
from tuning.landscape import cube
from tuning.measured.running import run
from tuning.results.result import Result
from tuning.space import Space
from tuning.tuners import Contest, Search

_ROUNDS = 12  # at least, each with a seed of its own


def survey(target: Target, space: Space, *, budget: int, **options: Any) -> Result:
    """Spend `budget` tests along a Sobol sequence; the result's `landscape()` models them.

    `options` are those of `tune`. A larger budget extends a stored survey.
    """
    return run(target, space, Survey(), 1, budget, options)


@dataclass(frozen=True)
class Survey:
    final_share: ClassVar[float] = 0.0

    def propose(self, search: Search) -> Contest:
        setup = search.history.setup
        batch, done = search.state or (max(4, search.room // max(_ROUNDS, len(setup.instances))), 0)
        # The study runs its incumbent in every round. A second such vector tells seeds' effects from noise.
        again = search.steps[0].entrants[:1] if search.steps and batch >= 10 else []
        count = max(1, min(batch, search.room - len(again) - bool(search.steps)))
        points = cube.sobol(done + count, len(search.space), setup.seed)[done:]
        allowed = cube.made_allowed(search.space, points, search.rng)
        return Contest(allowed, again, fresh=True, state=[batch, done + count])
