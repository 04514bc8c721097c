"""Learns from paired tests which vector suits which instances.

`losses` has a row for each instance-seed pair and a column for each vector. A regression tree splits the
instances by the vectors' differences, and each leaf takes the vector with its lowest mean loss. The tree is
fitted to the losses' ranks: on their own scale, a few timeouts would decide every split. Cross-validation
chooses the number of leaves.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tuning.models.rows import group_means
from tuning.specialising.features import Matrix
from tuning.specialising.rule import Node, Split, relabelled

_FOLDS = 5
_MOST_LEAVES, _MOST_GROUPS = 12, 64
_FEWEST_TO_HOLD_OUT = 10  # instances; with fewer, a fold holds out seeds
_MOST_ROWS = 20_000  # in a tree's fit
_EVIDENCE = 1.5  # standard errors by which a rule must beat the best single vector in cross-validation
_AS_GOOD = 1.0  # standard errors within which a smaller tree is preferred to the best


class Learner:
    """`instances` gives each pair's row in `matrix`. The pairs take the instances in turn."""

    def __init__(
        self, matrix: Matrix, instances: np.ndarray, losses: np.ndarray, quantile: float | None
    ) -> None:
        from scipy.stats import rankdata

        ranks = rankdata(losses).reshape(losses.shape) / losses.size
        if quantile is not None:  # A better quantile means fewer runs above the present one.
            width = min(quantile, 1 - quantile, 0.2)
            losses = ranks = ((ranks - quantile + width) / (2 * width)).clip(0, 1)
        self._matrix, self._by_group = matrix, matrix.columns[0].feature is None
        count, numbers = len(np.unique(instances)), np.arange(len(instances))
        folds = numbers % count
        if self._by_group or count < _FEWEST_TO_HOLD_OUT:
            folds = folds + numbers // count
        # From here on, a row has the means of one instance's pairs in one fold.
        _, firsts, rows = np.unique(numbers % count * _FOLDS + folds % _FOLDS, True, True)
        self._instances, self._folds = instances[firsts], folds[firsts] % _FOLDS
        self.losses, self._ranks = (_centred(rows, one) for one in (losses, ranks))
        self.single = int(self.losses.mean(0).argmin())  # the best vector for all instances together
        self._most = min(len(matrix.columns), _MOST_GROUPS) if self._by_group else _MOST_LEAVES

    def rule(self) -> Node:
        """Its leaves are vectors. It is a single leaf unless splitting clearly pays."""
        rows, sizes = np.arange(len(self.losses)), range(1, self._most + 1)
        if len(rows) < _FOLDS:
            return self.single
        picks = np.zeros((len(sizes), len(rows)), dtype=int)
        for fold in np.unique(self._folds):
            tree = self._grown(kept := rows[self._folds != fold])
            for size in sizes:
                picks[size - 1, self._folds == fold] = self._labels(tree, size, kept)[tree.leaves(size)][
                    self._folds == fold
                ]
        # The ranks show small but steady gains, and the losses rare but large ones.
        scores = sum(one / (one.std() or 1.0) for one in (self.losses, self._ranks))[rows, picks]  # type: ignore[index]
        best = scores[scores.mean(1).argmin()]
        losses = scores - best
        errors = losses.std(1, ddof=1) / math.sqrt(len(rows))
        if losses[0].mean() <= _EVIDENCE * errors[0]:
            return self.single
        size = 1 + int(np.argmax(losses.mean(1) <= _AS_GOOD * errors))
        tree = self._grown(rows)
        return relabelled(self._node(tree, 0, size), self._labels(tree, size, rows).tolist().__getitem__)

    def parts(self, count: int) -> list[tuple[np.ndarray, int]]:
        """Up to `count` sets of instances that the tests suggest: for each, a mask and its best vector."""
        tree = self._grown(rows := np.arange(len(self.losses)))
        leaves, labels = tree.leaves(count), self._labels(tree, count, rows)
        everywhere = tree.pruned(count)[tree.model.apply(self._inputs(np.arange(len(self._matrix.values))))]
        return [(everywhere == leaf, int(labels[leaf])) for leaf in np.unique(leaves)]

    def _inputs(self, instances: np.ndarray) -> np.ndarray:
        return self._matrix.ranks[instances]

    def _grown(self, rows: np.ndarray) -> "_Tree":
        from sklearn.tree import DecisionTreeRegressor

        rows = rows[:_MOST_ROWS]
        fewest = 1 if self._by_group else int(np.clip(len(rows) // 25, 1, 10))
        model = DecisionTreeRegressor(
            max_leaf_nodes=max(2, self._most), min_samples_leaf=fewest, random_state=0
        )
        model.fit(self._inputs(self._instances[rows]), self._ranks[rows])
        return _Tree(model, model.apply(self._inputs(self._instances)))

    def _labels(self, tree: "_Tree", size: int, rows: np.ndarray) -> np.ndarray:
        """Each node's best vector. The mean of all rows counts as one more row, which breaks ties."""
        sums = np.tile(self.losses[rows].mean(0), (tree.model.tree_.node_count, 1))
        np.add.at(sums, tree.leaves(size)[rows], self.losses[rows])
        return sums.argmin(1)

    def _node(self, tree: "_Tree", number: int, size: int) -> Node:
        """The fitted tree from this node down, with the nodes' numbers as its leaves."""
        arrays = tree.model.tree_
        left, right, place = (
            arrays.children_left[number],
            arrays.children_right[number],
            arrays.feature[number],
        )
        if not 0 < left < 2 * size - 1:
            return number
        sides = [self._node(tree, int(child), size) for child in (left, right)]
        feature, category = self._matrix.columns[place]
        if category:
            return Split(feature, category, *sides[::-1])
        values, is_low = (
            self._matrix.values[:, place],
            self._matrix.ranks[:, place] <= arrays.threshold[number],
        )
        return Split(feature, _between(values[is_low].max(), values[~is_low].min()), *sides)


class _Tree(NamedTuple):
    """scikit-learn grows it best first and numbers nodes as it goes, so its first ones are a tree too."""

    model: Any
    ends: np.ndarray  # each row's leaf in the whole tree

    def pruned(self, size: int) -> np.ndarray:
        """For each node, the one that stands for it in the tree of `size` leaves."""
        arrays = self.model.tree_
        stands = np.arange(arrays.node_count)
        for node, children in enumerate(zip(arrays.children_left, arrays.children_right, strict=True)):
            if children[0] >= 2 * size - 1:
                stands[list(children)] = stands[node]
        return stands

    def leaves(self, size: int) -> np.ndarray:
        return self.pruned(size)[self.ends]


def _centred(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    means = np.column_stack([group_means(rows, column) for column in values.T])
    return means - means.mean(1, keepdims=True)


def _between(low: float, high: float) -> float:
    """A number with few digits near the middle, which is at least `low` and below `high`."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((one for one in rounded if abs(one - middle) <= (high - low) / 4 and one < high), float(low))
