"""The winners' scores, and the comparisons that the benchmark makes among them. Lower is better."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from experiments.bench.tuners.peers import PEERS
from experiments.bench.tuners.records import BUDGETS, Tuning

RIVALS = tuple(name for name, peer in PEERS.items() if not peer.random)
RANDOM = tuple(name for name, peer in PEERS.items() if peer.random)
LEAST_REPEATS = 3  # With fewer, a peer would be the best by luck too often.
LEVEL = 0.05


class Best(NamedTuple):
    tuner: str
    median: float


class Comparison(NamedTuple):
    task: str
    budget: int
    peer: str
    p: float  # for "ours is worse"
    holm: float  # the same, corrected for the other comparisons made with it


class Scores:
    def __init__(self, tunings: Iterable[Tuning]) -> None:
        self._scores: dict[tuple[str, str, int], dict[int, float | None]] = defaultdict(dict)
        for tuning in tunings:
            self._scores[tuning.tuner, tuning.task, tuning.budget][tuning.repeat] = tuning.score

    def of(self, tuner: str, task: str, budget: int) -> list[float]:
        return [score for score in self._scores[tuner, task, budget].values() if score is not None]

    def refused(self, tuner: str, task: str, budget: int) -> bool:
        return None in self._scores[tuner, task, budget].values()

    def median(self, tuner: str, task: str, budget: int) -> float:
        """NaN where there are no scores."""
        return float(np.median(self.of(tuner, task, budget) or np.nan))

    def interval(self, tuner: str, task: str, budget: int) -> tuple[float, float]:
        """The median's exact interval of at least 95%. Below six scores there is none, so their range."""
        if len(scores := self.of(tuner, task, budget)) < 6:
            return min(scores, default=np.nan), max(scores, default=np.nan)
        low, high = stats.quantile_test(scores).confidence_interval(1 - LEVEL)
        return float(low), float(high)

    def best(self, task: str, budget: int = BUDGETS[-1], among: Sequence[str] = RIVALS) -> Best | None:
        known = [name for name in among if len(self.of(name, task, budget)) >= LEAST_REPEATS]
        medians = [Best(name, self.median(name, task, budget)) for name in known]
        return min(medians, key=lambda best: best.median, default=None)

    def level_from(self, tuner: str, task: str) -> int | None:
        """The least budget from which on the tuner's median is as good as the best peer's at the largest."""
        best, level = self.best(task), None
        for budget in reversed(BUDGETS):
            if not self.of(tuner, task, budget):
                continue
            if best is None or self.median(tuner, task, budget) > best.median:
                break
            level = budget
        return level

    def compare(self, tuner: str, cases: Iterable[tuple[str, int]], peers: Sequence[str]) -> list[Comparison]:
        """One-sided Mann-Whitney tests against each peer, for each task and budget where both have scores."""
        pairs = {
            (task, budget, peer): (ours, theirs)
            for task, budget in cases
            for peer in peers
            if (ours := self.of(tuner, task, budget)) and (theirs := self.of(peer, task, budget))
        }
        raw = [float(stats.mannwhitneyu(*pair, alternative="greater").pvalue) for pair in pairs.values()]
        return [Comparison(*key, p, adjusted) for key, p, adjusted in zip(pairs, raw, holm(raw), strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment (1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
