"""`specialise`: paired tests of a few vectors, a rule learnt from them, and its validation."""

from os import PathLike
from typing import Any

import numpy as np

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.api.evaluator import Evaluator, check_size, keywords_like, task_of
from tuning.api.lookup import groups_of
from tuning.api.result import Result
from tuning.core import keywords
from tuning.execution import Target
from tuning.specialising.features import Matrix, features_of
from tuning.specialising.specialisation import Specialisation

_LEAST_BUDGET = 60
_FEWEST_TO_HOLD_OUT = 40  # instances, from which a quarter can stand in for unseen ones


@checks.spellchecked
def specialise(
    target: Target,
    result: Result,
    *,
    budget: int,
    groups: Any = None,
    features: Any = None,
    instances: Any = None,
    test_instances: Any = None,
    seed: int | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    path: str | PathLike[str] | None = None,
    accept_changed_target: bool = False,
    progress: bool = True,
) -> Specialisation:
    """Find out, in at most `budget` tests, whether different instances should get different vectors.

    Give either `groups`, a function of the instance or a dict, or `features`, which may also be a DataFrame
    or a CSV file. The instances, the timeout and how tests are judged are by default as in the study.
    """
    from tuning.specialising.experiment import Experiment  # scipy is slow to import

    _check(result, groups, features)
    check_size(budget := checks.whole("budget", budget, _LEAST_BUDGET))
    study = result.settings
    training = keywords.instances_of("instances", instances) or study.instances
    unseen = keywords.instances_of("test_instances", test_instances) or study.test_instances
    lookup = features_of(features) if groups is None else groups_of(groups)
    found = lookup(training + unseen)
    described = found if groups is None else [{None: group} for group in found]
    is_as_tuned = len(training) == len(study.instances)
    order = np.arange(len(described))  # each instance's place in `training + unseen`
    if groups is None and not unseen and len(training) >= _FEWEST_TO_HOLD_OUT:
        order = np.random.default_rng(0).permutation(order)
        training, unseen = (
            tuple(training[n] for n in part) for part in np.split(order, [len(order) * 3 // 4])
        )
        described = [described[place] for place in order]
    matrix = Matrix.of(training + unseen, described)
    given = keywords_like(study) | {"instances": training, "test_instances": unseen or None, "seed": seed}
    given["timeout"] = given["timeout"] if timeout is None else timeout
    settings, runner = task_of("specialise", target, workers, progress, **given)
    # The study's model knows its own instances only, by their places in its list.
    in_study = order if is_as_tuned else np.full(len(order), -1)

    with Evaluator(settings, runner, path, kind="specialisation") as evaluator:
        experiment = Experiment(evaluator, result, matrix, budget)
        evaluator.check_target(experiment.named(range(len(experiment.vectors))), accept_changed_target)
        tree, single = experiment.learnt(in_study)
        return experiment.validated(tree, single, described, lookup, by_group=groups is not None)


def _check(result: Any, groups: Any, features: Any) -> None:
    if not isinstance(result, Result):
        raise TuningError(f"result must be what tune or load gave, not {result!r:.100}.")
    if (groups is None) == (features is None):
        raise TuningError("Give either groups or features, which say how the instances differ.")
    if len(result.settings.instances) < 2:
        raise TuningError("specialise needs a study that was tuned on several instances.")
    if result.settings.has_trade_offs:
        raise TuningError("specialise needs a study with one objective and no requirements.")
    if not result.best:
        raise TuningError("There is nothing to specialise yet: no test of this study has given a value.")
