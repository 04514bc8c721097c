"""SMAC3's facade for algorithm configuration. One run serves every budget."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np

from experiments.bench.tuners.peers.trials import Winners, condition
from experiments.suite import Task
from tuning import Choice, Integer, Space
from tuning._base.records import Params

_LEAST_POSITIVE = 1e-13  # ConfigSpace rounds bounds to 13 decimal places.


def tune(task: Task, budgets: Sequence[int], seed: int) -> Winners:
    from smac import AlgorithmConfigurationFacade, Scenario
    from smac.runhistory import TrialValue

    # SMAC3 asks for features with instances, and suggests their indices where there are no others.
    features = {str(number): [float(number)] for number in range(len(task.instances or ()))}
    winners: Winners = {}
    with workspace() as folder:
        scenario = Scenario(
            configuration_space(task.space, task.defaults or {}, seed),
            deterministic=False,
            n_trials=max(budgets),
            instances=list(features) or None,
            instance_features=features or None,
            output_directory=folder,
            seed=seed,
        )
        smac = AlgorithmConfigurationFacade(scenario, logging_level=40, overwrite=True)
        for spent in range(1, max(budgets) + 1):
            asked = smac.ask()
            cost = task.test(params_of(task, asked.config), asked.seed or 0, int(asked.instance or 0))
            smac.tell(asked, TrialValue(cost), save=False)
            if spent in budgets:
                winners[spent] = params_of(task, smac.intensifier.get_incumbent())
    return winners


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    """A folder for SMAC3's output. Inside, SMAC3 makes the same choices in less time.

    Its forest starts no threads, and predicts for all the tested vectors at once instead of one by one.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        joblib.parallel_config("sequential"),
        mock.patch("smac.main.config_selector.ConfigSelector._get_x_best", _best_predicted),
    ):
        yield Path(folder)


def _best_predicted(selector: Any, vectors: np.ndarray) -> tuple[np.ndarray, float]:
    means = selector._model.predict_marginalized(vectors)[0][:, 0]
    return vectors[means.argmin()], means.min()


def params_of(task: Task, configuration: Any) -> Params:
    values = {name: np.asarray(value).item() for name, value in configuration.items()}
    return task.space.check(values)


def configuration_space(space: Space, defaults: Params, seed: int) -> Any:
    import ConfigSpace

    translated = ConfigSpace.ConfigurationSpace(seed=seed)
    for name, parameter in space.items():
        default = {"default": defaults[name]} if name in defaults else {}
        if isinstance(parameter, Choice):
            translated.add(ConfigSpace.Categorical(name, parameter.values, **default))
        else:
            kind = ConfigSpace.Integer if isinstance(parameter, Integer) else ConfigSpace.Float
            low: Any = max(parameter.low, _LEAST_POSITIVE) if parameter.log else parameter.low
            translated.add(kind(name, (low, parameter.high), log=parameter.log, **default))
        if when := condition(parameter):
            translated.add(ConfigSpace.InCondition(translated[name], translated[when[0]], when[1]))
    return translated
