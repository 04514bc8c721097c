"""Tests of whether samples of losses differ. Lower is better throughout."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
_LARGEST_EXACT = 25  # repeats; above it the normal approximation is close, and far quicker


class Pair(NamedTuple):
    first: str  # the one that did better, or as well
    second: str
    effect: float  # Vargha and Delaney's A: the chance that a repeat of `first` beats one of `second`
    p: float
    adjusted: float  # by Holm's method, over all pairs

    @property
    def differs(self) -> bool:
        return self.adjusted <= LEVEL


def pairwise(losses: Mapping[str, Sequence[float]]) -> list[Pair]:
    """Test every two samples against each other.

    Variants share their repeat seeds, yet the test is unpaired. Tuners soon part ways, so pairing gains
    little, and with ten repeats a signed-rank test could never pass Holm's correction for eight variants.
    """
    tested = []
    for one, other in itertools.combinations(losses, 2):
        effect, p = mann_whitney(losses[one], losses[other])
        tested.append((one, other, effect, p) if effect >= 0.5 else (other, one, 1 - effect, p))
    adjusted = holm([p for *_, p in tested])
    return [Pair(*test, p) for test, p in zip(tested, adjusted, strict=True)]


def mann_whitney(one: Sequence[float], other: Sequence[float]) -> tuple[float, float]:
    """The chance that a value of `one` is the lower, with ties as halves, and the two-sided p-value."""
    from scipy.stats import mannwhitneyu

    distinct = len({*one, *other})
    if distinct == 1:
        return 0.5, 1.0
    exact = distinct == len(one) + len(other) and max(len(one), len(other)) <= _LARGEST_EXACT
    test = mannwhitneyu(other, one, method="exact" if exact else "asymptotic")
    # With ties and few values, the approximation can claim more than any ordering could show.
    return float(test.statistic) / (len(one) * len(other)), max(float(test.pvalue), least_p(one, other))


def least_p(one: Sequence[float], other: Sequence[float]) -> float:
    """The p-value of samples of these sizes that do not overlap at all."""
    return min(1.0, 2 / math.comb(len(one) + len(other), len(one)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, which bound the chance of any false difference."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def friedman(ranks: np.ndarray) -> float:
    """The p-value of Friedman's test, corrected for ties. `ranks` has a row for each task.

    scipy's version refuses two columns, and gives NaN where all are tied.
    """
    from scipy.special import chdtrc

    variants = ranks.shape[1]
    centred = ranks - (variants + 1) / 2
    if not centred.any():
        return 1.0
    return float(chdtrc(variants - 1, (variants - 1) * (centred.sum(0) ** 2).sum() / (centred**2).sum()))


def critical_difference(variants: int, tasks: int) -> float:
    """The least gap in mean rank that Nemenyi's test calls a difference (as Demsar, 2006, applies it)."""
    from scipy.stats import studentized_range

    quantile = float(studentized_range.ppf(1 - LEVEL, variants, np.inf))
    return quantile * math.sqrt(variants * (variants + 1) / (12 * tasks))


def alike(ranking: Sequence[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    """The longest stretches of a ranking in which no two differ. `differ` gets the better one first."""
    groups: list[list[str]] = []
    for start in range(len(ranking)):
        group: list[str] = []
        for name in ranking[start:]:
            if any(differ(better, name) for better in group):
                break
            group.append(name)
        if len(group) > 1 and not (groups and group[-1] == groups[-1][-1]):
            groups.append(group)
    return groups


def rates_differ(failures: Sequence[int], tests: int) -> bool:
    """Pearson's test of whether some vectors fail more often than others, each in as many `tests`."""
    from scipy.stats import chi2_contingency

    table = [[count, tests - count] for count in failures]
    return len(set(failures)) > 1 and bool(chi2_contingency(table, correction=False).pvalue < LEVEL / 5)
