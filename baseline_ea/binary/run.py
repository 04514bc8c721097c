"""What a run on bit strings reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from baseline_ea.binary.search import Groups
from problems._packed import Integers, Reals

Stop = Literal["target", "evaluations", "seconds", "exhausted", "interrupt", "error"]


@dataclass(frozen=True, eq=False)
class Run:
    """The outcome of `solve` or `ils_ecga`. Values have the problem's own sign.

    It has the best `solution`, its `value` and the method it was `found_by`; whether it `solved` the problem,
    and its `first_hit`; the `evaluations` and each method's `shares`; the `curve` of improvements; and the
    `linkage` that each method has learnt.
    """

    solution: NDArray[Any]
    """The best solution: its bits, or for a real-valued problem its variables."""
    value: float
    solved: bool
    evaluations: int
    """Every call of the fitness function, to the end of the step that met the target."""
    first_hit: int | None
    """The number of the first evaluation that met the target."""
    found_by: str
    """The method that found `solution`."""
    stopped_by: Stop
    seconds: float
    seed: int
    shares: dict[str, int]
    """Each method's evaluations."""
    string: Integers = field(repr=False)
    """The bits of `solution`."""
    curve: Reals = field(repr=False)
    """A row for each improvement: the evaluation's number and the value."""
    linkage: dict[str, Groups] = field(repr=False)
    """For each method that learns linkage, the groups of bit positions that it found to belong together."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `run` holds its best so far.

    It is raised, not returned, so that it ends a loop of runs too, and no cut run passes for a whole one.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        run = self.run
        return f"The best of {run.evaluations:,} evaluations is {run.value}, at {run.solution.tolist()}."
