"""Where tests fail: a conditional inference tree (Hothorn, Hornik and Zeileis, 2006).

A node is split only if a permutation test finds that failures depend on a feature. Failures are permuted
within strata, which are the tests that share a seed and an instance. So a seed or an instance on which
everything fails says nothing about the parameters, and failures that strike anywhere alike give one leaf.

    features  (n, k)  the tests' vectors
    failed    (n,)    booleans
    strata    (n,)    integers
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LEVEL, _LENIENT_LEVEL = 0.03, 0.35  # significance levels
_RANGE_WEIGHT = 5.0  # a range's p-value is multiplied by this, since it has many thresholds to try
_PERMUTATIONS = 300
_CUTS = 15  # thresholds of each feature that the test looks at; the split itself may lie anywhere
_DEPTH = 6
COMMON = 0.07  # a failure rate between the 5% that may be chance and the 10% that must lose
_FEWEST_FAILURES = 3


@dataclass(frozen=True)
class Tree:
    p: float  # of the hypothesis that failures in this node do not depend on the features
    feature: int = 0
    threshold: float = 0.0
    children: "tuple[Tree, Tree] | None" = None

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """Each row's leaf, as a number whose binary digits give the path to it from the root."""
        if self.children is None:
            return np.ones(len(features), dtype=int)
        right = features[:, self.feature] > self.threshold
        return 2 * np.where(right, *(child.leaves(features) for child in self.children[::-1])) + right


@dataclass(frozen=True)
class Regions:
    """A tree whose leaves are sorted into the safest, which cannot be told apart, and the riskier."""

    tree: Tree
    riskier: dict[int, float]  # by leaf: how much more often a vector that works there fails
    tests: int  # in the safest leaves
    failures: int

    @classmethod
    def of(
        cls, features: np.ndarray, failed: np.ndarray, strata: np.ndarray, vectors: np.ndarray, final: bool
    ) -> Self:
        """`vectors` numbers each test's vector.

        Unless the decision is `final`, weaker evidence is enough for a split: the search then tests the
        safer side more, which settles the question.
        """
        strata = np.unique(strata, return_inverse=True)[1]
        # Where several tests failed and none succeeded, the seed or the instance is to blame.
        informative = (np.bincount(strata, failed) < np.maximum(np.bincount(strata), 3))[strata]
        features, failed, strata, vectors = (
            array[informative] for array in (features, failed, strata, vectors)
        )
        if not failed.any():
            return cls(Tree(1.0), {}, len(failed), 0)
        tree = _grow(features, failed, strata, final, _DEPTH, safest=True)
        leaves = tree.leaves(features)
        masks = {leaf: leaves == leaf for leaf in np.unique(leaves).tolist()}
        rates = {leaf: _rate(failed[mask], strata[mask]) for leaf, mask in masks.items()}
        first, *others = sorted(rates, key=rates.__getitem__)
        safest, riskier = masks[first], []
        for leaf in others:
            both = safest | masks[leaf]
            alike = (
                failed[safest].any() and _mantel_haenszel(masks[leaf][both], failed[both], strata[both]) < 2
            )
            if alike or not rates[leaf]:
                safest = both
            else:
                riskier.append(leaf)
        base = _rate(failed[safest], strata[safest])
        excess = {
            n: (rates[n] - base) * is_intermittent(failed[masks[n]], vectors[masks[n]]) for n in riskier
        }
        return cls(tree, excess, int(safest.sum()), int(failed[safest].sum()))

    def extra_rates(self, features: np.ndarray) -> np.ndarray:
        """Each row's entry in `riskier`, or NaN in the safest leaves."""
        return np.array([self.riskier.get(leaf, np.nan) for leaf in self.tree.leaves(features).tolist()])


def _rate(failed: np.ndarray, strata: np.ndarray) -> float:
    """Every stratum weighs the same, since a seed that makes one vector fail may do so for all its like."""
    return float(np.average(failed, weights=1 / np.bincount(strata)[strata]))


def is_intermittent(failed: np.ndarray, vectors: np.ndarray) -> bool:
    """False where repeated tests show that a vector either always fails or never does."""
    sizes, failures = np.bincount(vectors), np.bincount(vectors, failed)
    return bool(((failures > 0) & (failures < sizes)).any() or np.maximum(sizes - 1, 0).sum() < 10)


def _grow(
    features: np.ndarray, failed: np.ndarray, strata: np.ndarray, final: bool, depth: int, safest: bool
) -> Tree:
    """`safest` says that every split so far has put this node on the side with fewer failures."""
    # A choice is one hypothesis and a range is many, so a choice's p-value counts for more.
    weights = np.where([len(np.unique(values)) <= 2 for values in features.T], 1.0, _RANGE_WEIGHT)
    p, feature = _test(features, failed, strata, weights)
    split = None
    if p <= (_LEVEL / weights[feature] if final else _LEVEL):
        mixed = _residuals(failed, strata) != 0
        split = feature, _threshold(features[mixed, feature], failed[mixed])
    elif safest:
        split = _failure_free_split(features, failed, (_LEVEL if final else _LENIENT_LEVEL) / weights)
    if split is None or not depth:
        return Tree(p)
    right = features[:, split[0]] > split[1]
    low, high = (
        _grow(
            features[s], failed[s], strata[s], final, depth - 1, safest and failed[s].mean() < failed.mean()
        )
        for s in (~right, right)
    )
    return Tree(p, *split, (low, high))


def _failure_free_split(
    features: np.ndarray, failed: np.ndarray, levels: np.ndarray
) -> tuple[int, float] | None:
    """Where failures are common, a split that sets apart a third or more of a feature's range with none.

    A search that avoids a poor choice tests it too little for the permutation test to prove it safe.
    """
    if failed.sum() < _FEWEST_FAILURES:
        return None
    both = np.hstack([features, -features])  # either end of each range
    edges = both[failed].max(0)
    sizes = (both > edges).sum(0) * (both.max(0) - edges >= np.ptp(both, axis=0) / 3)
    ratios = (1 - sizes / len(failed)) ** failed.sum() / np.tile(levels, 2)  # p-value / level
    best = int(ratios.argmin())
    if ratios[best] > 1 or failed.sum() < COMMON * (len(failed) - sizes[best]):
        return None
    middle = (edges[best] + both[both[:, best] > edges[best], best].min()) / 2
    return best % features.shape[1], float(middle if best < features.shape[1] else -middle)


def _mantel_haenszel(group: np.ndarray, failed: np.ndarray, strata: np.ndarray) -> float:
    """By how many standard deviations `group` exceeds its share of failures; NaN if no stratum is mixed."""
    strata = np.unique(strata, return_inverse=True)[1]
    sizes, members, failures = np.bincount(strata), np.bincount(strata, group), np.bincount(strata, failed)
    variances = members * (sizes - members) * failures * (sizes - failures) / sizes**2
    variance = (variances / np.maximum(sizes - 1, 1)).sum()
    return float(_residuals(failed, strata) @ group / np.sqrt(variance)) if variance else np.nan


def _residuals(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each value less the mean of its stratum."""
    strata = np.unique(strata, return_inverse=True)[1]
    return values - (np.bincount(strata, values) / np.bincount(strata))[strata]


def _test(
    features: np.ndarray, failed: np.ndarray, strata: np.ndarray, weights: np.ndarray
) -> tuple[float, int]:
    """The p-value of the strongest step or trend along any feature, and that feature."""
    residuals = _residuals(failed, strata)
    mixed = np.flatnonzero(residuals)  # a stratum in which all or none failed looks the same in any order
    mixed = mixed[np.argsort(strata[mixed], kind="stable")]
    if not len(mixed):
        return 1.0, 0
    keys = np.random.default_rng(0).random((1 + _PERMUTATIONS, len(mixed)))
    keys[0] = np.arange(len(mixed)) / len(mixed)  # the first row is the observed order
    orders = residuals[mixed][np.argsort(keys + strata[mixed], axis=1)]
    quantiles = np.linspace(0, 1, _CUTS + 1)[:-1]
    all_cuts = np.quantile(features[mixed], quantiles, axis=0, method="lower")
    strongest = np.zeros((features.shape[1], len(orders)))
    for feature, values in enumerate(features[mixed].T):
        cuts = np.unique(all_cuts[:, feature])
        scores = (orders @ np.column_stack([values, values[:, None] > cuts])).round(9)
        strongest[feature] = (np.abs(scores) / np.maximum(np.sqrt((scores**2).mean(0)), 1e-9)).max(1)
    # Each feature's own p-value comes first, or a range's many thresholds would drown out a choice's one.
    ordered = np.sort(strongest, axis=1)
    ps = np.array(
        [1 - np.searchsorted(row, own) / len(row) for row, own in zip(ordered, strongest, strict=True)]
    )
    ps = ps * weights[:, None] - 1e-6 * strongest  # the statistic breaks ties
    least = ps.min(0)
    return float(np.mean(least[1:] <= least[0])), int(ps[:, 0].argmin())


def _threshold(values: np.ndarray, failed: np.ndarray) -> float:
    """The split of greatest binomial likelihood, halfway between two values."""
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.array([np.bincount(places, failed), np.bincount(places, ~failed)]).cumsum(1)
    sides = np.array([counts[:, :-1], counts[:, -1:] - counts[:, :-1]])  # side, outcome, split
    likelihoods = (sides * np.log(np.maximum(sides, 1) / sides.sum(1, keepdims=True))).sum((0, 1))
    best = likelihoods.argmax()
    return float(distinct[best : best + 2].mean())
