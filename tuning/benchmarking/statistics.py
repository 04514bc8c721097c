"""Tests and intervals that allow for the luck of tuning, of instances and of seeds.

    runs     an algorithm's losses, with an axis each for its tunings, the instances and the seeds
    units    what is drawn by chance besides the tunings: the instances if they are a sample, else the seeds

A test over instances alone would take a lucky tuning for a better algorithm, and one over tunings alone a
lucky instance. Clark's min F' ("The language-as-fixed-effect fallacy", 1973) joins the two:

    1 / F' = 1 / t_tunings^2 + 1 / t_units^2

where t_tunings is Welch's, on each tuning's mean, and t_units the paired one, on each unit's mean.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuning.comparison.significance import LEVEL

Figure = tuple[float, float, float]  # with the ends of its 95% interval


class Runs(NamedTuple):
    losses: np.ndarray
    is_tuned: bool  # if not, the first axis has one entry, and no luck


class Design(NamedTuple):
    sampled: bool  # whether the instances stand for others
    deterministic: bool

    def draws_instances(self, instances: int, seeds: int) -> bool:
        """Whether the instances are the units. With one seed, their differences cannot be told from noise."""
        return instances > 1 and (self.sampled or (seeds == 1 and not self.deterministic))


def linearised(losses: np.ndarray, quantile: float | None) -> np.ndarray:
    """Values whose mean over the seeds is the quantile, and whose scatter gives its standard error.

    They are the quantile plus its influence function. For the mean, they are the losses themselves.
    """
    if quantile is None:
        return losses
    width = min(quantile, 1 - quantile, losses.shape[2] ** -0.5)
    levels = [quantile - width, quantile, quantile + width]
    low, centre, high = np.quantile(losses, levels, axis=2, keepdims=True, method="hazen")
    signs = np.sign(losses - centre) / 2
    return centre + (signs - signs.mean(2, keepdims=True)) * (high - low) / (2 * width)


def p_overall(first: Runs, second: Runs, design: Design) -> tuple[float, float]:
    """The first's lead, whose sign alone counts, and its p-value. Each instance is scaled by its spread."""
    both = np.concatenate([first.losses, second.losses])
    spreads = both.std((0, 2), keepdims=True)
    spreads[spreads <= 1e-12 * np.abs(both).max((0, 2), keepdims=True)] = np.inf
    scaled = (one._replace(losses=(one.losses - both[:1, :, :1]) / spreads) for one in (first, second))
    _, instances, seeds = both.shape
    if not design.draws_instances(instances, seeds):
        return _pooled(*scaled, over_seeds=True, is_exact=design.deterministic)
    lead, p = _pooled(*scaled, over_seeds=False)
    # Scaling makes all large leads look alike, so that a few instances which agree by chance would pass. So
    # either the sign test must be able to reach that p, or the leads must agree in their own unit too.
    return lead, max(p, min(2.0 ** (1 - instances), _pooled(first, second, over_seeds=False)[1]))


def wins(first: Runs, second: Runs, design: Design) -> tuple[int, int]:
    """On how many instances the first is significantly better, and on how many worse."""
    leads, p = _min_f(first, second, design.deterministic)
    return int(((p <= LEVEL) & (leads > 0)).sum()), int(((p <= LEVEL) & (leads < 0)).sum())


def _pooled(first: Runs, second: Runs, *, over_seeds: bool, is_exact: bool = False) -> tuple[float, float]:
    """The test over all instances. Its units are the seeds, or else the instances."""
    sides = [one.losses.mean(1 if over_seeds else 2)[:, None] for one in (first, second)]
    leads, p = _min_f(Runs(sides[0], first.is_tuned), Runs(sides[1], second.is_tuned), is_exact)
    return float(leads[0]), float(p[0])


def _min_f(first: Runs, second: Runs, is_exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """A lead and a p-value for each place of the middle axis. The last has the units, unless `is_exact`."""
    from scipy.special import stdtr

    sizes = np.abs(np.concatenate([first.losses, second.losses])).max((0, 2)).clip(1e-300)[:, None]
    ours, theirs = first.losses / sizes, second.losses / sizes  # so that rounding errors can be told
    by_unit = theirs.mean(0) - ours.mean(0)
    samples = [table.mean(2).T for table, one in ((ours, first), (theirs, second)) if one.is_tuned]
    samples += [] if is_exact else [by_unit]
    leads, counts = by_unit.mean(1), np.array([sample.shape[1] for sample in samples])[:, None]
    if (counts < 2).any():
        return leads, np.ones(len(leads))
    variances = np.array([sample.var(1, ddof=1) for sample in samples]).reshape(-1, len(leads)) / counts
    total = variances.sum(0)
    with np.errstate(all="ignore"):
        freedom = 1 / ((variances / total) ** 2 / (counts - 1)).sum(0)
        p = 2 * stdtr(freedom, -np.abs(leads) / np.sqrt(total))
    # Outcomes that are all equal, such as wins, may still be chance. The sign test says how easily.
    p[total < 1e-28] = 0.0 if is_exact else 2.0 ** (1 - by_unit.shape[1])
    return leads, np.where(np.abs(leads) < 1e-14, 1.0, p)


def effect(first: np.ndarray, second: np.ndarray) -> float:
    """Vargha and Delaney's A: the chance that a run of the first beats one of the second on its instance."""
    from scipy.stats import rankdata

    ours, theirs = (one.transpose(1, 0, 2).reshape(one.shape[1], -1) for one in (first, second))
    ranks = rankdata(np.hstack([theirs, ours]), axis=1)[:, : theirs.shape[1]]
    return float((ranks.mean() - (theirs.shape[1] + 1) / 2) / ours.shape[1])


def over_tunings(figures: Sequence[Figure], is_tuned: bool) -> Figure:
    """The mean of the tunings' figures, whose own intervals allow for instances and seeds.

    On each side, their mean margin and Student's margin over the tunings add up as squares.
    """
    from scipy.special import stdtrit

    centres, lows, highs = np.array(figures).T
    luck = math.inf if is_tuned else 0.0
    if (count := len(centres)) > 1:
        size = np.abs(centres).max() or 1.0
        luck = stdtrit(count - 1, 0.975) * size * (centres / size).std(ddof=1) / math.sqrt(count)
    below, above = np.hypot([(centres - lows).mean(), (highs - centres).mean()], luck)
    return float(centres.mean()), float(centres.mean() - below), float(centres.mean() + above)
