"""Regret, the benchmark's measure, and the statistics made from it. Lower is better.

regret = (winner's score - floor) / (random-5's median score at 1,000 tests - floor), clipped to 0.04..8
"""

import functools
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.bench.tuners.records import BUDGETS, Tuning
from tuning import TuningError

FLOORS = Path(__file__).with_name("floors.json")
RANDOM = "random-5"
MARGIN = 0.05  # between the floor and the best score, as a share of the way from that to random search's
_LEAST, _MOST = 0.04, 8  # so that no single tuning decides a geometric mean
_RESAMPLES = 2_000
SCALES: dict[str, Callable[[float], float]] = {"log": math.log, "linear": float}

Sample = Mapping[int, float]  # one tuner's scores or regrets on one task, by seed


class Estimate(NamedTuple):
    """With a 95% percentile bootstrap interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "{:.2f} ({:.2f} to {:.2f})".format(*self)


def fix_floors(stored: Sequence[Tuning], tasks: Iterable[str], path: Path = FLOORS) -> None:
    """Give a floor, and random search's median, to the tasks that have none. The others keep theirs."""
    fixed = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    for task in (task for task in tasks if task not in fixed):
        if not (random := Results(stored).scores(RANDOM, task, BUDGETS[-1])):
            raise TuningError(f"The floor of {task} needs random search's results: use --run-peer {RANDOM}.")
        best = min(old.score for old in stored if old.task == task and old.score is not None)
        median = statistics.median(random.values())
        fixed[task] = {"floor": best - MARGIN * (median - best), "random": median}
    path.write_text(json.dumps(fixed, indent=2) + "\n", encoding="utf-8")


@functools.cache
def _floors() -> dict[str, dict[str, float]]:
    return json.loads(FLOORS.read_text(encoding="utf-8"))


def regrets(task: str, scores: Sample) -> Sample:
    if task not in _floors():
        raise TuningError(f"The task {task} has no floor. Run the peers on it, and then use --fix-floors.")
    floor, random = _floors()[task]["floor"], _floors()[task]["random"]
    return {
        seed: min(max((score - floor) / (random - floor), _LEAST), _MOST) for seed, score in scores.items()
    }


class Results:
    """Tunings, by tuner, task and budget. A benchmark with another measure of regret has a subclass."""

    average_name = "geometric mean"
    scale = "log"  # on which regrets are averaged, interpolated and drawn

    def __init__(self, tunings: Iterable[Tuning]) -> None:
        self._scores: dict[tuple[str, str, int], dict[int, float | None]] = defaultdict(dict)
        for tuning in tunings:
            self._scores[tuning.tuner, tuning.task, tuning.budget][tuning.repeat] = tuning.score

    def refused(self, tuner: str, task: str, budget: int) -> bool:
        return None in self._scores[tuner, task, budget].values()

    def scores(self, tuner: str, task: str, budget: int) -> Sample:
        return {seed: score for seed, score in self._scores[tuner, task, budget].items() if score is not None}

    def regrets(self, tuner: str, tasks: Sequence[str], budget: int) -> list[Sample]:
        """A sample for each task, or none at all if one is missing: a mean of the rest would not compare."""
        samples = [self.as_regrets(task, self.scores(tuner, task, budget)) for task in tasks]
        return samples if all(samples) else []

    def as_regrets(self, task: str, scores: Sample) -> Sample:
        return regrets(task, scores)

    def average(self, samples: Sequence[Sample]) -> Estimate:
        return geometric_mean(samples)


def mean(samples: Sequence[Sample]) -> Estimate:
    """Each task weighs the same, whatever its number of seeds. The bootstrap resamples seeds within tasks."""
    rng = np.random.default_rng(0)
    return _estimate([_means(sample, rng) for sample in samples])


def difference(samples: Sequence[Sample], others: Sequence[Sample]) -> Estimate:
    """Of two means. Where both have the same seeds, the bootstrap resamples them in pairs."""
    rng = np.random.default_rng(0)
    return _estimate(
        [
            _means({seed: own[seed] - other[seed] for seed in own}, rng)
            if own.keys() == other.keys()
            else _means(own, rng) - _means(other, rng)
            for own, other in zip(samples, others, strict=True)
        ]
    )


def geometric_mean(samples: Sequence[Sample]) -> Estimate:
    return Estimate(*map(math.exp, mean(_logs(samples))))


def ratio(samples: Sequence[Sample], others: Sequence[Sample]) -> Estimate:
    """Of two geometric means."""
    return Estimate(*map(math.exp, difference(_logs(samples), _logs(others))))


def _logs(samples: Sequence[Sample]) -> list[Sample]:
    return [{seed: float(np.log(value)) for seed, value in sample.items()} for sample in samples]


def _means(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """The mean of the sample, and then of each resample."""
    values = np.array([sample[seed] for seed in sorted(sample)])
    return np.append(values.mean(), rng.choice(values, (_RESAMPLES, len(values))).mean(axis=1))


def _estimate(by_task: list[np.ndarray]) -> Estimate:
    means = np.mean(by_task, axis=0)
    return Estimate(float(means[0]), *np.quantile(means[1:], [0.025, 0.975]).tolist())


def budget_to_reach(curve: Mapping[int, float], goal: float, scale: str = "log") -> float:
    """The budget from which on a curve of regrets is at or below `goal`.

    The interpolation takes budgets on a log scale, and regrets on `scale`.
    The result is the least budget if the whole curve is, and infinite if the curve ends above the goal.
    """
    above = max((budget for budget, regret in curve.items() if regret > goal), default=None)
    if above is None:
        return min(curve)
    if above == max(curve):
        return math.inf
    below = min(budget for budget in curve if budget > above)
    start, end, wanted = map(SCALES[scale], (curve[above], curve[below], goal))
    return above * (below / above) ** ((start - wanted) / (start - end))
