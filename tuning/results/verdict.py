"""How the winner compares with the defaults, and whether it meets the requirements.

It is decided here alone. The summary, the pages and the JSON only word it.
"""

from dataclasses import dataclass
from typing import Literal, Self

from tuning.results.front import verdicts
from tuning.results.result import ResultData

Kind = Literal[
    "not compared", "nothing beat them", "fails more often", "fails less often", "better", "worse", "unsure"
]
Fulfilment = Literal["met", "not met", "unsure", "not checked"]

_FULFILMENTS: dict[bool | None, Fulfilment] = {True: "met", False: "not met", None: "unsure"}


@dataclass(frozen=True)
class Verdict:
    against_defaults: Kind
    measure: Literal["gain", "speedup"]  # what `figure` is: a difference in utility, or a ratio of times
    figure: tuple[float, float, float] | None  # with the ends of its 95% interval
    requirements: dict[str, Fulfilment]  # by metric
    missed_by_defaults: list[str]  # the required metrics whose bounds the defaults clearly break

    @classmethod
    def of(cls, result: ResultData) -> Self:
        gain, speedup = result.gain, result.speedup
        figure = speedup or (None if gain is None else (gain.utility, gain.utility_low, gain.utility_high))
        requirements: dict[str, Fulfilment] = {}
        missed = []
        if result.settings.requirements:  # They need the estimates of all metrics, which take time.
            for name, is_met in result.met.items():
                requirements[name] = _FULFILMENTS[is_met] if name in result.estimates else "not checked"
            of_defaults = verdicts(result.history, result.baselines, result.checks[1])
            missed = [name for name, is_met in of_defaults.items() if is_met is False]
        kind = _kind(result, figure, equal=1 if speedup else 0)
        return cls(kind, "speedup" if speedup else "gain", figure, requirements, missed)

    @property
    def fulfilment(self) -> Fulfilment:
        """Of all requirements together: that of the one that fares worst."""
        order: list[Fulfilment] = ["not met", "not checked", "unsure", "met"]
        return min(self.requirements.values(), key=order.index, default=order[-1])


def _kind(result: ResultData, figure: tuple[float, float, float] | None, equal: float) -> Kind:
    """`equal` is the figure of a winner that is just as good as the defaults."""
    winner, defaults = result.checks
    if not defaults or result.settings.further_objectives:  # No one figure compares trade-offs.
        return "not compared"
    if winner[: len(defaults)] == defaults:
        return "nothing beat them"
    ours, theirs = (sum(test.value is None for test in tests) for tests in result.checks)
    if result.settings.price is None and ours != theirs:  # The figure leaves such failures out.
        return "fails more often" if ours > theirs else "fails less often"
    if figure is None:
        return "not compared"
    _, low, high = figure
    return "better" if low > equal else "worse" if high < equal else "unsure"
