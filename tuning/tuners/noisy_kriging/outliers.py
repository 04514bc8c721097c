"""Losses far above the rest. They would spoil a Gaussian process, and yet count in full in a mean.

So the process gets them lowered to a fence, and what is cut off is averaged over the leaves of a tree. That
is only for runs that go wrong now and then. A region where all runs are poor is the process's to model.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from tuning.models.failure_tree import Regions
from tuning.tuners.noisy_kriging.rows import Rows

_FEWEST = 10  # rows of an instance among which one can stand out
_FAR = 4  # times as far from the best loss as the rest: the better 90%, or all below a gap in the worse half
_NEIGHBOURS = 3
_NEAR = 0.15  # the kernel's width along each feature
_EVIDENCE = 3  # outliers that give a leaf a rate, if it is no riskier than the others
_OWN_TESTS = 10  # tests of a vector's own that weigh as much as its leaf


class Outliers:
    """`fenced` has the losses for the process. Earlier rows are fenced too, but add nothing."""

    def __init__(self, seen: Rows) -> None:
        by_share, by_gap = np.full((2, len(seen.losses)), np.inf)
        for instance in np.unique(seen.instances):
            rows = seen.instances == instance
            by_share[rows], by_gap[rows] = _fences(seen.losses[rows])
        fences, self.fenced = np.minimum(by_share, by_gap), np.minimum(seen.losses, by_share)
        fresh = np.flatnonzero(seen.instances >= 0)
        is_far = seen.losses[fresh] > fences[fresh]
        self._regions = None
        if not is_far.any():
            return
        features, self._candidates = seen.features[fresh], seen.candidates[fresh]
        self._regions = Regions.of(features, is_far, seen.seeds[fresh], self._candidates, final=False)
        self._leaves, places = np.unique(self._regions.tree.leaves(features), return_inverse=True)
        sizes = np.bincount(places)
        nearest = KDTree(features).query(features, min(_NEIGHBOURS + 1, len(features)))[1]
        is_usual = (np.bincount(places, is_far) >= sizes / 2)[places] | (is_far[nearest].mean(1) > 0.5)
        is_rare = is_far & ~is_usual
        self.fenced[fresh[is_rare]] = fences[fresh[is_rare]]
        self._features, self._excess = features, (seen.losses - self.fenced)[fresh] * is_rare
        is_risky = np.isin(self._leaves, list(self._regions.riskier))
        is_known = (np.bincount(places, is_rare) >= _EVIDENCE) | is_risky
        self._means = is_known * np.bincount(places, self._excess) / sizes

    def added(self, features: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        """What they add to the mean at each point. Those of `candidates` weigh their own tests too."""
        if self._regions is None:
            return np.zeros(len(features))
        added = np.equal.outer(self._regions.tree.leaves(features), self._leaves) @ self._means
        # A tree's border may pass just beside many outliers, so those nearby count whatever their leaf.
        near = np.exp(-cdist(features, self._features, "sqeuclidean") / (2 * _NEAR**2 * features.shape[1]))
        nearby = near @ self._excess / (near.sum(1) + _OWN_TESTS)
        added = np.maximum(added, nearby * (near @ (self._excess > 0) >= _EVIDENCE / 2))
        if candidates is None:
            return added
        own = np.equal.outer(candidates, self._candidates)
        return (_OWN_TESTS * added + own @ self._excess) / (_OWN_TESTS + own.sum(1))


def _fences(losses: np.ndarray) -> tuple[float, float]:
    """For one instance: by the better 90% of its losses, and by the first wide gap in their worse half."""
    best, excess = losses.min(), np.sort(losses - losses.min())
    if len(losses) < _FEWEST:
        return np.inf, np.inf
    worse = excess[len(excess) // 2 :]
    below_gaps = worse[:-1][(worse[:-1] > 0) & (worse[1:] > _FAR * worse[:-1])]
    by_share = _FAR * excess[int(0.9 * (len(excess) - 1))] or np.inf
    return best + by_share, best + 2 * below_gaps.min(initial=np.inf)
