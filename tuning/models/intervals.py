"""95% intervals on plain arrays. *Margins* are how far one reaches below and above its centre.

`strata` numbers each value's instance from 0, without gaps. Every instance weighs the same.
"""

import math

import numpy as np

_TAIL = 0.025  # each side of a 95% interval
_Z = 1.96  # the normal deviate of that tail
_RESAMPLES = 2_000
_FEWEST_RESAMPLED = 6  # as for the sign test, which accepts any median from fewer
_FEWEST_BEYOND = 1.5  # values on each side of a quantile; with fewer, a bootstrap's interval is too narrow
_UNSEEN_SPREAD = 1.25  # on the variation of finished runs, which lack the long ones that were cut off
NEAR = 0.25  # of the timeout; runs that are all shorter give no reason to expect one


def mean_margins(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For the mean of the strata's means.

    Each side is the longer of Student's and Hall's (1992, "On the removal of skewness by transformation"):
    a sample's skew is too unsure to shorten a side by.
    """
    from scipy.special import stdtrit

    if len(values) < 2:
        return np.full(2, math.inf)
    size = float(np.abs(values).max()) or 1.0  # dividing by it keeps cubes finite
    values, counts = values / size, np.bincount(strata)
    parts = (values - (np.bincount(strata, values) / counts)[strata]) / (len(counts) * counts[strata])
    variances = np.bincount(strata, parts**2) * counts / (counts - 1)
    error = math.sqrt(variances.sum())
    if error < 1e-15:
        return np.zeros(2)
    shares = variances / variances.sum()
    t = float(stdtrit(1 / (shares**2 / (counts - 1)).sum(), 1 - _TAIL))  # Welch and Satterthwaite
    skew = float(((parts / error) ** 3).sum())  # of the mean itself

    def hall(level: float) -> float:
        return level if abs(skew) < 1e-9 else 3 / skew * (math.cbrt(1 + skew * (level - skew / 6)) - 1)

    return np.array([size * error * max(t, hall(t)), size * error * max(t, -hall(-t))])


def share_margins(share: float, total: int) -> np.ndarray:
    """Clopper and Pearson's, for the share of `total` trials that succeeded."""
    from scipy.special import betaincinv

    count = round(share * total, 9)
    low = betaincinv(count, total - count + 1, _TAIL) if count > 0 else 0.0
    high = betaincinv(count + 1, total - count, 1 - _TAIL) if count < total else 1.0
    return np.array([share - low, high - share])


def paired_share_margins(won: float, lost: float, total: int) -> np.ndarray:
    """For `won - lost`: the shares of `total` pairs in which only one side, or only the other, succeeded.

    Bonett and Price (2012) add one pair of each kind, so pairs that all agree still leave a margin.
    """
    first, second = ((share * total + 1) / (total + 2) for share in (won, lost))
    margin = _Z * math.sqrt((first + second - (first - second) ** 2) / (total + 2))
    shift = first - second - (won - lost)
    return np.array([margin - shift, margin + shift])


def timeout_margins(times: np.ndarray, strata: np.ndarray, timeout: float, variation: float) -> np.ndarray:
    """For the share of runs that time out. Those that did have `timeout` as their time.

    The margins are Clopper and Pearson's, over the instances on which a run came `NEAR` the timeout, as one
    must. If none reached it, the chance is at most that under a shifted exponential distribution. Its
    coefficient of `variation` is given, and its mean is as high as the instance's few tests leave open.
    """
    counts = np.bincount(strata)
    observed, means = (np.bincount(strata, column) / counts for column in (times >= timeout, times))
    near = np.bincount(strata, times >= NEAR * timeout) > 0
    counts, observed, variation = counts[near], observed[near], max(_UNSEEN_SPREAD * variation, 1e-9)
    means = means[near] * np.exp(_Z * variation / np.sqrt(counts))
    chances = np.exp(-np.maximum(1 + (timeout - means) / (variation * means), 0))
    below, above = share_margins(observed.mean(), counts.sum())
    return near.mean() * np.array([below, above if observed.any() else min(above, chances.mean())])


def quantile_ends(values: np.ndarray, weights: np.ndarray, count: int, quantile: float) -> np.ndarray:
    """The order statistics between which the sign test accepts a quantile, for `count` independent draws."""
    from scipy.special import bdtr

    below, above = ((bdtr(np.arange(count), count, p) <= _TAIL).sum() for p in (quantile, 1 - quantile))
    order = np.argsort(values)
    ranks = np.append(0, count * np.cumsum(weights[order]) / weights.sum())
    padded = np.array([-math.inf, *values[order], math.inf])
    return padded[np.searchsorted(ranks, [below - 0.5, count - above + 0.5])]


def resampled_quantiles(
    rows: np.ndarray, weights: np.ndarray, units: np.ndarray, quantile: float
) -> np.ndarray | None:
    """Each row's quantile in the same bootstrap samples of the columns; None if there are too few.

    `units` numbers the columns: those with one number are drawn together.
    """
    count = units.max() + 1
    if count < _FEWEST_RESAMPLED or round(count * min(quantile, 1 - quantile), 9) < _FEWEST_BEYOND:
        return None
    rng, orders = np.random.default_rng(0), np.argsort(rows)
    found = []
    for _ in range(10):  # in parts, which bounds the memory
        drawn = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES // 10)[:, units] * weights
        sums = np.cumsum(drawn[:, orders], axis=-1)
        places = (sums < quantile * sums[..., -1:]).sum(-1)
        found.append(np.take_along_axis(np.sort(rows), places.T, axis=1))
    return np.hstack(found)


def percentile_ends(resampled: np.ndarray, centre: float) -> np.ndarray:
    low, high = np.quantile(resampled, [_TAIL, 1 - _TAIL], method="inverted_cdf")
    return np.array([min(low, centre), max(high, centre)])
