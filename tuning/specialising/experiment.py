"""How `specialise` spends its budget: it screens vectors, tests the useful ones further, and validates."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tuning._base.numerics import shielded
from tuning._base.records import Params, Test
from tuning.api.evaluator import Evaluator
from tuning.api.result import Result
from tuning.core import failures, pairs
from tuning.results import estimates
from tuning.specialising import candidates
from tuning.specialising.features import Matrix
from tuning.specialising.learning import Learner
from tuning.specialising.rule import Node, SelectionRule, Split, leaf_of, leaves, relabelled
from tuning.specialising.specialisation import Specialisation

_SCREENING, _VALIDATION = 0.25, 0.3  # shares of the budget
_FEWEST, _MOST = 4, 12  # vectors in the screening, besides the model's best for each part
_PARTS, _MOST_PARTS = 4, 8  # by features; by groups
_KEPT = 5  # vectors after the screening, unless the parts need more


class Experiment:
    """A vector is known by its place in `vectors`, where the study's winner is first."""

    def __init__(self, evaluator: Evaluator, result: Result, matrix: Matrix, budget: int) -> None:
        self._evaluator, self._result, self._matrix, self._budget = evaluator, result, matrix, budget
        self._settings = evaluator.settings
        with shielded():
            self.vectors = candidates.promising(result, min(max(math.isqrt(budget) // 4, _FEWEST), _MOST))
        self._tests: dict[int, list[Test]] = {}  # on the training instances

    def named(self, places: Sequence[int]) -> dict[str, Params]:
        return {f"vector {place}": self.vectors[place] for place in places}

    @property
    def _spent(self) -> int:
        return sum(map(len, self._tests.values()))

    def learnt(self, in_study: np.ndarray) -> tuple[Node, int]:
        """The rule, and the best single vector. All vectors are screened, and the useful ones tested on."""
        settings, columns = self._settings, self._matrix.columns
        room = round((1 - _VALIDATION) * self._budget)
        room = min(room, len(settings.instances)) if settings.deterministic else room
        training = pairs.fresh_tests({}, min(room, self._budget // 2), settings.seed, settings.instances)
        screening = training[: round(_SCREENING * self._budget / len(self.vectors))]
        count = min(len(columns), _MOST_PARTS, len(self.vectors)) if columns[0].feature is None else _PARTS

        parts = self._tested(range(len(self.vectors)), screening).parts(count)
        with shielded():
            masks = [mask[: len(settings.instances)] for mask, _ in parts] if len(parts) > 1 else []
            lists = [in_study[np.flatnonzero(mask)].tolist() for mask in masks]
            found = [params for instances in lists for params in candidates.best_on(self._result, instances)]
        self.vectors = candidates.distinct([*self.vectors, *found])
        learner = self._tested(range(len(self.vectors)), screening)

        left = round((1 - _VALIDATION) * self._budget) - self._spent
        needed = list(dict.fromkeys([0, learner.single, *(best for _, best in learner.parts(count))]))
        affordable = left // max(1, len(training) - len(screening))  # on all pairs that there are
        kept = candidates.portfolio(learner.losses, needed, max(_KEPT, affordable))
        learner = self._tested(kept, training[: len(screening) + left // len(kept)])
        with shielded():
            return relabelled(learner.rule(), kept.__getitem__), kept[learner.single]

    def _tested(self, places: Sequence[int], training: list[Test]) -> Learner:
        settings, tests = self._settings, self._evaluator.run(self.named(places), training).values()
        self._tests.update(zip(places, tests, strict=True))
        with shielded():
            losses = np.array([[settings.loss(test.value) for test in own] for own in tests]).T
            price = failures.price_among(settings, losses[~np.isnan(losses)])
            instances = np.array([pair.instance_index for pair in training])
            return Learner(self._matrix, instances, np.nan_to_num(losses, nan=price), settings.loss_quantile)

    def validated(
        self, tree: Node, single: int, described: list[Mapping[Any, Any]], lookup: Any, by_group: bool
    ) -> Specialisation:
        """A rule must beat the best single vector too, or it would get the credit for a better winner."""
        sides, fresh = self._validation(tree, single, described)
        tests = [test for own in self._tests.values() for test in own] + fresh
        known = [(test, test.value) for test in tests if test.value is not None]
        ours, of_single, of_winner = sides if fresh else [self._tests[0]] * 3
        summariser = estimates.summariser_of(self._settings, of_winner, known.__iter__)
        with shielded():
            gain, tried = summariser.gain(ours, of_winner), None
            pays: bool | None = False
            if isinstance(tree, Split) and (tried := summariser.gain(ours, of_single)) and gain:
                if min(gain.utility_low, tried.utility_low) > 0:
                    pays = True
                elif min(gain.utility, tried.utility) > 0:
                    pays = None
            if pays is False:
                gain, tree = summariser.gain(of_single, of_winner), single
                if gain is None or gain.utility_low <= 0:
                    gain, tree = summariser.gain(of_winner, of_winner), 0
        if by_group:
            tree = _by_group(tree, described)
        used = sorted(set(leaves(tree)))
        rule = SelectionRule(relabelled(tree, used.index), [self.vectors[n] for n in used], by_group)
        numbered = [dataclasses.replace(test, number=number) for number, test in enumerate(tests)]
        validation, check = of_winner if fresh else [], self._evaluator.target_check
        return Specialisation(
            pays, gain, rule, self.vectors, numbered, self._settings, lookup, validation, tried, check
        )

    def _validation(
        self, tree: Node, single: int, described: list[Mapping[Any, Any]]
    ) -> tuple[list[list[Test]], list[Test]]:
        """The tests of the rule, of the best single vector and of the winner; then each of those once."""
        if tree == single == 0:
            return [], []
        settings, left = self._settings, self._budget - self._spent
        instances, seed = (
            settings.test_instances or settings.instances,
            pairs.derived_seed(settings.seed, "validation"),
        )
        wanted: dict[tuple[int, int], Test] = {}
        picks: list[tuple[int, ...]] = []
        for pair in pairs.validation_tests(
            settings, min(left, len(instances)) if settings.deterministic else left, seed
        ):
            pick = leaf_of(tree, described[pair.instance_index or 0]), single, 0
            if len(wanted) + len(set(pick)) > left:
                break
            wanted |= {(place, pair.number): pair for place in pick}
            picks.append(pick)
        named = self.named(sorted({place for place, _ in wanted}))
        cells = ((f"vector {place}", pair) for (place, _), pair in wanted.items())
        tests = dict(zip(wanted, self._evaluator.run_some(named, cells, "validation tests"), strict=True))
        sides = [[tests[pick[side], number] for number, pick in enumerate(picks)] for side in range(3)]
        return sides, list(tests.values())


def _by_group(tree: Node, described: list[Mapping[Any, Any]]) -> Node:
    """The same rule with one test for each vector. A group that was not seen goes where the tree sends it."""
    groups: dict[int, list[Any]] = {}
    for group in dict.fromkeys(features[None] for features in described):
        groups.setdefault(leaf_of(tree, {None: group}), []).append(group)
    node: Node = leaf_of(tree, {None: object()})
    for vector in sorted(groups.keys() - {node}, reverse=True):
        node = Split(None, tuple(groups[vector]), vector, node)
    return node
