"""The runs' convergence curves on common steps, and the share of targets that they have reached."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.metrics import Curve
from tuning.benchmarking.scores import Scores
from tuning.report.plots.metrics import steps_of

_TARGETS = 51  # on each instance, as in COCO
_MOST_RUNS = 200  # of an algorithm on an instance; more would not change the picture


class Curves(NamedTuple):
    name: str
    kept: list[Curve]  # of all algorithms
    steps: np.ndarray
    sign: int  # 1 if the curves fall, and -1 if they rise
    # By algorithm and instance: a row for each run, with its best loss so far. Before it has one, and for a
    # run that failed or has no curve, that is infinite.
    losses: dict[str, dict[int | None, np.ndarray]]

    @classmethod
    def of(cls, scores: Scores, name: str) -> Self:
        grouped: dict[str, dict[int | None, list[Any]]] = {}
        for algorithm, entry in scores.entries.items():
            own = grouped[algorithm] = {index: [] for index in scores.instances}
            for tests in zip(*entry.runs, strict=True):  # seed by seed, so that a sample has every tuning
                if len(runs := own[tests[0].instance_index]) < _MOST_RUNS:
                    runs += [
                        one if isinstance(one := test.metrics.get(name), Curve) else None for test in tests
                    ]
        every = {
            algorithm: [one for runs in own.values() for one in runs if one]
            for algorithm, own in grouped.items()
        }
        kept = [curve for curves in every.values() for curve in curves]
        if len({type(curve) for curve in kept}) > 1:
            raise TuningError(
                f"Some runs give {name!r} as pairs, and others as a plain list. Give pairs in all."
            )
        steps = steps_of(kept)
        # The curves' own direction counts: an area is maximised, while its curve falls.
        sign = -1 if sum(curve.trend for curve in kept) > 0 else 1

        def rows(runs: list[Any]) -> np.ndarray:
            found = np.array([sign * one.at(steps) if one else np.full(len(steps), np.nan) for one in runs])
            return np.minimum.accumulate(np.where(np.isnan(found), np.inf, found), axis=1)

        losses = {
            one: {index: rows(runs) for index, runs in grouped[one].items()} for one in grouped if every[one]
        }
        return cls(name, kept, steps, sign, losses)

    def reached(self, targets: Sequence[float] | None) -> dict[str, np.ndarray]:
        """For each algorithm, the share of all pairs of run and target that is reached by each step."""
        shares = {algorithm: list[np.ndarray]() for algorithm in self.losses}
        for index in next(iter(self.losses.values())):
            every = np.vstack([own[index] for own in self.losses.values()])
            if np.isfinite(every).any():
                goals = np.sort(self._targets(every) if targets is None else self.sign * np.array(targets))
                for algorithm, own in self.losses.items():
                    shares[algorithm].append(1 - np.searchsorted(goals, own[index]).mean(0) / len(goals))
        return {algorithm: np.mean(rows, axis=0) for algorithm, rows in shares.items()}

    def _targets(self, losses: np.ndarray) -> np.ndarray:
        """From the median first value to the best of any run: on a log scale, unless some are negative."""
        finite = np.isfinite(losses)
        firsts = losses[np.arange(len(losses)), finite.argmax(1)][finite.any(1)]
        start, best, values = np.median(firsts), losses.min(), self.sign * losses[finite]
        if values.min() < 0 or not values.any():
            return np.linspace(start, best, _TARGETS)
        first, last = np.maximum(self.sign * np.array([start, best]), values[values > 0].min())
        return self.sign * np.geomspace(first, last, _TARGETS)
