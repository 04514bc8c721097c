"""The benchmark of requirements: its tasks, its counts and its command."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from experiments.bench import requirements as bench
from experiments.suite.requirements import TASKS

FEASIBLE = [task for name, task in TASKS.items() if name != "impossible"]


def sample(task):
    rng = np.random.default_rng(1)
    return [task.space.decode(task.space.draw(rng)) for _ in range(500)]


@pytest.mark.parametrize("task", FEASIBLE, ids=lambda task: task.name)
def test_every_requirement_binds_at_an_optimum_that_no_random_vector_beats(task):
    assert task.slack(task.optimum) == pytest.approx([0] * len(task.require), abs=1e-4)
    assert min(task.regret(params) for params in sample(task) if min(task.slack(params)) >= 0) > 0
    for name in task.require:
        others = {other: bounds for other, bounds in task.require.items() if other != name}
        freed = dataclasses.replace(task, require=others | {name: (1e-9, None)})
        assert task.regret(freed.optimum) < -0.01


def test_nothing_meets_the_impossible_requirement():
    task = TASKS["impossible"]
    assert max(task.slack(params) for params in [*sample(task), task.space.decode(np.zeros(5))])[0] < -0.04


@pytest.mark.parametrize("name", ["success", "instances"])
def test_noisy_tests_average_to_the_true_means(name):
    task = TASKS[name]
    tests = [task.call(task.optimum, seed, seed) for seed in range(2_000)]
    for metric, mean in task.means(task.optimum).items():
        values = [test[metric] for test in tests]
        assert abs(np.mean(values) - mean) < 4 * stats.sem(values)


def test_claims_are_counted_against_the_truth():
    cases = [(0.1, True)] * 5 + [(None, True)] + [(0.3, None), (None, None), (None, None)]
    cases += [(0.2, False)] * 2 + [(None, False)] * 2
    outcomes = [bench.Outcome("", "", "upper", 250, 1, regret, None, claim) for regret, claim in cases]
    assert bench.summary(outcomes) == ["upper", 250, 13, 8, 6, 1, 3, 4, 2, "10.0% (30.0%)"]


def test_the_command_judges_winners_by_their_true_means(tmp_path, capsys):
    bench.main("RandomSearch", ["upper", "impossible"], [80], repeats=1, processes=1, out=tmp_path)
    text = capsys.readouterr().out
    assert "| upper | 80 | 1 | 1 |" in text and "| impossible | 80 | 1 | 0 | 0 | 0 |" in text
