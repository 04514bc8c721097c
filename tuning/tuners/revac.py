"""REVAC, Nannen and Eiben's estimation of distribution algorithm (Smit and Eiben, section III.B)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.core.step import Step
from tuning.planning.protocols import Contest, Search


@checks.spellchecked
@dataclass(frozen=True)
class REVAC:
    """Draw `batch` children at a time from the best `parents` of a `population`; they replace the oldest.

    The defaults are the paper's 100, 50 and a `smoothing` of 5. With room for fewer than 150 vectors the
    population takes a third of the room, and the others shrink with it.
    """

    population: int | None = None
    parents: int | None = None
    smoothing: int | None = None
    batch: int = 1
    widens: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.counts(self, population=2, parents=1, smoothing=1)
        object.__setattr__(self, "batch", checks.whole("REVAC's batch", self.batch, 1))
        sizes = self._sizes(room=0)
        if max(sizes["parents"], self.batch) > sizes["population"]:
            raise TuningError(f"REVAC's parents and batch cannot exceed its population of {self.population}.")
        if sizes["smoothing"] > sizes["parents"]:
            raise TuningError(
                f"REVAC's smoothing ({self.smoothing}) cannot exceed its {sizes['parents']} parents."
            )

    def propose(self, search: Search) -> Contest:
        if not search.steps:
            sizes = self._sizes(search.room)
            points = search.sample(sizes["population"])
            for place, number in enumerate(search.starts[: sizes["parents"]]):
                points[place] = search.candidates[number].point
            return Contest(points, keep=sizes["parents"], state=sizes)
        sizes = search.state
        members, lows, highs = _model(search.steps, len(search.steps))
        count = min(self.batch, max(1, search.room))
        picks = search.rng.integers(len(lows), size=(count, len(search.space))), np.arange(len(search.space))
        children = 1 - np.abs(1 - np.abs(search.rng.uniform(lows[picks], highs[picks])))
        return Contest(children, rivals=members[count:], keep=sizes["parents"], state=sizes)

    def _sizes(self, room: int) -> dict[str, int]:
        least = max(4, self.batch, 2 * (self.parents or self.smoothing or 0))
        population = self.population or max(least, 100 if room >= 150 else room // 3)
        parents = self.parents or population // 2
        return {
            "population": population,
            "parents": parents,
            "smoothing": self.smoothing or max(1, parents // 10),
        }

    @staticmethod
    def trace(result: Any) -> "Trace":
        """How the densities narrowed during the study of a `Result`."""
        steps = [step for step in result.history.contests if step.ranking]
        if result.history.settings.tuner["name"] != "REVAC" or not steps:
            raise TuningError("Entropy and relevance need a study in which REVAC has ranked its population.")
        ends = np.unique(np.linspace(1, len(steps), 200).round().astype(int))
        models = [_model(steps, end)[1:] for end in ends]
        densities = [[density(*ends) for ends in zip(lows.T, highs.T, strict=True)] for lows, highs in models]
        names = list(result.history.settings.space)
        return Trace(
            tests=np.array([steps[end - 1].end for end in ends]),
            densities={name: [row[column] for row in densities] for column, name in enumerate(names)},
        )


@dataclass(frozen=True)
class Trace:
    """REVAC's model of each parameter at up to 200 moments of a study."""

    tests: np.ndarray  # spent by each moment
    densities: dict[str, list[tuple[np.ndarray, np.ndarray]]]  # edges in [0, 1], and heights between them

    @property
    def entropy(self) -> dict[str, np.ndarray]:
        """In bits: 0 for a uniform density, less for a narrower. Drift alone lowers it too."""
        return {name: np.array([entropy(*one) for one in series]) for name, series in self.densities.items()}

    @property
    def relevance(self) -> dict[str, np.ndarray]:
        """Each parameter's share of the summed entropy."""
        bits = {name: series - 1e-12 for name, series in self.entropy.items()}  # all uniform: equal shares
        total = sum(bits.values())
        return {name: series / total for name, series in bits.items()}


def _model(steps: Sequence[Step], end: int) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The population after `end` steps, oldest first, and the intervals that its parents give."""
    sizes = steps[end - 1].state
    size = sizes["population"]
    recent = steps[max(0, end - size) : end]
    members = [entrant for step in recent for entrant in step.entrants][-size:]
    points = np.concatenate([step.points for step in recent])[-size:]
    places = {candidate: place for place, candidate in enumerate(recent[-1].ranking)}
    best = np.argsort([places[member] for member in members], kind="stable")[: sizes["parents"]]
    return members, *intervals(points[best], sizes["smoothing"])


def intervals(parents: np.ndarray, smoothing: int) -> tuple[np.ndarray, np.ndarray]:
    """Each parent's `smoothing`-th lower and upper neighbour in each coordinate, mirrored at the bounds."""
    values, count = np.sort(parents, axis=0), len(parents)
    mirrored = np.concatenate([-values[::-1], values, 2 - values[::-1]])
    own = np.arange(count, 2 * count)
    return mirrored[own - smoothing], mirrored[own + smoothing]


def density(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The equal mixture of uniform intervals, reflected into [0, 1]: its edges and heights."""
    highs = np.maximum(highs, lows + 1e-12)
    edges = np.unique(np.concatenate([[0, 1], 1 - np.abs(1 - np.abs([*lows, *highs]))]))
    middles = (edges[:-1] + edges[1:])[:, None] / 2
    covers = sum((lows < image) & (image < highs) for image in (middles, -middles, 2 - middles))
    return edges, (covers / (highs - lows)).mean(1)


def entropy(edges: np.ndarray, heights: np.ndarray) -> float:
    return min(0.0, -float((np.diff(edges) * heights) @ np.log2(np.where(heights > 0, heights, 1))))
