"""The EA against the paper's tables, and against a plain version."""

import numpy as np
import pytest
from scipy import stats

import problems
from baseline_ea import evolve
from experiments.paper_vectors import BEST_FOUND, HAND_SET
from tests.baseline_ea.reference_ea import reference_ea

DISTINCT = {row.params["population_size"]: row.params for row in BEST_FOUND}


def mean_of_runs(params, runs):
    problem = problems.rastrigin(20)
    return np.mean([evolve(problem, **params, seed=seed).value for seed in range(1, runs + 1)])


def test_the_hand_set_vector_scores_as_in_the_paper():
    assert 43 <= mean_of_runs(HAND_SET, 200) <= 48


@pytest.mark.parametrize("params", DISTINCT.values(), ids=map(str, DISTINCT))
def test_the_best_vectors_score_as_in_the_paper(params):
    assert 0.04 <= mean_of_runs(params, 100) <= 0.075


def rastrigin(rows):
    return np.sum(rows**2 + 10 - 10 * np.cos(2 * np.pi * rows), axis=-1)


# Population, tournament, gap, crossover, mutation probability, mutation size; dimension; evaluations.
CASES = {
    "tuned": ((37, 0.87, 0.55, 0.52, 0.051, 0.56), 20, 600),
    "hand-set": ((100, 0.03, 0.02, 0.8, 1, 0.1), 5, 180),
    "two members": ((2, 0, 0, 0.5, 0.2, 1), 4, 40),
    "every share at 1": ((200, 1, 1, 1, 1, 1), 3, 550),
    "no selection": ((300, 0, 1, 0.5, 0.5, 0.3), 6, 2000),
    "one child in a crowd": ((200, 0.5, 0, 0.5, 0.1, 0.5), 10, 250),
    "crossover alone": ((60, 0.05, 0.5, 0.1, 0, 0), 70, 600),
    "rare mutation alone": ((10, 1, 1, 0, 0.002, 1), 130, 150),
    "steps mostly out of bounds": ((12, 0.3, 0.7, 1, 0.6, 12), 2, 80),
}


@pytest.mark.parametrize(("vector", "dimension", "evaluations"), CASES.values(), ids=CASES)
def test_results_are_distributed_as_the_plain_version_s(vector, dimension, evaluations):
    problem = problems.rastrigin(dimension)
    params = dict(zip(HAND_SET, vector, strict=True), evaluations=evaluations)
    ours = [evolve(problem, **params, seed=seed).value for seed in range(200)]
    plain = [
        rastrigin(reference_ea(rastrigin, problem.lower, problem.upper, **params, seed=seed)).min()
        for seed in range(80)
    ]
    assert stats.ks_2samp(ours, plain).pvalue > 0.001
