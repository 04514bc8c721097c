"""A study's tests as arrays, ready to model: on each possible scale, and free of block effects.

A *pair* is an instance-seed pair. Vectors that are tested on the same pair share its effect.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.core import failures, scores
from tuning.core.history import History
from tuning.models.warp import warp, warp_scale

VALUES, LOG, LOG_GAP = "the values", "the logarithm of the values", "the logarithm of the gap to the best"

_FEWEST_PER_INSTANCE = 10  # tests from which an instance can have a floor and a spread of its own

_FREE = 1e-9  # the ridge on an effect that is not shrunk
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class Observations:
    """The first six arrays have an entry for each test. Vectors, pairs and instances count from 0."""

    losses: np.ndarray  # a failure's price where a test failed, as in the search; its limit if it was capped
    failed: np.ndarray
    capped: np.ndarray
    vectors: np.ndarray
    pairs: np.ndarray
    instances: np.ndarray
    points: np.ndarray  # a row for each vector
    params: list[Params]
    price: float  # the loss of a failure
    tests: Sequence[Test] = ()  # those that the arrays describe

    @classmethod
    def of(cls, history: History, tests: Sequence[Test]) -> Self:
        # Tests on held-out instances measure another utility than the one that was tuned.
        tests = [test for test in tests if test.phase == "search" or not history.setup.test_instances]
        latest = {(test.candidate, test.seed, test.instance_index): test for test in tests}
        tests = [  # A capped test gives way to a later try with a higher limit.
            test
            for test in tests
            if test.status != "capped" or test is latest[test.candidate, test.seed, test.instance_index]
        ]
        if all(test.value is None for test in tests):
            raise TuningError("There is no landscape yet: no test of this study has given a value.")
        if history.failures and history.setup.price is None:  # leave out failures that strike anywhere
            failed = list({test.candidate for test in tests if test.failed})
            excused = {
                n for n, blamed in zip(failed, scores.blamed(history, failed), strict=True) if not blamed
            }
            tests = [test for test in tests if not test.failed or test.candidate not in excused]
        price = failures.price(history)
        values = [test.limit if test.status == "capped" else test.value for test in tests]
        losses = np.array([price if value is None else history.loss(value) for value in values])
        numbers, vectors = np.unique([test.candidate for test in tests], return_inverse=True)
        if history.setup.price is None:  # or a vector that was lucky where tests fail would mark a good spot
            losses += failures.risk(history, numbers.tolist()).excess[vectors] * (price - losses)
        candidates = [history.candidates[number] for number in numbers]
        return cls(
            losses,
            np.array([test.failed for test in tests]),
            np.array([test.status == "capped" for test in tests]),
            vectors,
            np.unique([test.seed for test in tests], return_inverse=True)[1],
            np.unique([test.instance_index or 0 for test in tests], return_inverse=True)[1],
            np.array([candidate.point for candidate in candidates]),
            [candidate.params for candidate in candidates],
            price,
            tests,
        )

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.vectors)

    @property
    def instance_indices(self) -> list[int]:
        """Each instance's place in the study's list, from which those without a test are left out here."""
        return sorted({test.instance_index for test in self.tests if test.instance_index is not None})

    @property
    def first_pairs(self) -> np.ndarray:
        """The pair of each vector's first test."""
        return self.pairs[np.unique(self.vectors, return_index=True)[1]]

    @property
    def all_tied(self) -> bool:
        """Whether vectors that met on a pair always got the same value."""
        firsts = np.unique(self.pairs, return_index=True)[1]
        return bool((self.losses == self.losses[firsts][self.pairs]).all())

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each vector's mean of a figure that is given for each test."""
        return np.bincount(self.vectors, values) / self.counts


@dataclass(frozen=True)
class Scale:
    """A transformation on which losses can be modelled. It rises with the loss."""

    name: str
    scaled: np.ndarray  # each test
    log_jacobian: np.ndarray  # at each test; it makes likelihoods on different scales comparable
    inverse: Callable[[np.ndarray, int], np.ndarray]  # from scaled values on an instance to losses


def scales(data: Observations) -> list[Scale]:
    """Every scale that the losses allow, the plain one first."""
    losses = data.losses
    found = [_linear(losses), _log_gap(losses)]
    if losses.min() > 0 or losses.max() < 0:
        sign, logs = np.sign(losses[0]), np.log(np.abs(losses))
        found.append(Scale(LOG, sign * logs, -logs, lambda z, _: sign * np.exp((sign * z).clip(max=350))))
    groups = [np.flatnonzero(data.instances == instance) for instance in range(data.instances.max() + 1)]
    if len(groups) > 1 and min(len(np.unique(losses[group])) for group in groups) >= _FEWEST_PER_INSTANCE:
        found += [_by_instance(kind, losses, groups) for kind in (_linear, _log_gap)]
    return found


def _linear(losses: np.ndarray) -> Scale:
    floor, spread = losses.min(), losses.std() or abs(losses[0]) or 1.0
    log_jacobian = np.full(len(losses), -np.log(spread))
    return Scale(VALUES, (losses - floor) / spread, log_jacobian, lambda z, _: floor + spread * z)


def _log_gap(losses: np.ndarray) -> Scale:
    distinct, places = np.unique(losses, return_inverse=True)
    knots = warp(distinct)
    if knots[-1] == 0:
        return _linear(losses)
    shifted = distinct - distinct[0] + warp_scale(distinct)

    def inverse(scaled: np.ndarray, _: int) -> np.ndarray:
        below = shifted[0] * np.expm1(scaled.clip(max=0))
        above = shifted[-1] * (scaled - knots[-1]).clip(min=0)
        return np.interp(scaled, knots, distinct) + below + above

    return Scale(LOG_GAP, knots[places], -np.log(shifted)[places], inverse)


def _by_instance(kind: Callable[[np.ndarray], Scale], losses: np.ndarray, groups: list[np.ndarray]) -> Scale:
    parts = [kind(losses[group]) for group in groups]
    scaled, log_jacobian = np.empty(len(losses)), np.empty(len(losses))
    for group, part in zip(groups, parts, strict=True):
        scaled[group], log_jacobian[group] = part.scaled, part.log_jacobian
    name = f"{parts[0].name}, each instance scaled by itself"
    return Scale(name, scaled, log_jacobian, lambda z, instance: parts[instance].inverse(z, instance))


@dataclass(frozen=True)
class BlockEffects:
    instances: np.ndarray  # of each instance; they sum to zero
    seeds: np.ndarray  # of each test's pair, which sum to zero over the pairs
    variance: float  # of the mean effect of these seeds, an error that all vectors share

    @classmethod
    def of_instances(cls, data: Observations, levels: np.ndarray) -> Self:
        """Seeds have no effect here, and count as noise."""
        return cls(levels - levels.mean(), np.zeros(len(data.losses)), 0.0)


def block_effects(data: Observations, values: np.ndarray) -> BlockEffects:
    """What instances and seeds add to every vector that meets them.

    A tuner's later vectors meet other seeds than its early ones, so a lucky seed could look like a good
    region. The mixed model is value = vector + instance + pair + noise. Vectors and instances are fixed
    effects, so that the search's progress is never taken for luck. Pairs are random effects, which shrink to
    zero where seeds shift nothing.
    """
    vectors, instances, pairs = (index.max() + 1 for index in (data.vectors, data.instances, data.pairs))
    ridge, variance = 1 / _FREE, 0.0
    repeats = len(values) - vectors - instances + 1
    if (freedom := len(values) - vectors - pairs + 1) >= _LEAST_FREEDOM and repeats > freedom:
        # Henderson's third method: the pairs' variance, from how far they reduce the residual mean square.
        with_pairs, without = (_ridge_fit(data, values, penalty)[2] for penalty in (_FREE, 1 / _FREE))
        noise = with_pairs / freedom
        variance = max(0.0, without / repeats - noise)
        if variance > 0:
            ridge = float(np.clip(noise / variance, _FREE, 1 / _FREE))
    by_instance, by_pair, _ = _ridge_fit(data, values, ridge)
    return BlockEffects(
        by_instance - by_instance.mean(), (by_pair - by_pair.mean())[data.pairs], variance / pairs
    )


def _ridge_fit(data: Observations, values: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The effects of instances and of pairs, and the sum of squares of the residuals."""

    def indicator(index: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(index)), (np.arange(len(index)), index)))

    vectors, instances, pairs = map(indicator, (data.vectors, data.instances, data.pairs))
    design = sparse.hstack([vectors, instances, pairs], format="csr")
    sizes = [block.shape[1] for block in (vectors, instances, pairs)]
    normal = design.T @ design + sparse.diags_array(np.repeat([_FREE, _FREE, ridge], sizes))
    centred = values - values.mean()
    effects = splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(design.T @ centred)
    residuals = centred - design @ effects
    _, by_instance, by_pair = np.split(effects, np.cumsum(sizes)[:-1])
    return by_instance, by_pair, float(residuals @ residuals)
