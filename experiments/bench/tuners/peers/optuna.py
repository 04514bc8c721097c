"""Optuna's TPE and GP samplers. One study serves every budget."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments.bench.tuners.peers.trials import TESTS_PER_TRIAL, Winners, condition, subsample, trial
from experiments.suite import Task
from tuning import Choice, Integer, Space
from tuning._base.records import Params

_LONGER_TRIALS = 250  # From this many tests on, the GP sampler's trials are twice as long.
_WIDE = 16  # Up to so many values, the GP sampler tries them all.


def tune(task: Task, budgets: Sequence[int], seed: int, *, sampler: str) -> Winners:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        if sampler == "GP":
            study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
        else:
            grouped = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=task.space.conditional)
            study = optuna.create_study(sampler=grouped)
    if task.defaults:
        study.enqueue_trial(task.defaults)
    rng = np.random.default_rng(seed)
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


def suggest(asked: Any, space: Space, for_gp: bool = False) -> Params:
    """A trial's vector.

    The GP sampler is asked for inactive parameters too, or it would draw every conditional one at random.
    It gets a wide integer as a real to round: its model is the same, and it spares a costly line search.
    """
    values: Params = {}
    for name, parameter in space.items():
        if (when := condition(parameter)) and values[when[0]] not in when[1] and not for_gp:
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
