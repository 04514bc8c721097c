"""Optuna's TPE and GP samplers, and TPE with the Wilcoxon pruner."""

import math
import statistics
import warnings
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from scipy import stats

from experiments.bench.tuners.peers.trials import TESTS_PER_TRIAL, Winners, condition, subsample, trial
from experiments.suite import Task
from tuning import Choice, Integer, Space
from tuning._base.records import Params

_LONGER_TRIALS = 250  # From this many tests on, the GP sampler's trials are twice as long.
_WIDE = 16  # Up to so many values, the GP sampler tries them all.
_ENUMERATED = 13  # Up to so many differences, SciPy's signed-rank test is exact even with ties.


def _study(task: Task, seed: int, sampler: str) -> Any:
    """Its first trial is the task's defaults. The pruner acts only where a trial asks it."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        if sampler == "GP":
            chosen: Any = optuna.samplers.GPSampler(seed=seed)
        else:
            chosen = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=task.space.conditional)
        study = optuna.create_study(sampler=chosen, pruner=optuna.pruners.WilcoxonPruner())
    if task.defaults:
        study.enqueue_trial(task.defaults)
    return study


def tune(task: Task, budgets: Sequence[int], seed: int, *, sampler: str) -> Winners:
    """One study serves every budget."""
    study, rng = _study(task, seed, sampler), np.random.default_rng(seed)
    task = subsample(task, rng)
    winners: Winners = {}
    spent, for_gp = 0, sampler == "GP"
    for budget in sorted(budgets):
        while spent < budget:
            tests = TESTS_PER_TRIAL * (2 if for_gp and spent >= _LONGER_TRIALS else 1)
            asked = study.ask()
            study.tell(asked, trial(task, suggest(asked, task.space, for_gp), rng, tests))
            spent += tests
        winners[budget] = suggest(study.best_trial, task.space, for_gp)
    return winners


def tune_with_pruner(task: Task, budgets: Sequence[int], seed: int) -> Winners:
    """Optuna's recipe for instances. The length of a trial depends on the budget, so each has a study."""
    with mock.patch("optuna.pruners._wilcoxon.ss", SimpleNamespace(wilcoxon=signed_rank_test)):
        return {budget: _pruned_winner(task, budget, seed) for budget in budgets}


def signed_rank_test(differences: np.ndarray, **options: str) -> Any:
    """`scipy.stats.wilcoxon` with the same p-values, but quick in the case that the pruner meets most.

    With ties, which counted work often has, SciPy tries each pattern of signs in turn, and takes seconds.
    """
    if len(differences) > _ENUMERATED or options != {"alternative": "greater", "zero_method": "zsplit"}:
        return stats.wilcoxon(differences, **options)
    ranks, sums = np.sign(differences) * stats.rankdata(abs(differences)), np.zeros(1)
    for rank in ranks:
        sums = np.concatenate([sums + rank, sums - rank])
    return SimpleNamespace(pvalue=np.mean(sums >= ranks.sum()))


def _pruned_winner(task: Task, budget: int, seed: int) -> Params:
    """Each trial takes the same instance-seed pairs in an order of its own, until the pruner stops it.

    A pruned trial is told with its mean so far, from which TPE learns. Only a whole trial can win.
    """
    study, rng = _study(task, seed, "TPE"), np.random.default_rng(seed)
    pairs, whole = _pairs(task, budget, rng), []
    while budget:
        asked, values = study.ask(), []
        params = suggest(asked, task.space)
        for step in rng.permutation(len(pairs))[:budget].tolist():
            values.append(task.test(params, *pairs[step]))
            asked.report(values[-1], step)
            if asked.should_prune():
                break
        budget -= len(values)
        study.tell(asked, mean := statistics.fmean(values))
        if len(values) == len(pairs):
            whole.append((mean, params))
    return min(whole, key=lambda scored: scored[0])[1]


def _pairs(task: Task, budget: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """About √budget seeds, each with an instance's number. Where all instances fit, they weigh the same."""
    count, instances = round(math.sqrt(budget)), len(task.instances or "1")
    if instances <= count:
        count = instances * round(count / instances)
    numbers = np.resize(rng.permutation(instances), count)
    return list(zip(rng.integers(1, 2**31, count).tolist(), numbers.tolist(), strict=True))


def suggest(asked: Any, space: Space, for_gp: bool = False) -> Params:
    """A trial's vector.

    The GP sampler is asked for inactive parameters too, or it would draw every conditional one at random.
    It gets a wide integer as a real to round: its model is the same, and it spares a costly line search.
    """
    values: Params = {}
    for name, parameter in space.items():
        if (when := condition(parameter)) and values.get(when[0]) not in when[1] and not for_gp:
            continue
        if isinstance(parameter, Choice):
            values[name] = asked.suggest_categorical(name, parameter.values)
            continue
        low, high, log = parameter.low, parameter.high, parameter.log
        if not isinstance(parameter, Integer):
            values[name] = asked.suggest_float(name, low, high, log=log)
        elif for_gp and high - low >= _WIDE:
            values[name] = round(asked.suggest_float(name, low - 0.499, high + 0.499, log=log))
        else:
            values[name] = asked.suggest_int(name, low, high, log=log)
    return space.check(values)
