"""A study's tests as arrays, ready to model, and the block effects in them.

A *pair* is an instance-seed pair. Vectors that are tested on the same pair share its effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning.core import failures, scores
from tuning.core.observations import Observations

_FREE = 1e-9  # the ridge on an effect that is not shrunk
# On the pairs. It must be far above _FREE, or a pair whose vectors met no other pair would take their mean
# for its own effect.
_LEAST_RIDGE = 1e-4
_LEAST_FREEDOM = 3


@dataclass(frozen=True)
class TrainingData:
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
    def of(cls, observations: Observations, tests: Sequence[Test]) -> Self:
        """From some of a result's tests."""
        observations = observations.of(observations.settings.objective, observations.settings.maximize)
        settings = observations.settings
        # Tests on held-out instances measure another utility than the one that was tuned.
        tests = observations.telling(tests)
        tests = [test for test in tests if test.phase == "search" or not settings.test_instances]
        if all(test.value is None for test in tests):
            raise TuningError("There is no landscape yet: no test of this study has given a value.")
        if observations.failures and settings.price is None:  # leave out failures that strike anywhere
            failed = np.array(list({test.candidate for test in tests if test.failed}), dtype=int)
            excused = set(failed[~scores.blamed(observations, failed.tolist())].tolist())
            tests = [test for test in tests if not test.failed or test.candidate not in excused]
        table, price = observations.columns(tests), failures.price(observations)
        losses = np.nan_to_num(table.losses, nan=price)
        numbers, vectors = np.unique(table.candidates, return_inverse=True)
        if settings.price is None:  # or a vector that was lucky where tests fail would mark a good spot
            losses += failures.risk(observations, numbers.tolist()).extra_rate[vectors] * (price - losses)
        candidates = [observations.candidates[number] for number in numbers]
        return cls(
            losses,
            np.isnan(table.losses),
            table.capped,
            vectors,
            np.unique(table.seeds, return_inverse=True)[1],
            np.unique(table.instances, return_inverse=True)[1],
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
class BlockEffects:
    instances: np.ndarray  # of each instance; they sum to zero
    seeds: np.ndarray  # of each test's pair, which sum to zero over the pairs
    variance: float  # of the mean effect of these seeds, an error that all vectors share
    errors: np.ndarray | None = None  # the standard error of each pair's effect, if seeds have one

    @classmethod
    def of_instances(cls, data: TrainingData, levels: np.ndarray) -> Self:
        """Seeds have no effect here, and count as noise."""
        return cls(levels - levels.mean(), np.zeros(len(data.losses)), 0.0)


def block_effects(data: TrainingData, values: np.ndarray) -> BlockEffects:
    """What instances and seeds add to every vector that meets them.

    A tuner's later vectors meet other seeds than its early ones, so a lucky seed could look like a good
    region. The mixed model is value = vector + instance + pair + noise. Vectors and instances are fixed
    effects, so that the search's progress is never taken for luck. Pairs are random effects, which shrink to
    zero where seeds shift nothing.
    """
    vectors, instances, pairs = (index.max() + 1 for index in (data.vectors, data.instances, data.pairs))
    ridge, variance = 1 / _FREE, 0.0
    repeats = len(values) - vectors - instances + 1
    # Each group of vectors and pairs that shares no test with the rest has one effect fewer to estimate.
    entries = (np.ones(len(values)), (data.vectors, vectors + data.pairs))
    links = sparse.coo_array(entries, (vectors + pairs,) * 2)
    freedom = len(values) - vectors - pairs + connected_components(links, directed=False)[0]
    if _LEAST_FREEDOM <= freedom < repeats:
        # Henderson's third method: the pairs' variance, from how far they reduce the residual mean square.
        with_pairs, without = (_ridge_fit(data, values, penalty)[2] for penalty in (_FREE, 1 / _FREE))
        noise = with_pairs / freedom
        variance = max(0.0, without / repeats - noise)
        if variance > 0:
            ridge = float(np.clip(noise / variance, _LEAST_RIDGE, 1 / _FREE))
    by_instance, by_pair, _ = _ridge_fit(data, values, ridge)
    # A vector's only test says nothing of its pair.
    telling = np.bincount(data.pairs, data.counts[data.vectors] > 1)
    errors = np.sqrt(variance * ridge / (ridge + telling)) if variance > 0 else None
    of_seeds = (by_pair - by_pair.mean())[data.pairs]
    return BlockEffects(by_instance - by_instance.mean(), of_seeds, variance / pairs, errors)


def _ridge_fit(data: TrainingData, values: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray, float]:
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
